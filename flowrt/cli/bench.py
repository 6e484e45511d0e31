"""`flowrt bench`."""

import dataclasses
import json as json_format
import signal
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter, validators

from flowrt.apps._trial import Size
from flowrt.cli import loading, parser, report
from flowrt.cli.parser import File, Flag, shown_as
from flowrt.engine import signals
from flowrt.engine.devices.choice import Choice
from flowrt.engine.lanes.placement import MOST_LANES
from flowrt.errors import InputError, suggestion
from flowrt.files import check_writable, replacing
from flowrt.trace import folder

FAILED_STATUS = 1

Rounds = Annotated[int, shown_as("N"), Parameter(validator=validators.Number(gte=1))]
Lanes = Annotated[
    list[int] | None,
    shown_as("N"),
    Parameter(validator=validators.Number(gte=1, lte=MOST_LANES)),
]

commands = parser.make(
    "bench", usage="Usage: flowrt bench [APP]... | study | gpu | cache [OPTIONS]"
)


@commands.default
def bench(
    *apps: str,
    lanes: Lanes = None,
    device: Choice = "auto",
    rounds: Rounds = 3,
    size: Size = "full",
    json: Flag = False,
    html: File = None,
) -> int:
    """Time the bundled apps, verify their results, and compare them as workloads.

    Args:
        apps: Names from `flowrt apps`, or a folder of them such as rodinia. By default, all.
        lanes: May be repeated. By default 1, 2, 4 and so on, up to the cores.
        device: The CPU is always timed. `auto` adds a GPU if there is one, and `cuda` insists.
        rounds: How often each app is timed under each setting.
        size: `tiny` is a quick check of the results.
        json: Print the results as one JSON object. They are in .flowrt/bench.json either way.
        html: Where to write the page. By default, .flowrt/bench.html.
    """
    from flowrt.bench import host, pages
    from flowrt.bench.suite import results, trials, wording

    names, machine = _chosen(apps), host.describe(device)
    files = _Files.named("bench", html)
    method = trials.Method(
        size=size,
        rounds=rounds,
        lanes=sorted(set(lanes or _doublings(min(machine.cores, MOST_LANES)))),
        gpu="simulated" if machine.gpu_is_simulated else "timed" if machine.gpu else None,
    )
    outcomes: dict[str, trials.Outcome] = {}
    try:
        with signals.handled_by(lambda number: signal.default_int_handler(number, None)):
            for number, name in enumerate(names, 1):
                report.say(f"[{number}/{len(names)}] {name}", level="info")
                outcomes[name] = results.try_apart(f"flowrt.apps.{name.replace('/', '.')}", method)
    finally:  # What was measured outlives a Ctrl-C.
        if outcomes:
            found = results.Results.of(machine, method, outcomes)
            table = None if json else wording.text(found, report.width())
            files.deliver(found, pages.of_suite(found), table)
    return FAILED_STATUS if found.failures else 0


@commands.command
def study(
    *sweeps: str,
    device: Choice = "auto",
    rounds: Rounds = 5,
    size: Size = "full",
    json: Flag = False,
    html: File = None,
) -> None:
    """Measure what decides whether a GPU pays for work on pixels.

    Args:
        sweeps: Some of size, arithmetic, type, layout, block, memory and overlap. By default, all.
        device: The CPU is always timed. `auto` adds a GPU if there is one, and `cuda` insists.
        rounds: How often each point is timed.
        size: `tiny` only shows that it runs.
        json: Print the results as one JSON object. They are in .flowrt/study.json either way.
        html: Where to write the page. By default, .flowrt/study.html.
    """
    from flowrt.bench import host, pages
    from flowrt.bench.study import results, wording
    from flowrt.bench.study import sweeps as planning

    scale = planning.SCALES[size]
    known = {sweep.key: sweep for sweep in planning.sweeps(scale)}
    for key in sweeps:
        if key not in known:
            raise InputError(f"There is no sweep {key!r}. {suggestion(key, known)}")
    chosen = [sweep for key, sweep in known.items() if key in sweeps or not sweeps]
    machine, files, curves = host.describe(device), _Files.named("study", html), {}
    for number, sweep in enumerate(chosen, 1):
        report.say(f"[{number}/{len(chosen)}] {sweep.key}", level="info")
        with loading.off_standard_output():
            curves[sweep.key] = results.measure(sweep, scale, rounds, machine)
    found = results.Study(machine, size, rounds, curves)
    files.deliver(
        found, pages.of_study(found), None if json else wording.text(found, report.width())
    )


