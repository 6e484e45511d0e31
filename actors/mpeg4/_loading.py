"""Getting kernels ready. Each is loaded when first needed, so a stream pays only for its tools."""

from collections.abc import Callable
from typing import Any

import structlog

from flowrt.kernels import compile_ahead

log = structlog.get_logger()

_loaded: set[Callable[..., Any]] = set()


def load(*kernels: Callable[..., Any]) -> None:
    """Load `kernels` from the disk, or compile them and say so."""
    if _loaded.issuperset(kernels):
        return

    def announce(index: int) -> None:
        log.info(f"compiling {kernels[index].__name__}, on the first run that needs it")

    compile_ahead(kernels, announce)
    _loaded.update(kernels)
