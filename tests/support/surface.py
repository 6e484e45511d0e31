"""Everything that is public, a fact a line. Run this file to rewrite the listing.

An addition only adds lines. Any other change, such as of a default or an order, takes one away.
"""

import contextlib
import dataclasses
import importlib
import inspect
import io
import json
import os
import re
import tempfile
import typing
from pathlib import Path

import structlog
from cyclopts import App

import flowrt as fr
from flowrt import actors, profile
from flowrt.bench.misses.results import Count
from flowrt.bench.study.results import Study
from flowrt.bench.suite.measures import MEASURES
from flowrt.bench.suite.results import Results
from flowrt.cli import loading, parser
from flowrt.cli.main import COMMANDS, main
from flowrt.profile.offload.estimating import Group

ROOT = Path(__file__).resolve().parents[2]
LISTING = ROOT / "tests" / "surface.txt"
SAMPLES = ROOT / "tests" / "trace" / "samples"
PLAIN = str(SAMPLES / "format1.trace")

#: docs/stability.md has the list.
PACKAGES = re.findall(
    r"`(flowrt[\w.]*)`",
    (ROOT / "docs" / "stability.md").read_text("utf-8").split("| Package |")[1].split("\n\n")[0],
)
#: Classes that users are given, and do not make.
GIVEN = {"ActorError", "Array", "Device", "Failure", "Kernel", "Result", "ScheduleError", "Trace"}
#: These have no underscore, as other modules or NumPy use them, and are private all the same.
PRIVATE = (
    r"\.exit_status|Inbox\.receive|Array\.(set)?flags"
    r"|Trace\.(?!path)|offload_estimate\(\) change"
)
#: What the ready-made actors are made with, by a parameter's name, and else by the actor's.
SETTINGS = {"function": abs, "items": [], "key": abs, "path": "-", "test": abs, "weights": [[1]]}
ARGUMENTS = {"batch": [1], "resize": [1], "write_images": ["a.png"], "write_video": ["a.mp4"]}
NOT_ACTORS = {"Picture", "launch", "neighbourhood", "pointwise"}


def listing():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        parts = _python, _commands, _from_traces, _from_a_failure, _other_output, _variables
        lines = {line for part in parts for line in part()}
    return sorted(line for line in lines if not re.search(PRIVATE, line))


def _python():
    for package in map(importlib.import_module, PACKAGES):
        for name in package.__all__:
            path, value = f"python {package.__name__}.{name}", getattr(package, name)
            yield path
            if name not in GIVEN:
                yield from _parameters(path, value)
            if package.__name__.startswith("flowrt.actors") and name not in NOT_ACTORS:
                yield from _actor(path, name, value)
            elif inspect.isclass(value):
                yield from _members(path, value)
            elif package is profile:
                yield from _fields(f"{path}()", typing.get_type_hints(value)["return"])
    yield from _parameters("python class(flowrt.Actor)", fr.Actor.__init_subclass__)


def _parameters(path, function):
    """Python's own classes differ between its versions."""
    if inspect.isclass(function) and not inspect.isfunction(function.__init__):
        return
    if not callable(function):
        return
    parameters = inspect.signature(function).parameters.values()
    for place, p in enumerate(p for p in parameters if p.name not in ("self", "typing_context")):
        name = {p.POSITIONAL_ONLY: "_", p.VAR_POSITIONAL: "*", p.VAR_KEYWORD: "**"}.get(p.kind)
        order = f"{place}: " if p.kind < p.KEYWORD_ONLY else ""
        default = "" if p.default is p.empty else re.sub("<.* at 0x.*>", "...", f"={p.default!r}")
        yield f"{path}({order}{name or p.name}{default})"


def _members(path, kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("flowrt.")]
    for base in [kind] if fr.Actor in ours[1:] else ours:
        names = {*vars(base), *inspect.get_annotations(base)}
        names |= set(re.findall(r"\bself\.(\w+)", inspect.getsource(base)))
        for name in (name for name in names if not name.startswith("_")):
            yield f"{path}.{name}"
            yield from _parameters(f"{path}.{name}", getattr(kind, name, None))


def _actor(path, name, make):
    """Its ports and its name, which plans use too."""
    needed = [p.name for p in inspect.signature(make).parameters.values() if p.default is p.empty]
    actor = make(*ARGUMENTS.get(name, [SETTINGS.get(setting, 1) for setting in needed]))
    yield f"{path}() is named {actor._part.name}"
    yield from (f"{path}().{port}" for port in actor._part.ports)
    for member in "expecting", "items":
        if hasattr(actor, member):
            yield f"{path}().{member}"


def _commands():
    for name, command in COMMANDS.items():
        module, attribute = command.place.split(":")
        found = getattr(importlib.import_module(f"flowrt.cli.{module}"), attribute)
        is_function = not isinstance(found, App)
        yield from _flags(name, parser.make(name, default_command=found) if is_function else found)
    for name in loading.bundled():
        yield from _flags(f"run {name}", loading.command_line(name))