@commands.command(name="gpu")
def describe_gpu(*, output: File = None) -> None:
    """Measure this machine's GPU, for `flowrt profile --gpu FILE` on any machine.

    Args:
        output: The JSON file to write. By default, standard output.
    """
    from flowrt.bench import host

    machine = host.describe("cuda")
    if machine.gpu is None or machine.gpu_is_simulated:
        raise InputError(
            "The CUDA simulator's speed is not a GPU's. Unset NUMBA_ENABLE_CUDASIM, on a machine "
            "that has one."
        )
    from flowrt.bench.study import device, sweeps

    with loading.off_standard_output():
        text = _as_json(device.measure(machine.gpu, sweeps.SCALES["full"]))
    if output is None:
        print(text)
    else:
        _write(output, text)
        report.say(f"Next:  flowrt profile --gpu {output}", level="info")


@commands.command(name="cache")
def cache_misses(
    *variants: str,
    size: Annotated[list[int] | None, shown_as("N")] = None,
    cache: Annotated[list[str] | None, shown_as("SIZE[,WAYS[,LINE]]")] = None,
    layout: list[Literal["row-major", "column-major"]] | None = None,
    tile: Annotated[int, shown_as("N")] = 32,
    json: Flag = False,
    html: File = None,
) -> None:
    """Compare the cache misses that the model predicts for Cholesky with those simulated.

    Args:
        variants: Loop nests, such as column or recursive-jammed. By default, all.
        size: The side of the matrix. May be repeated. By default, six sizes from 100 to 500.
        cache: As in 32KiB,8,64. May be repeated. By default, this machine's L1.
        layout: May be repeated. By default, row-major.
        tile: For blocked and recursive variants.
        json: Print the results as one JSON object. They are in .flowrt/cache.json either way.
        html: Where to write the page. By default, .flowrt/cache.html.
    """
    from flowrt.bench import host, pages
    from flowrt.bench.misses import counting, results, wording

    cases = counting.cases(variants, size or (), cache or (), layout or (), tile)
    files, counts = _Files.named("cache", html), list[results.Count]()
    try:
        with loading.off_standard_output():
            for count in counting.measure(cases):
                if not counts or count.variant != counts[-1].variant:
                    report.say(f"[{len(counts) + 1}/{len(cases)}] {count.variant}", level="info")
                counts.append(count)
    finally:  # What was measured outlives a Ctrl-C.
        if counts:
            table = None if json else wording.text(counts, report.width())
            files.deliver({"counts": counts}, pages.of_misses(counts, host.describe("cpu")), table)


def _chosen(words: Sequence[str]) -> list[str]:
    """A word is an app's name, the last part of that, or its folder."""
    known = list(loading.bundled())
    chosen = []
    for word in words:
        path = Path(word).as_posix().removeprefix("apps/")
        found = [name for name in known if path in (name, *name.split("/"))]
        if not found:
            parts = dict.fromkeys(part for name in known for part in name.split("/"))
            hint = suggestion(Path(word).name, [*parts, "study", "gpu", "cache"])
            raise InputError(f"There is no bundled app {word}. {hint}")
        chosen += found
    return list(dict.fromkeys(chosen or known))


def _doublings(most: int) -> list[int]:
    return [*(2**n for n in range(most.bit_length())), most]


@dataclasses.dataclass(frozen=True)
class _Files:
    json: Path
    html: Path

    @staticmethod
    def named(stem: str, html: Path | None) -> "_Files":
        from flowrt.profile.html.shell import refuse_other_files

        if html:
            refuse_other_files(html)
            check_writable(html)
        own = folder.make() / stem
        return _Files(own.with_suffix(".json"), html or own.with_suffix(".html"))

    def deliver(self, results: object, page: str, table: str | None) -> None:
        """The files come first, as the reader of standard output may have left."""
        text = _as_json(results)
        try:
            _write(self.json, text)
            _write(self.html, page)
        finally:
            report.show(text if table is None else table)
        report.say(f"\nJSON: {self.json}\nPage: {self.html}", level="info")


def _as_json(results: object) -> str:
    return json_format.dumps(results, default=vars, indent=2)


def _write(path: Path, text: str) -> None:
    with replacing(path, text=True) as file:
        file.write(text + "\n")
