"""Finding an app, loading it, and making its network from the words of a command line."""

import ast
import contextlib
import importlib.machinery
import importlib.resources
import importlib.util
import itertools
import sys
import traceback
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from cyclopts import App, CycloptsError, UnusedCliTokensError

from flowrt.cli import parser, process
from flowrt.cli.report import UsersCodeError
from flowrt.errors import Error, InputError, NetworkError, suggestion
from flowrt.logs import Logger
from flowrt.model.network import Network
from flowrt.model.origin import Origin
from flowrt.model.part import Part, unknown_port
from flowrt.trace import events

log = Logger(__name__)

_ENTRY = "app.py"


def command_line(app: str) -> App:
    """The app's `network` function, as a command."""
    command = parser.make(f"flowrt run {app}", help_flags=[])
    command.default(_load(find(app)))
    return command


def build(app: str, arguments: Sequence[str], taken: Collection[str] = ()) -> Network:
    """`taken` names the flags that the command has taken for its own."""
    try:
        function, bound, _ = command_line(app).parse_args(map(_as_value, arguments))
    except UnusedCliTokensError as error:
        word, *_ = error.unused_tokens or [""]
        raise InputError(
            f"Unexpected argument {word!r}: an option's name may be missing before it. "
            f"See `flowrt run {app} --help`."
        ) from None
    except CycloptsError as error:
        raise InputError(f"{parser.complaint(error)} See `flowrt run {app} --help`.") from None
    for name in bound.signature.parameters:
        if name in taken and name not in bound.arguments:
            log.warning(f"--{name} went to flowrt. For the app's own, put it after a --")
    with _blaming(app, function.__code__.co_filename):
        network = function(*bound.args, **bound.kwargs)
    if not isinstance(network, Network):
        gave = "nothing" if network is None else f"a {type(network).__name__}"
        raise NetworkError(f"network() of {app} returned {gave}. End it with `return net`.")
    return network


@contextlib.contextmanager
def off_standard_output() -> Iterator[None]:
    """What an app prints or logs as it is built must not get into a command's own output."""
    with (
        events.scoped(events.Scope(events.Console("info"))),
        contextlib.redirect_stdout(sys.stderr),
    ):
        yield


class _Dash(str):
    """A lone `-`, which by custom is a value, and which the parser would take for an option."""

    def startswith(self, *_: object) -> bool:
        return False


def _as_value(argument: str) -> str:
    return _Dash(argument) if argument == "-" else argument


def bundled() -> dict[str, Path]:
    """The entry file of each app that comes with flowrt, by name."""
    root = Path(str(importlib.resources.files("flowrt.apps")))
    entries = sorted(root.rglob(_ENTRY))
    return {entry.parent.relative_to(root).as_posix(): entry for entry in entries}


def find(app: str) -> Path:
    try:
        return _look_up(app)
    except OSError as error:
        raise InputError(f"The app {app} cannot be read: {error.strerror}.") from None


def _look_up(app: str) -> Path:
    path = Path(app)
    if path.is_file():
        return path
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        (path / _ENTRY).stat()  # From Python 3.14 on, `is_file` hides every error.
    if (path / _ENTRY).is_file():
        return path / _ENTRY
    name, entries = path.as_posix().removeprefix("apps/"), bundled()
    if name in entries:
        return entries[name]
    if path.is_dir():
        raise InputError(f"{app} has no {_ENTRY}. An app is a .py file, or a folder with one.")
    if path.with_name(f"{path.name}.py").is_file():
        raise InputError(f"There is no app {app}. Did you mean {app}.py?")
    if inside := [own for own in entries if own.startswith(f"{name}/")]:
        raise InputError(f"{app} is several apps. Choose from: {', '.join(inside)}.")
    if path.suffix:
        raise InputError(f"There is no file {app}.")
    raise InputError(f"There is no file, folder or bundled app {app}. {suggestion(name, entries)}")


def _load(path: Path) -> Callable[..., object]:
    if path.suffix != ".py":
        raise InputError(f"{path} is not an app. That is a .py file, or a folder with {_ENTRY}.")
    path = path.resolve()
    # As Python does for a script, so that an app can import the files beside it.
    sys.path.insert(0, str(path.parent))
    # Its own name would hide a library's module of that name, as `queue.py` or `numbers.py` would.
    name = f"flowrt_app_{path.stem}"
    loader = importlib.machinery.SourceFileLoader(name, str(path))
    spec = importlib.machinery.ModuleSpec(name, loader, origin=str(path))
    spec.has_location = True
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    with _blaming(path.name, str(path)), process.importing():
        _refuse_running_itself(path)
        loader.exec_module(module)
    function: Callable[..., object] | None = getattr(module, "network", None)
    if not callable(function):
        raise NetworkError(f"{path.name} is not an app: it needs a `def network() -> fr.Network`.")
    return function


def _refuse_running_itself(path: Path) -> None:
    """Such an app would run once as it is loaded, even for `--help`, and then again."""
    for statement in ast.parse(path.read_bytes(), path).body:
        for node in ast.walk(statement) if isinstance(statement, ast.Expr | ast.Assign) else ():
            if isinstance(node, ast.Call) and ast.unparse(node.func) in ("fr.run", "flowrt.run"):
                raise NetworkError(
                    f"{path.name} runs a network as it is loaded. Put that line under "
                    f'`if __name__ == "__main__":`   ({Origin(str(path), node.lineno)})'
                )


@contextlib.contextmanager
def _blaming(app: str, file: str) -> Iterator[None]:
    """Turn what the app's own code raises into an error that shows only the app's frames."""
    try:
        yield
    except Error:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        if isinstance(error, AttributeError) and isinstance(error.obj, Part) and error.name:
            origin = Origin(frames[-1].filename, frames[-1].lineno or 0)
            if frames[-1].name != "__init__" and not error.name.startswith("_"):
                raise unknown_port(error.obj, error.name, origin) from None
        own = error.__traceback__
        for _ in itertools.takewhile(lambda frame: frame.filename != file, frames):
            own = own.tb_next if own else None
        where = f"   ({Origin(file, error.lineno or 0)})" if isinstance(error, SyntaxError) else ""
        text = error.msg if isinstance(error, SyntaxError) else error
        message = (
            f"{app} failed before its network could run: {type(error).__name__}: {text}{where}"
        )
        raise UsersCodeError(message) from error.with_traceback(own)
