"""Predictions: a replay with the change, against one without."""

import math
import weakref
from dataclasses import dataclass

import numpy as np

from flowrt.errors import InputError
from flowrt.profile.naming import original
from flowrt.profile.simulation import clusters, network_limit, placement, processes, spreading
from flowrt.profile.simulation.calibration import model_of
from flowrt.profile.simulation.change import Change, changed
from flowrt.profile.simulation.model import Model, Outcome
from flowrt.text import plural
from flowrt.trace.history import History

#: A search for a placement stops after so many events, which take about two seconds.
SEARCH_STEPS = 10e6
#: What is in use for this share of a run is what limits it.
SATURATED = 0.8
THE_GIL = "the GIL"


@dataclass(frozen=True)
class Nodes:
    """The cluster that a prediction assumes. The caller's machine is node 0."""

    #: Of each node.
    cores: list[int]
    bytes_per_s: float
    latency_s: float
    #: The node of each lane.
    of_lane: list[int]


@dataclass(frozen=True)
class Prediction:
    #: Infinite if the change leads to a deadlock.
    wall_s: float
    #: The traced run's.
    before_s: float
    #: What it assumes.
    cores: int
    lanes: int
    placement: dict[str, int]
    #: What limits the changed run, in words; None if nothing is in use throughout.
    limit: str | None
    #: By what fraction the replay with no change was longer than the traced run.
    replay_error: float
    #: The share of the run's time that was replayed.
    replayed_share: float
    #: None on one machine.
    nodes: Nodes | None = None


class Simulator:
    """Reads a trace once, and then predicts for any number of changes."""

    def __init__(self, history: History) -> None:
        model = model_of(history)
        if model is None or not 0 < (unchanged := model.run()).wall < math.inf:
            cause = "its firings do not fit together"
            if history.extent[0] == history.extent[1]:
                cause = "nothing fired"
            raise InputError(f"Nothing can be predicted from this trace: {cause}.")
        self.header, self.model, self.unchanged = history.header, model, unchanged
        self.before_s = (history.extent[1] - history.extent[0]) / 1e9
        self._expected = sum(part.stands_for_ns for part in model.parts)
        self.as_traced = self._prediction(model, unchanged)

    def predict(self, change: Change, search_steps: float = SEARCH_STEPS) -> Prediction:
        model, outcome = self.replay(change, search_steps)
        if not change.nodes or change.placement:
            return self._prediction(model, outcome)
        # The search shuns a slow network. That is its limit too, though nothing may cross it.
        free = network_limit.free(model)
        ideal, _ = spreading.best(free, self.header, change.lanes, search_steps / 2)
        spread = model.placed(ideal.lane_of, frozenset())
        return self._prediction(model, outcome, clusters.with_workers(spread, ideal.node_of_worker))

    def _prediction(self, model: Model, outcome: Outcome, ideal: Model | None = None) -> Prediction:
        lanes, lane_of = np.unique(
            model.lane_of[[bool(n) for n in model.names]], return_inverse=True
        )
        nodes = None
        if cluster := model.cluster:
            workers = model.node_of_worker
            of_lane = [workers.get(lane, 0) for lane in lanes.tolist()]
            nodes = Nodes(model.node_cores, cluster.bytes_per_s, cluster.latency_s, of_lane)
        wall_s = self.seconds(outcome.wall)
        if len(lanes) == 1 < len(np.unique(self.model.lane_of)):
            # Time that the replay misses was lost between lanes, and one lane would not lose it.
            wall_s *= min(self.unchanged.wall / self._expected, 1)
        return Prediction(
            wall_s=wall_s,
            before_s=self.before_s,
            cores=model.cores,
            lanes=len(lanes),
            placement=dict(zip(filter(None, model.names), lane_of.tolist(), strict=True)),
            limit=network_limit.limit(model, outcome.wall, self.header)
            or (ideal and network_limit.limit(ideal, outcome.wall, self.header))
            or limit(model, outcome),
            replay_error=self.unchanged.wall / self._expected - 1,
            replayed_share=outcome.replayed / 1e9 / self.before_s,
            nodes=nodes,
        )

    def replay(self, change: Change, search_steps: float = SEARCH_STEPS) -> tuple[Model, Outcome]:
        model = changed(self.model, change, self.header)
        lanes = change.lanes
        if change.nodes and not change.placement:
            return spreading.best(model, self.header, lanes, search_steps)
        if change.nodes and change.workers is None:
            model = spreading.packed(model, self.header)
        if not (lanes or change.adds_lanes) and self._lacks_lanes(model):
            lanes = self.header.plan.lane_limit
        if change.placement or not lanes:
            return model, model.run()
        if lanes == 1:
            model = processes.in_threads(model, list(range(len(model.names))))
        return placement.best(model, lanes, search_steps)

    def needs_more_lanes(self, change: Change) -> bool:
        """Than the traced run was allowed."""
        return self._lacks_lanes(changed(self.model, change, self.header))

    def _lacks_lanes(self, model: Model) -> bool:
        """Processes do not count, but a run on one lane has none, unless it is on Ray."""
        most = self.header.plan.lane_limit or math.inf
        used = set(model.lane_of[[bool(name) for name in model.names]].tolist())
        return len(used if most == 1 and not model.cluster else used - model.workers) > most

    def seconds(self, replayed_ns: float) -> float:
        """Scaled so that no change gives the traced time, which cancels what all replays miss."""
        return replayed_ns / self.unchanged.wall * self.before_s


_simulators: dict[int, Simulator] = {}


def simulator(history: History) -> Simulator:
    """The one that goes with this history, for as long as that lives."""
    if id(history) not in _simulators:
        _simulators[id(history)] = Simulator(history)
        weakref.finalize(history, _simulators.pop, id(history))
    return _simulators[id(history)]


def crowded(model: Model, outcome: Outcome) -> tuple[int, str]:
    """The node whose cores are the most used, and that as a limit."""
    node = int((outcome.node_cpu / model.node_cores).argmax())
    where = f" on node {node}" if model.cluster else ""
    return node, f"having {plural(model.node_cores[node], 'core')}{where}"


def limit(model: Model, outcome: Outcome) -> str | None:
    """The narrowest of the things that are nearly the most used: an actor before its lane."""
    if not 0 < outcome.wall < math.inf:
        return None
    actor, lane = int(outcome.own_time.argmax()), int(outcome.lane_busy.argmax())
    lanes, (node, having_cores) = np.unique(model.lane_of), crowded(model, outcome)
    uses = [
        (original(model.names[actor], model.names), outcome.own_time[actor]),
        (
            f"lane {lanes.searchsorted(lane)}" if len(lanes) > 1 else "its one lane",
            outcome.lane_busy[lane],
        ),
        (THE_GIL, outcome.gil_busy[0]),
        (having_cores, outcome.node_cpu[node] / model.node_cores[node]),
    ]
    needed = max(SATURATED * outcome.wall, 0.9 * max(time for _, time in uses))
    return next((name for name, time in uses if time >= needed), None)
