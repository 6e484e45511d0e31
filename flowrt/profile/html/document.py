"""The report of a run: its page, filled in with as much detail as fits."""

import datetime
from pathlib import Path

from flowrt.diagram.shapes import escaped
from flowrt.errors import InputError
from flowrt.files import PathName, replacing
from flowrt.profile.html import opening, sections, shell, timeline
from flowrt.profile.html.gpu import estimated
from flowrt.profile.html.packing import Json, pack
from flowrt.profile.offload.devices import Description
from flowrt.profile.offload.estimating import estimate
from flowrt.profile.trace import Source, Trace, load
from flowrt.text import plural, seconds
from flowrt.trace.records import Header

#: The timeline gives up detail until the data are this small.
LARGEST_DATA = 9_000_000
#: How many firings and spans it begins with. More would make the page slow to draw.
DETAIL = 600_000
_LEAST_DETAIL = 100


def write_html(
    trace: Source,
    path: PathName,
    *,
    detail_at: float | None = None,
    gpu: Description | None = None,
) -> None:
    """Write the report of a run as one HTML file.

    The page of a long run holds single firings only in some stretches. The longest is then at
    `detail_at`, in seconds from the start of the first firing. With a `gpu`, the page has an
    estimate for that GPU.
    """
    trace = load(trace)
    begin, end = timeline.extent(trace.history)
    if detail_at is not None and not 0 <= detail_at <= (end - begin) / 1e9 + 0.001:
        raise InputError(
            f"There is nothing at {detail_at} s: this run lasts {seconds((end - begin) / 1e9)}."
        )
    shell.refuse_other_files(Path(path))
    offloading = None if gpu is None else estimated(estimate(trace, gpu))
    data = sections.gather(trace) | {"estimate": offloading}
    packed = _packed(trace, data, None if detail_at is None else begin + round(detail_at * 1e9))
    with replacing(path, text=True) as file:
        file.write(_document(trace, packed))


def _document(trace: Trace, data: str) -> str:
    return shell.assemble(
        __package__,
        "report.html",
        "main.js",
        name=escaped(trace.path.name if trace.path else ""),
        verdict=opening.verdict(trace),
        network=opening.network(trace),
        origin=escaped(_origin(trace.history.header)),
        data=data,
    )


def _packed(trace: Trace, data: Json, detail_at: int | None) -> str:
    landmarks = sections.landmarks(data, trace.history)
    detail = DETAIL
    while True:
        packed = pack(data | {"timeline": timeline.gather(trace, detail, landmarks, detail_at)})
        if len(packed) <= LARGEST_DATA or detail <= _LEAST_DETAIL:
            return packed
        detail = int(detail * min(0.75, 0.9 * LARGEST_DATA / len(packed)))


def _origin(header: Header) -> str:
    machine = header.machine
    try:
        when = f" on {datetime.datetime.fromtimestamp(header.started, datetime.UTC):%F at %R} UTC"
    except (ValueError, OverflowError, OSError):
        when = ""
    return (
        f"Traced{when} by flowrt {header.flowrt}, with Python {machine.python}"
        f"{'' if machine.has_gil else ' (no GIL)'} on {machine.system} and "
        f"{plural(machine.cores, 'core')}."
    )
