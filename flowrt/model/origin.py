"""Where in the user's code something was written, so that errors can point there."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path
from types import FrameType

from flowrt.errors import NetworkError

_OURS = re.compile(r"flowrt\.(model|engine|testing|actors$)")


@dataclass(frozen=True, slots=True)
class Origin:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{Path(self.file).name}:{self.line}"


def caller() -> Origin:
    """The innermost frame that is not flowrt's own. Its bundled apps count as a user's."""
    frame: FrameType = sys._getframe(1)
    while frame.f_back and _OURS.match(frame.f_globals.get("__package__") or ""):
        frame = frame.f_back
    return Origin(frame.f_code.co_filename, frame.f_lineno)


def mistake(message: str, origin: Origin | None = None) -> NetworkError:
    return NetworkError(f"{message}   ({origin or caller()})")
