"""Telling the user about damage, once."""

import flowrt as fr
from flowrt.actors.mpeg4._tokens import B_VOP, Vops
from flowrt.logs import Logger

log = Logger(__name__)


class DamageError(fr.InputError):
    """The stream is damaged, and the user asked not to go on."""

    exit_status = 1


class DamageLog:
    """Warns of the first fault, or raises it if `strict`. The rest are logged for debugging.

    Pictures are numbered from 0 as they are shown. So a reference's fault has to wait until the
    B-VOPs that follow it have been counted.
    """

    def __init__(self, *, strict: bool) -> None:
        self._is_strict = strict
        self._count = self._pictures = 0
        self._waiting = ""

    def follow(self, vops: Vops, faults: dict[int, str]) -> None:
        """Go through the next VOPs, some of which have `faults`."""
        for index in range(len(vops)) if faults or self._waiting else ():
            vop, fault = vops[index], faults.get(index, "")
            if vop["coding_type"] == B_VOP:
                self._report(vop["number"] - 1, fault)
                continue
            self._report(vop["number"] - 1, self._waiting)
            self._waiting = "" if vop["low_delay"] else fault
            self._report(vop["number"], fault if vop["low_delay"] else "")
        if len(vops):
            self._pictures = vops[-1]["number"] + 1

    def note_gap(self, fault: str) -> None:
        """Report a fault that lies after the VOPs so far."""
        self._report(self._pictures, fault)

    def conclude(self) -> None:
        self._report(self._pictures - 1, self._waiting)
        if self._count > 1:
            fr.add_summary(f"{self._count:,} faults in all, which --log-level debug lists")

    def _report(self, picture: int, fault: str) -> None:
        if not fault:
            return
        if self._is_strict:
            raise DamageError(f"Picture {picture} is damaged: {fault}.")
        self._count += 1
        (log.debug if self._count > 1 else log.warning)(f"picture {picture} is damaged: {fault}")
