"""Putting the page, its script and its data into one file that asks for nothing else."""

import base64
import contextlib
import datetime
import hashlib
import json
import string
from importlib import resources
from pathlib import Path

from flowrt.diagram.shapes import escaped
from flowrt.errors import InputError
from flowrt.files import PathName, replacing
from flowrt.profile.html import opening, sections, timeline
from flowrt.profile.html.packing import pack
from flowrt.profile.trace import Source, Trace, load
from flowrt.text import plural, seconds
from flowrt.trace.records import Header
from flowrt.trace.writer import SIGNATURE

#: The timeline gives up detail until the data are this small.
LARGEST_DATA = 9_000_000
#: How many firings and spans it begins with. More would make the page slow to draw.
DETAIL = 600_000
_LEAST_DETAIL = 100
_START = 'import "main.js";'


def write_html(trace: Source, path: PathName, *, detail_at: float | None = None) -> None:
    """Write the report of a run as one HTML file.

    The page of a long run holds single firings only in some stretches. The longest is then at
    `detail_at`, in seconds from the start of the first firing.
    """
    trace = load(trace)
    begin, end = timeline.extent(trace.history)
    if detail_at is not None and not 0 <= detail_at <= (end - begin) / 1e9 + 0.001:
        raise InputError(
            f"There is nothing at {detail_at} s: this run lasts {seconds((end - begin) / 1e9)}."
        )
    if _is_a_trace(Path(path)):  # As after `flowrt profile --html run.trace`.
        raise InputError(f"{path} is a trace, and would be lost. Name a page, such as run.html.")
    with replacing(path, text=True) as file:
        file.write(_document(trace, None if detail_at is None else begin + round(detail_at * 1e9)))


def _is_a_trace(path: Path) -> bool:
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(SIGNATURE)) == SIGNATURE
    return False


def _document(trace: Trace, detail_at: int | None) -> str:
    modules = _import_map(_sources(".js"))
    return string.Template(_sources(".html")["report.html"]).substitute(
        policy=_policy(modules, _START),
        name=escaped(trace.path.name if trace.path else ""),
        styles="".join(_sources(".css").values()),
        verdict=opening.verdict(trace),
        network=opening.network(trace),
        origin=escaped(_origin(trace.history.header)),
        data=_data(trace, detail_at),
        modules=modules,
        start=_START,
    )


def _sources(ending: str) -> dict[str, str]:
    files = sorted((resources.files(__package__) / "page").iterdir(), key=lambda file: file.name)
    return {file.name: file.read_text("utf-8") for file in files if file.name.endswith(ending)}


def _data(trace: Trace, detail_at: int | None) -> str:
    data = sections.gather(trace)
    landmarks = sections.landmarks(data, trace.history)
    detail = DETAIL
    while True:
        packed = pack(data | {"timeline": timeline.gather(trace, detail, landmarks, detail_at)})
        if len(packed) <= LARGEST_DATA or detail <= _LEAST_DETAIL:
            return packed
        detail = int(detail * min(0.75, 0.9 * LARGEST_DATA / len(packed)))


def _import_map(modules: dict[str, str]) -> str:
    """Each module as an address that holds it. Such an address has no folder to be relative to."""

    def address(name: str, source: str) -> str:
        source = source.replace('from "./', 'from "') + f"//# sourceURL={name}"
        return f"data:text/javascript;base64,{base64.b64encode(source.encode()).decode()}"

    return json.dumps({"imports": {name: address(name, text) for name, text in modules.items()}})


def _policy(*scripts: str) -> str:
    """Have the browser itself refuse the network."""
    digests = (base64.b64encode(hashlib.sha256(text.encode()).digest()) for text in scripts)
    allowed = " ".join(f"'sha256-{digest.decode()}'" for digest in digests)
    return f"default-src 'none'; style-src 'unsafe-inline'; script-src data: {allowed}"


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
