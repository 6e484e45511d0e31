"""Compiled functions on disk, each in a file named by a digest of all that went into it.

Numba's own cache needs a function with a source file, and misses changes in what that calls.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import serialize
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime.nrt import rtsys
from numba.misc.appdirs import AppDirs

#: When there are more files than this, those least recently used are removed.
MOST_FILES = 2_000

_loaded: dict[str, Any] = {}


def digest(facts: Iterable[object]) -> str:
    hashed = hashlib.sha256(_environment())
    for fact in facts:
        hashed.update(repr(fact).encode() + b"\0")
    return hashed.hexdigest()[:32]


def compiled(key: str, build: Callable[[], Any]) -> Any:
    """The `CompileResult` for `key`: from memory, from disk, or else from `build`."""
    with global_compiler_lock:
        if key not in _loaded:
            path = _folder() / key
            if (result := _load(path)) is None:
                _save(path, result := build())
            _loaded[key] = result
        return _loaded[key]


def compile_as(key: str, function: Any, *parameters: Any, **options: Any) -> Any:
    """Compile a function of ours. Cached code is linked by name, so that is made from `key`."""
    function.__module__, function.__qualname__ = __name__, f"{function.__name__}_{key}"
    options["no_cfunc_wrapper"] = True
    dispatcher: Any = numba.njit(**options)(function)
    dispatcher.compile(parameters)
    return dispatcher.overloads[parameters]


@functools.cache
def _environment() -> bytes:
    processor = cpu_target.target_context.codegen().magic_tuple()
    versions = sys.version, numba.__version__, np.__version__, processor
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return b"".join([repr(versions).encode(), *(source.read_bytes() for source in sources)])


def _folder() -> Path:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen, "flowrt")
    return Path(AppDirs("flowrt", appauthor=False).user_cache_dir, "native")


def _load(path: Path) -> Any:
    context = cpu_target.target_context
    try:
        payload = pickle.loads(path.read_bytes())
        context.refresh()
        rtsys.initialize(context)
        result = CompileResult._rebuild(context, *payload)
    except Exception:  # Absent, cut short, or naming a module that has gone.
        return None
    with contextlib.suppress(OSError):
        path.touch()
    return result


def _save(path: Path, result: Any) -> None:
    if result.library.has_dynamic_globals:  # It holds addresses of this process.
        return
    with contextlib.suppress(OSError, pickle.PicklingError):  # Then the next run compiles again.
        content = serialize.dumps(result._reduce())
        path.parent.mkdir(parents=True, exist_ok=True)
        handle, draft = tempfile.mkstemp(dir=path.parent)
        with os.fdopen(handle, "wb") as file:
            file.write(content)
        Path(draft).replace(path)
        if len(files := list(path.parent.iterdir())) > MOST_FILES:
            for old in sorted(files, key=os.path.getmtime)[: MOST_FILES // 2]:
                old.unlink()
