"""Helpers for testing actors and networks. docs/debugging.md shows them at work."""

from flowrt.testing._feed import feed
from flowrt.testing._schedules import ScheduleError, check_schedules

__all__ = ["ScheduleError", "check_schedules", "feed"]
