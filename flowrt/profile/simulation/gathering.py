"""Taking a traced run's replicas together again, so that another number of them can be tried."""

import dataclasses

import numpy as np

from flowrt.errors import InputError
from flowrt.profile.simulation.model import Model
from flowrt.profile.simulation.tables import Table, Workload
from flowrt.profile.simulation.workload import count_traffic, flows_of
from flowrt.trace.tally import offsets

_MOST_FIRINGS = 2_000_000


def unreplicated(model: Model, dealer: int, members: list[int], merger: int) -> Model:
    """The traced replicas as one actor in the merger's place. The others are left with no rows."""
    names = list(model.names)
    name = names[merger].removesuffix(".merge")
    names[merger] = name
    for retired in (dealer, *members):
        names[retired] = ""
    gathered = model.changed(lambda part: _gather(part, dealer, members, merger))
    return dataclasses.replace(gathered, names=names)


def _gather(part: Workload, dealer: int, members: list[int], merger: int) -> Workload:
    """The n-th job takes what the dealer's n-th firing took, and gives what the merger's gave."""
    actors, channels = part.actors.copy(), part.channels.copy()

    def rows_of(actor: int) -> Table:
        own = part.rows[actors["row"][actor] : actors["stop_row"][actor]]
        if own["firings"].sum() > _MOST_FIRINGS:
            raise InputError(
                "These replicas fired too often to be dealt again. Trace a shorter run."
            )
        own = own.repeat(own["firings"])
        own["firings"] = 1
        return own

    family = [dealer, *members, merger]
    is_inner = np.isin(channels["sender"], family) & np.isin(channels["receiver"], family)
    dealing, merging, work = rows_of(dealer), rows_of(merger), list(map(rows_of, members))
    # The replicas went through their rows side by side, a job at a time.
    done = [
        np.maximum.accumulate(np.where(own["resumes"], 0, np.arange(len(own)))) / max(len(own), 1)
        for own in work
    ]
    rows = np.concatenate(work)[np.concatenate(done).argsort(kind="stable")][: len(merging)]
    rows["lane"] = merging["lane"][: len(rows)]
    jobs = np.flatnonzero(~rows["resumes"])[: len(dealing)]

    (taken, job), (given, row) = flows_of(dealing[: len(jobs)]), flows_of(merging[: len(rows)])
    flows, owner = part.flows[np.concatenate((taken, given))], np.concatenate((jobs[job], row))
    is_outer = ~is_inner[flows["channel"]]
    flows, owner = flows[is_outer], owner[is_outer]
    borders = len(part.flows) + offsets(np.bincount(owner, minlength=len(rows)))
    rows["first_flow"], rows["stop_flow"] = borders[:-1], borders[1:]

    actors["stop_row"][family] = actors["row"][family]
    actors["row"][merger], actors["stop_row"][merger] = len(part.rows), len(part.rows) + len(rows)
    for trait in ("scale", "gil_share", "overhead"):
        actors[trait][merger] = actors[trait][members].mean()
    channels["receiver"][(channels["receiver"] == dealer) & ~is_inner] = merger
    channels["sender"][is_inner] = channels["receiver"][is_inner] = dealer
    all_flows = np.concatenate((part.flows, flows[owner.argsort(kind="stable")]))
    traffic = channels.copy()
    count_traffic(traffic, rows, all_flows)
    channels["to_take"] = np.where(
        channels["receiver"] == merger, traffic["to_take"], channels["to_take"]
    )
    channels["to_send"] = np.where(
        channels["sender"] == merger, traffic["to_send"], channels["to_send"]
    )
    return dataclasses.replace(
        part,
        actors=actors,
        channels=channels,
        rows=np.concatenate((part.rows, rows)),
        flows=all_flows,
    )
