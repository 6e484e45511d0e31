"""Descriptions of GPUs: a few from data sheets, or a file that `flowrt bench` has measured."""

import dataclasses
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flowrt.errors import InputError
from flowrt.text import listing

_LARGEST_FILE = 1 << 20
#: For rates and times alike. Beyond these a figure is a mistake, and products could overflow.
_LEAST, _MOST = 1e-12, 1e24
#: A data sheet's rate below this was copied without its giga or tera.
_LEAST_PEAK = 1e6
_UNSAID = re.compile(r"nvidia|geforce|tesla|[\W_]")


@dataclass(frozen=True)
class Device:
    name: str
    #: If not, the rates are a data sheet's peaks.
    measured: bool
    #: Read and written together.
    memory_bytes_per_s: float
    #: From and to pinned memory.
    upload_bytes_per_s: float
    download_bytes_per_s: float
    float32_per_s: float
    #: What a launch and a copy cost their caller, and the peak of one of the CPU's cores. No data
    #: sheet has these, so the defaults are assumptions.
    launch_s: float = 40e-6
    copy_s: float = 30e-6
    core_float32_per_s: float = 100e9


def _data_sheet(name: str, memory_gb: float, link_gb: float, teraflops: float) -> Device:
    return Device(name, False, memory_gb * 1e9, link_gb * 1e9, link_gb * 1e9, teraflops * 1e12)


#: Sixteen lanes of PCIe 3, 4 and 5 carry 16, 32 and 64 GB a second each way.
DATA_SHEETS = {
    "t4": _data_sheet("NVIDIA T4", 320, 16, 8.1),
    "l4": _data_sheet("NVIDIA L4", 300, 32, 30.3),
    "rtx4090": _data_sheet("NVIDIA GeForce RTX 4090", 1008, 32, 82.6),
    "a100": _data_sheet("NVIDIA A100 SXM 80 GB", 2039, 32, 19.5),
    "h100": _data_sheet("NVIDIA H100 SXM", 3350, 64, 67),
}

Description = Device | str | os.PathLike[str]


def describe(device: Description) -> Device:
    """A file that exists wins over a name. Raises InputError."""
    if isinstance(device, Device):
        return device
    if os.path.exists(device):  # noqa: PTH110 (Path's raises for some names)
        return _read(Path(device))
    if known := DATA_SHEETS.get(_UNSAID.sub("", os.fspath(device).lower())):
        return known
    raise InputError(
        f"{os.fspath(device)!r} is neither a file nor a known GPU. Those are "
        f"{listing(list(DATA_SHEETS))}; `flowrt bench gpu` describes your own."
    )


def _read(path: Path) -> Device:
    try:
        with path.open("rb") as file:
            given = json.loads(file.read(_LARGEST_FILE))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise _misfit(path, f"it is not JSON of up to 1 MB ({error})") from None
    if not isinstance(given, dict):
        raise _misfit(path, "it is not one JSON object")
    fields: dict[str, Any] = {}
    defaults = {"name": path.stem, "measured": False}
    for field in dataclasses.fields(Device):
        value = fields[field.name] = given.get(field.name, defaults.get(field.name, field.default))
        if value is dataclasses.MISSING:
            raise _misfit(path, f"it lacks {field.name}")
        if field.type is float and not (type(value) in (int, float) and _LEAST < value < _MOST):
            raise _misfit(path, f"its {field.name} must be a number above 0 and below {_MOST:g}")
        if field.name.endswith("_per_s") and not fields["measured"] and value < _LEAST_PEAK:
            raise _misfit(path, f"its {field.name} is only {value:g}, where 300 G would be 300e9")
        if field.type is not float and type(value) is not field.type:
            kind = "text" if field.type is str else "true or false"
            raise _misfit(path, f"its {field.name} must be {kind}")
    return Device(**fields)


def _misfit(path: Path, why: str) -> InputError:
    return InputError(f"{path} does not describe a GPU: {why}. docs/offload.md has the format.")