def _flags(path, command):
    yield f"command {path}"
    for name in command:
        if not name.startswith("-"):
            yield from _flags(f"{path} {name}", command[name])
    if not command.default_command:
        return
    inherited = parser.make(path).default_parameter
    for argument in command.assemble_argument_collection(default_parameter=inherited):
        field = argument.field_info
        is_named = field.kind in (field.KEYWORD_ONLY, field.POSITIONAL_OR_KEYWORD)
        words = [*argument.names] if is_named else []
        words += [] if field.kind is field.KEYWORD_ONLY else [f"{argument.index}: {field.name}"]
        yield from (f"command {path} {word}" for word in words)
        yield from (f"command {path} {words[0]} {value}" for value in argument.get_choices() or ())
        if field.default not in (field.empty, None, False):
            yield f"command {path} {words[0]}={field.default}"


def _from_traces():
    """Between them, the samples have every kind of record."""
    traces = sorted(map(str, SAMPLES.glob("*.trace")))
    names = {name for trace in traces for name in _names_in(trace)}
    for trace in traces:
        yield from _json("profile", [trace], names)
        for event in map(json.loads, _printed("trace", "dump", trace).splitlines()):
            if "level" not in event:
                yield from _keys(f"json trace dump {event['event']}", event, names)
    questions = "--over-time --latency --lineage add:0 --dependencies all --gpu t4"
    yield from _json("profile", [PLAIN, *questions.split(), "--speedup", "add=2"], names)
    yield from _json("diff", [PLAIN, str(SAMPLES / "varied.trace")], names)
    yield from _json("tune", [PLAIN, "--lanes", "1"], names)
    yield from _json("profile", [PLAIN, "--nodes", "2"], names)
    yield from _json("tune", [PLAIN, "--nodes", "2"], names)
    yield from _fields("json profile offload_estimate groups", Group)


def _from_a_failure():
    """What the samples lack: a logged event, and a captured firing that never ended."""

    @fr.actor
    def fail(x) -> None:
        structlog.get_logger().info("logged")
        raise ValueError

    net = fr.Network()
    net.connect(actors.iterate([1]), fail())
    with contextlib.suppress(fr.ActorError):
        fr.run(net, capture=["fail"], log_level="critical")
    for event in map(json.loads, _printed("trace", "dump").splitlines()):
        if event["event"] in ("logged", "unfinished_firing"):
            yield from _keys(f"json trace dump {event['event']}", event, {"x"})


def _names_in(trace):
    for actor in profile.load(trace).history.header.actors:
        yield actor.name
        for action in actor.actions:
            yield from (action.name, f"{actor.name}.{action.name}")


def _other_output():
    _printed("new", "app")
    yield from _json("check", ["app"], {"numbers", "square", "show"})
    for path, kind in {"": Results, " study": Study, " cache counts": Count}.items():
        yield from _fields(f"json bench{path}", kind)
    yield from (f"json bench apps * measures {own.key}" for own in MEASURES)
    for what in "firings", "tokens", "states", "gpu", "actors", "channels":
        profile.export_to(PLAIN, "table.csv", what=what)
        header = Path("table.csv").read_text("utf-8-sig").splitlines()[0]
        yield from (f"csv {what} {place}: {name}" for place, name in enumerate(header.split(",")))


def _printed(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert main(arguments) == 0
    return output.getvalue()


def _json(command, arguments, names):
    return _keys(f"json {command}", json.loads(_printed(command, *arguments, "--json")), names)


def _keys(path, value, names):
    """`*` stands for the keys that are a program's own: `names`, channels and numbers."""
    if isinstance(value, list):
        for item in value:
            yield from _keys(path, item, names)
    elif isinstance(value, dict):
        is_by_name = all(key in names or "->" in key or key.isdigit() for key in value)
        for key, item in value.items():
            if not is_by_name:
                yield f"{path} {key}"
            yield from _keys(f"{path} {'*' if is_by_name else key}", item, names)


def _fields(path, kind):
    if dataclasses.is_dataclass(kind):
        for name, hint in typing.get_type_hints(kind).items():
            yield f"{path} {name}"
            yield from _fields(f"{path} {name}", hint)
        yield from (f"{path} {name}" for name in vars(kind) if name == "is_slower_than")
    for argument in typing.get_args(kind):
        yield from _fields(path + " *" * (typing.get_origin(kind) is dict), argument)


def _variables():
    for folder in "flowrt", "actors", "apps":
        for file in (ROOT / folder).rglob("*.py"):
            names = re.findall(r'"(FLOWRT_[A-Z_]+)"', file.read_text("utf-8"))
            yield from (f"variable {name}" for name in names)


if __name__ == "__main__":
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"  # As in the tests.
    LISTING.write_text("".join(f"{line}\n" for line in listing()), "utf-8")
