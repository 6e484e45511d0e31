"""Telling the user about damage, once."""

import structlog

import flowrt as fr

log = structlog.get_logger()


class DamageError(fr.InputError):
    """The stream is damaged, and the user asked not to go on."""

    exit_status = 1


class DamageLog:
    """Warns of the first fault, or raises it if `strict`. The rest are logged for debugging."""

    def __init__(self, *, strict: bool) -> None:
        self._is_strict = strict
        self._count = 0

    def report(self, picture: int, fault: str) -> None:
        if self._is_strict:
            raise DamageError(f"Picture {picture} is damaged: {fault}.")
        self._count += 1
        (log.debug if self._count > 1 else log.warning)(f"picture {picture} is damaged: {fault}")

    def conclude(self) -> None:
        if self._count > 1:
            fr.summarise(f"{self._count:,} faults in all, which --log-level debug lists")
