"""Running one app's trial under each setting, and checking what it wrote."""

import importlib
import inspect
import sys
import traceback
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from flowrt.apps._trial import Size
from flowrt.bench.suite.measures import measure
from flowrt.bench.suite.split import Split, split
from flowrt.bench.timing import Spread, turns
from flowrt.engine.api import run
from flowrt.errors import Error
from flowrt.text import plural
from flowrt.trace import assembly, events
from flowrt.trace.history import History

#: An app cuts its work into a part for each core, unless told. The measures must not follow that.
_PARTS = 4


class Setting(NamedTuple):
    device: Literal["cpu", "cuda"]
    lanes: int

    def __str__(self) -> str:
        return "the GPU" if self.device == "cuda" else plural(self.lanes, "lane")


@dataclass(frozen=True)
class Method:
    size: Size
    rounds: int
    #: Upwards. The GPU is given the last.
    lanes: list[int]
    gpu: Literal["timed", "simulated"] | None


@dataclass(frozen=True)
class Timing:
    device: Literal["cpu", "cuda"]
    lanes: int
    wall_s: Spread
    #: Of the median run.
    split: Split

    @property
    def setting(self) -> Setting:
        return Setting(self.device, self.lanes)


@dataclass(frozen=True)
class Outcome:
    """An app that fails has no figures, since the time of a wrong result is worth nothing."""

    failure: str | None = None
    timings: list[Timing] = field(default_factory=list)
    measures: dict[str, float] = field(default_factory=dict)
    #: Whether its tiny trial gave the right result in the CUDA simulator.
    simulated: bool = False


class _WrongResult(Error):
    pass


def attempt(package: str, method: Method, folder: Path) -> Outcome:
    """Try the app whose `app` and `trial` modules are in `package`, in an empty `folder`."""
    try:
        with events.scoped(events.Scope(events.Console("warning"))):
            return _measure(package, method, folder)
    except Exception as error:
        if not isinstance(error, Error):
            traceback.print_exc()
        cause = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
        return Outcome(failure=" ".join([*getattr(error, "__notes__", ())[-1:], cause]))


def _measure(package: str, method: Method, folder: Path) -> Outcome:
    trial = _Trial(package, method.size, folder / "timed")
    # It warms up, and gives the measures: on one lane, no race decides who gets a token.
    first = trial.run(Setting("cpu", 1), verify=True, parts=_PARTS)
    gpu = method.gpu if any("cuda" in actor.devices for actor in first.header.actors) else None
    settings = [Setting("cpu", lanes) for lanes in method.lanes]
    on_gpu = Setting("cuda", method.lanes[-1])
    if gpu == "timed":
        trial.run(on_gpu, verify=False)
        settings.append(on_gpu)
    elif gpu == "simulated":
        _Trial(package, "tiny", folder / "simulated").run(on_gpu, verify=True)

    runs: dict[Setting, list[tuple[float, Split]]] = {setting: [] for setting in settings}
    for number, setting in turns(settings, method.rounds):
        traced = trial.run(setting, verify=number == method.rounds - 1)
        runs[setting].append(
            ((traced.extent[1] - traced.extent[0]) / 1e9, split(traced, setting.lanes))
        )
    timings = [_timing(setting, own) for setting, own in runs.items()]
    return Outcome(None, timings, measure(first), simulated=gpu == "simulated")


def _timing(setting: Setting, runs: list[tuple[float, Split]]) -> Timing:
    wall_s = Spread.of([seconds for seconds, _ in runs])
    return Timing(*setting, wall_s, dict(runs)[wall_s.median])


class _Trial:
    def __init__(self, package: str, size: Size, folder: Path) -> None:
        folder.mkdir()
        self._network = importlib.import_module(f"{package}.app").network
        self._trial = importlib.import_module(f"{package}.trial").trial(folder, size)
        self._folder, self._inputs = folder, set(folder.rglob("*"))

    def run(self, setting: Setting, *, verify: bool, parts: int | None = None) -> History:
        self._remove_outputs()
        arguments = self._trial.arguments
        if parts and "parts" in inspect.signature(self._network).parameters:
            arguments = arguments | {"parts": parts}
        trace = self._folder.with_suffix(".trace")
        try:
            network = self._network(**arguments)
            run(
                network,
                **setting._asdict(),
                trace=trace,
                trace_limit=sys.maxsize,
                log_level="warning",
            )
            if verify:
                self._verify()
        except Exception as error:
            error.add_note(f"On {setting}:")
            raise
        return assembly.load_whole(trace)

    def _verify(self) -> None:
        try:
            self._trial.verify()
        except (ValueError, OSError) as error:
            raise _WrongResult(f"the result is wrong. {error}") from None

    def _remove_outputs(self) -> None:
        """Or a run that wrote nothing would pass on what the last one wrote."""
        for path in sorted(set(self._folder.rglob("*")) - self._inputs, reverse=True):
            if path.is_dir():
                path.rmdir()
            else:
                path.unlink()
