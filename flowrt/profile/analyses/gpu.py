"""What a run did on the GPU: for each actor, its transfers against its kernels, and a verdict."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from rich.filesize import decimal

from flowrt import digraph
from flowrt.profile.analyses import usage
from flowrt.text import few, seconds
from flowrt.trace import device_work
from flowrt.trace.columns import Column
from flowrt.trace.device_work import KINDS
from flowrt.trace.firings import Floats
from flowrt.trace.history import History
from flowrt.trace.records import Header, State

Limit = Literal["kernels", "transfers", "calls"]

SIMULATED = "The GPU was simulated, so these times say nothing of any card."


@dataclass(frozen=True)
class GpuActor:
    kernels: int
    copies: int
    uploaded_bytes: int
    downloaded_bytes: int
    #: These are all None if the GPU was simulated. Its calls are its busy time on its lane.
    kernel_s: float | None = None
    transfer_s: float | None = None
    calls_s: float | None = None
    limit: Limit | None = None
    verdict: str = "simulated, so not timed"


@dataclass(frozen=True)
class Gpu:
    name: str
    simulated: bool
    #: By kind of work, the share of the run in which there was some. None if simulated.
    utilization: dict[str, float] | None
    actors: dict[str, GpuActor]


def figures(history: History) -> Gpu | None:
    header, jobs = history.header, device_work.jobs(history)
    working = {at for at, actor in enumerate(header.actors) if actor.device == "cuda"}
    if not (working := working | set(np.unique(jobs.actor).tolist())):
        return None

    def by_actor_and_kind(weights: Floats | Column) -> Floats:
        cells = jobs.actor * len(KINDS) + jobs.kind
        totals = np.bincount(cells, weights, len(header.actors) * len(KINDS))
        return totals.reshape(-1, len(KINDS)).astype(float)

    count, size = by_actor_and_kind(np.ones_like(jobs.size)), by_actor_and_kind(jobs.size)
    time = by_actor_and_kind(jobs.duration) / 1e9
    is_simulated, actors = header.machine.gpu_is_simulated, {}
    for group in neighbours(header, working):
        # The first of a chain uploads for all of it, and the last downloads.
        is_repaid = time[group, 1:].sum() < time[group, 0].sum()
        payers = [header.actors[at].name for at in group if time[at, 0] > 0] if is_repaid else []
        for at in group:
            kernels, uploads, downloads = map(int, count[at])
            touched, uploaded, downloaded = map(int, size[at])
            actors[at] = GpuActor(kernels, uploads + downloads, uploaded, downloaded)
            if not is_simulated:
                spent: dict[Limit, float] = {
                    "kernels": float(time[at, 0]),
                    "transfers": float(time[at, 1:].sum()),
                    "calls": usage.seconds_in(State.BUSY, history.actors[at], history.extent),
                }
                limit = max(spent, key=spent.__getitem__) if count[at].any() else None
                actors[at] = replace(
                    actors[at],
                    kernel_s=spent["kernels"],
                    transfer_s=spent["transfers"],
                    calls_s=spent["calls"],
                    limit=limit,
                    verdict=_verdict(limit, spent, kernels, touched, payers),
                )
    shares = np.minimum(time.sum(axis=0) * 1e9 / max(history.extent[1] - history.extent[0], 1), 1)
    return Gpu(
        header.machine.gpu or "a GPU",
        is_simulated,
        None if is_simulated else dict(zip(KINDS, shares.tolist(), strict=True)),
        {header.actors[at].name: actors[at] for at in sorted(actors)},
    )


def neighbours(header: Header, actors: Collection[int]) -> list[list[int]]:
    """These actors, in the groups that channels join. Tokens within one stay on the GPU."""
    ends = ((channel.sender, channel.receiver) for channel in header.channels)
    return sorted(map(sorted, digraph.islands(actors, ends)))


def _verdict(
    limit: Limit | None, spent: dict[Limit, float], kernels: int, size: int, payers: list[str]
) -> str:
    if limit is None:
        return "it gave the GPU nothing to do"
    kernel_s, each = spent["kernels"], seconds(spent["kernels"] / max(kernels, 1))
    if limit == "kernels":
        rate = decimal(int(size / max(kernel_s, 1e-9)))
        return f"its kernels take the longest, at {each} each, and get through {rate} a second"
    if limit == "calls":
        return (
            f"calling the GPU takes longer than what it does, with kernels of {each}. "
            "Send larger tokens, or merge kernels"
        )
    if payers:
        return f"its transfers take the longest, but less than the kernels of {few(payers)}"
    fault = "it only copies"
    if kernel_s:
        ratio = spent["transfers"] / kernel_s
        fault = f"its transfers take {ratio:,.1f} times as long as its kernels"
    return f"{fault}. Move its neighbours to the GPU too, send smaller types, or keep to the CPU"
