"""Telling the user about damage, without a line for every picture of a ruined stream."""

import structlog

log = structlog.get_logger()

_MOST_WARNINGS = 3


class DamageLog:
    """Logs an actor's first few faults as warnings, and the rest at the debug level."""

    def __init__(self) -> None:
        self._count = 0

    def report(self, event: str, **details: object) -> None:
        self._count += 1
        (log.warning if self._count <= _MOST_WARNINGS else log.debug)(event, **details)

    def conclude(self) -> None:
        if self._count > _MOST_WARNINGS:
            log.warning("there was more damage", faults=self._count - _MOST_WARNINGS)
