"""Numba's disk cache, made to notice edits outside a kernel's own file.

Numba keys a cached function on the one file that defines it, yet the machine code also holds
every helper, table and vector operation that it uses. Here the key is a digest of every Python
file in the kernel's folder and in this package.
"""

import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache

from flowrt.kernels._checking import CHECK_BOUNDS


@functools.cache
def _digest(folder: Path, pattern: str) -> bytes:
    digest = hashlib.sha256()
    for source in sorted(folder.glob(pattern)):
        if source.is_file():  # An editor's lock file may be a dangling link.
            digest.update(source.read_bytes())
    return digest.digest()


def disk_cache(function: Callable[..., Any]) -> Any:
    """The cache for a dispatcher of `function`."""
    try:
        cache = FunctionCache(function)
    except RuntimeError:  # The function has no file, or no folder can be written.
        return NullCache()
    ours, theirs = Path(__file__).parent, Path(inspect.getfile(function)).parent
    cache._cache_file = IndexDataCacheFile(
        cache_path=cache.cache_path,
        filename_base=cache._impl.filename_base + ("-checked" if CHECK_BOUNDS else ""),
        source_stamp=_digest(ours, "**/*.py") + _digest(theirs, "*.py"),
    )
    return cache
