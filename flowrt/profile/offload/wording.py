"""An estimate in words."""

from rich.filesize import decimal

from flowrt.profile.offload.estimating import Estimate, Group
from flowrt.profile.simulation.advice import GAIN
from flowrt.text import few, seconds
from flowrt.typeset import sentences, table


def paragraphs(found: Estimate, width: int) -> list[list[str]]:
    headings = ["estimated", "on the CPU", "on the GPU", "= calls", "+ transfers", "+ kernels"]
    rows = [
        [label(g), *map(seconds, (g.cpu_s, g.gpu_s, g.calls_s, g.transfer_s, g.kernel_s))]
        for g in found.groups
    ]
    verdicts = [f"{label(group)}: {verdict(group)}." for group in found.groups]
    return [
        sentences([origin(found), outcome(found)], width),
        table(headings, rows),
        sentences(verdicts, width),
    ]


def label(group: Group) -> str:
    return few(group.actors, 2)


def origin(found: Estimate) -> str:
    source = "its measured rates" if found.gpu.measured else "its data sheet"
    return f"An estimate for {found.gpu.name}, from {source}. This run did not use a GPU."


def outcome(found: Estimate) -> str:
    if not found.groups:
        return "No actor can run on a GPU, and none spends much time computing on arrays."
    if not found.offloaded:
        return "As the program stands, offloading would not pay."
    opening = f"With {few(found.offloaded)} on the GPU, the run would take about"
    if found.wall_s > (1 - GAIN) * found.before_s:
        return f"{opening} {seconds(found.wall_s)}, which is no gain: other things limit it."
    return f"{opening} {seconds(found.wall_s)} in place of {seconds(found.before_s)}."


def verdict(group: Group) -> str:
    proviso = "" if group.has_kernels else "if it had a kernel and its work is parallel, "
    if group.pays_from is None:
        return f"{proviso}offloading would pay at no size, as there is too little work for a byte"
    if group.token_bytes:
        least, now = (
            decimal(round(size or 0)) for size in (group.pays_from_bytes, group.token_bytes)
        )
        size = f"It breaks even with tokens of about {least}, and these have {now}"
    else:
        size = f"It breaks even at {group.pays_from:,.2g} times this work in a firing"
    effect = f"make it {group.cpu_s / group.gpu_s:,.1f} times as fast" if group.pays else "not pay"
    return f"{proviso}offloading would {effect}. {size}"
