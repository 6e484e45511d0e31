"""The Python files in the app's folder, which a worker imports from memory."""

import contextlib
import functools
import importlib.abc
import importlib.machinery
import importlib.util
import linecache
import sys
import sysconfig
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import CodeType, ModuleType

from flowrt.errors import InputError

MOST_BYTES = 64 << 20
_MOST_COMPARED = 100
_Scalar = int | float | str | Path | None
_PACKAGE = "__init__.py"
_INSTALLED = {Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "purelib")}


class Sources(importlib.abc.MetaPathFinder, importlib.abc.SourceLoader):  # type: ignore[misc]
    """Each module keeps the path that it has on the caller's machine."""

    def __init__(self) -> None:
        self._paths: dict[str, str] = {}
        self._files: dict[str, bytes] = {}
        self._size = 0
        #: Goes before the paths in code objects.
        self._prefix = ""
        #: Of those that the caller has imported: their plain globals, as they are there.
        self._globals: dict[str, dict[str, str]] = {}

    @classmethod
    def beside(cls, modules: list[ModuleType]) -> "Sources":
        """Those in the folder of an app or a script, or in a notebook's current one."""
        files = [Path(getattr(module, "__file__", None) or "") for module in reversed(modules)]
        folders = [file.resolve().parent for file in files if file.suffix == ".py"]
        searched = {Path(entry).resolve() for entry in sys.path}
        sources = cls()
        for folder in dict.fromkeys([*folders, *[Path.cwd()] * ("" in sys.path)]):
            if folder in searched and folder not in _INSTALLED:
                sources._add_folder(folder, "")
        sources._globals = {name: _plain_globals(name) for name in sources._paths}
        return sources

    def stale_globals(self) -> list[str]:
        """On a worker: those that the caller has changed since it imported them."""
        return [
            f"{module}.{name}"
            for module, there in self._globals.items()
            for name, here in _plain_globals(module).items()
            if there.get(name, here) != here
        ]

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._paths:
            return None
        return importlib.util.spec_from_file_location(name, self._paths[name], loader=self)

    def get_filename(self, fullname: str) -> str:
        return self._paths[fullname]

    def get_data(self, path: str) -> bytes:
        return self._files[path] if path in self._files else Path(path).read_bytes()

    def get_code(self, fullname: str) -> CodeType:
        path = self._paths[fullname]
        return compile(self._files[path], self._prefix + path, "exec", dont_inherit=True)

    @contextlib.contextmanager
    def importable(self) -> Iterator[None]:
        """Afterwards they are forgotten, as the next run may bring others of the same names."""
        # Kernels are cached by what lies at their paths, so a stale copy there must not be seen.
        if any(_first_seen(path) not in (None, data) for path, data in self._files.items()):
            self._prefix = "/as-sent"
        for path, data in self._files.items():  # For tracebacks, and for what reads an actor's.
            with contextlib.suppress(SyntaxError, UnicodeError):
                lines = importlib.util.decode_source(data).splitlines(keepends=True)
                linecache.cache[self._prefix + path] = len(data), None, lines, self._prefix + path
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            for name, module in list(sys.modules.items()):
                if name in self._paths and getattr(module, "__loader__", None) is self:
                    del sys.modules[name]

    def _add_folder(self, folder: Path, prefix: str) -> None:
        try:
            entries = sorted(folder.iterdir())
        except OSError:
            return
        for entry in entries:
            name = prefix + entry.stem
            if not entry.stem.isidentifier() or name == "flowrt" or entry.name == _PACKAGE:
                continue
            with contextlib.suppress(OSError):
                if entry.suffix == ".py":
                    self._add(name, entry)
                elif _is_plain_package(entry, name):
                    self._add(name, entry / _PACKAGE)
                    self._add_folder(entry, f"{name}.")

    def _add(self, name: str, file: Path) -> None:
        data = file.read_bytes() if file.name != _PACKAGE or file.exists() else b""
        self._size += len(data)
        if self._size > MOST_BYTES:
            raise InputError(
                f"The Python files beside the app go to Ray's workers, and with {file} they are "
                f"over {MOST_BYTES >> 20} MiB. Give the app a folder of its own."
            )
        self._paths.setdefault(name, str(file))
        self._files[str(file)] = data


def _plain_globals(module: str) -> dict[str, str]:
    """The public ones that look like settings, as text. Nothing if it is not imported."""
    members = vars(sys.modules[module]) if module in sys.modules else {}
    return {k: repr(v) for k, v in members.items() if not k.startswith("_") and _is_plain(v)}


def _is_plain(value: object) -> bool:
    if isinstance(value, list | tuple | dict):
        items = [*value, *value.values()] if isinstance(value, dict) else value
        return len(value) <= _MOST_COMPARED and all(isinstance(item, _Scalar) for item in items)
    return isinstance(value, _Scalar)


@functools.cache
def _first_seen(path: str) -> bytes | None:
    try:
        return Path(path).read_bytes()
    except OSError:
        return None


def _is_plain_package(folder: Path, name: str) -> bool:
    """One with compiled parts must be installed. One with no `__init__` counts once imported."""
    if folder.suffix or not folder.is_dir():
        return False
    is_imported = str(folder) in getattr(sys.modules.get(name), "__path__", ())
    endings = importlib.machinery.EXTENSION_SUFFIXES
    return (is_imported or (folder / _PACKAGE).is_file()) and not any(
        file.name.endswith(tuple(endings)) for file in folder.rglob("*")
    )
