"""The Ray actors of one run, as its caller sees them."""

import contextlib
import dataclasses
import os
import threading
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from flowrt.engine.cluster import shipping, survey
from flowrt.engine.cluster.link import RayLink, Sealed, taken_from
from flowrt.engine.cluster.seating import Machine, Seating
from flowrt.engine.cluster.station import Job, Station
from flowrt.engine.processes.link import Link, start_thread
from flowrt.engine.processes.site import PARENT, neighbours
from flowrt.engine.troupe import Setup, Troupe
from flowrt.errors import InputError
from flowrt.logs import Logger
from flowrt.trace import records
from flowrt.trace.writer import Writer
from flowrt.version import VERSION

log = Logger(__name__)

#: A station needs a thread for each of its links, and two more. Most are given the same number.
_THREADS = 8
_PATIENCE_S = 10

_Remote = ray.remote(Station)
#: Stations that wait for the program's next run, by Ray's job and node. Starting one takes seconds.
_idle: dict[tuple[str, str], list[Any]] = defaultdict(list)


@dataclasses.dataclass
class _Hand:
    """One worker."""

    station: Any
    is_reusable: bool
    node: str = ""
    #: How far its clock is ahead of the caller's.
    lead: int = 0
    #: Ray's promise of what `Station.work` returns.
    work: Any = None
    link: RayLink | None = None


class RayCrew:
    def __init__(self, setup: Setup, machines: list[Machine], *, keeps_idle: bool) -> None:
        self._shipments = shipping.pack(setup)
        self._neighbours, self._machines = neighbours(setup), machines
        self._keeps_idle, self._folder = keeps_idle, os.path.realpath(os.curdir)
        self._hands: dict[int, _Hand] = {}
        self._links: list[RayLink] = []
        self._pumps: list[threading.Thread] = []
        self._surveyed = {m.id: records.Node(m.cores, m.gpus) for m in machines}
        self._card: tuple[str | None, bool] = None, False
        self._writer: Writer

    def hire(self, seating: Seating) -> None:
        for lane, node in seating.nodes.items():
            place = None if node is None else self._machines[node].id
            self._hands[lane] = self._engage(lane, place, needs_gpu=lane == seating.gpu_lane)
        try:
            for lane, hand in self._hands.items():
                self._open(lane, hand)
            if seating.gpu_lane is not None:
                self._card = ray.get(self._hands[seating.gpu_lane].station.card.remote())
            for node_id, hand in {hand.node: hand for hand in self._hands.values()}.items():
                known = self._surveyed.get(node_id, records.Node(1, 0))  # It may have just joined.
                self._surveyed[node_id] = survey.measured(known, hand.station)
            for hand in self._hands.values():
                hand.lead = survey.lead_of_clock(hand.station)
        except RayError as error:
            if isinstance(error, RayTaskError) and isinstance(error.cause, InputError):
                raise InputError(f"Ray gave a worker a GPU, but {error.cause}") from None
            raise InputError(
                "Ray cannot start a worker. Every node needs flowrt, in the Python that runs Ray "
                f"there.\n  {str(error).strip().splitlines()[-1]}"
            ) from None

    def described(self, header: records.Header) -> records.Header:
        """`header`, with what is known of the cluster."""
        number = {node: at for at, node in enumerate(self._surveyed)}
        far = {lane: number[hand.node] for lane, hand in self._hands.items()}
        nodes = [far.get(lane, 0) for lane in range(header.plan.lanes)]
        name, is_simulated = self._card
        return dataclasses.replace(
            header,
            plan=dataclasses.replace(header.plan, nodes=nodes),
            machine=dataclasses.replace(header.machine, gpu=name, gpu_is_simulated=is_simulated),
            nodes=list(self._surveyed.values()),
        )

    def start(self, troupe: Troupe, replaceable: Collection[int]) -> dict[int, Link]:
        self._writer = troupe.writer
        return {lane: self._link(lane, is_open=True) for lane in self._hands}

    def end(self, lane: int) -> str:
        if hand := self._hands.get(lane):
            ray.kill(hand.station)
        failure = hand and hand.link and hand.link.failure
        return "Ray has lost it" + f" ({type(failure).__name__})" * bool(failure)

    def replace(self, lane: int) -> Link:
        alive, node = {n["NodeID"] for n in ray.nodes() if n["Alive"]}, self._hands[lane].node
        self._hands[lane] = self._engage(lane, node if node in alive else None, is_new=True)
        return self._link(lane, is_open=False)

    def dismiss(self, *, are_done: bool) -> None:
        for link in self._links:
            link.close()
        hands = list(self._hands.values())
        are_clean = are_done and self._keeps_idle and _end_cleanly(hands)
        self._hands = {}
        for hand in hands:
            if are_clean and hand.is_reusable:
                _idle[_job(), hand.node].append(hand.station)
            else:
                ray.kill(hand.station)
        # Ray must not be shut down under a thread that is in one of its calls.
        for thread in (*self._pumps, *(link.reader for link in self._links)):
            if thread:
                thread.join(_PATIENCE_S)

    def _engage(
        self, lane: int, node: str | None, *, needs_gpu: bool = False, is_new: bool = False
    ) -> _Hand:
        threads = max(_THREADS, len(self._neighbours[lane]) + 2)
        is_reusable = threads == _THREADS and not needs_gpu
        idle = _idle[_job(), node] if node and is_reusable and not is_new else []
        while idle:
            with contextlib.suppress(RayError):  # It has died meanwhile.
                ray.get((station := idle.pop()).read_clocks.remote())
                return _Hand(station, is_reusable)
        station = _Remote.options(
            num_cpus=0,  # All lanes must run at once, so none may wait for another's core.
            num_gpus=int(needs_gpu),
            max_concurrency=threads,
            scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False) if node else None,
            enable_task_events=False,
        ).remote()
        return _Hand(station, is_reusable)

    def _open(self, lane: int, hand: _Hand) -> None:
        opened = hand.station.open.remote(self._neighbours[lane])
        if not ray.wait([opened], timeout=2 * _PATIENCE_S)[0]:
            log.info("waiting for Ray to start a worker; `ray status` says what it lacks")
        version, hand.node = ray.get(opened)
        if version != VERSION:
            raise InputError(f"A node has flowrt {version}, and this is {VERSION}. Make them one.")

    def _link(self, lane: int, *, is_open: bool) -> RayLink:
        """Set a worker to work. Its threads do the waiting, as the supervisor must not."""
        hand, writer, has_begun = self._hands[lane], self._writer, threading.Event()
        peers = {site: self._hands[site].station for site in self._neighbours[lane] - {PARENT}}
        link = hand.link = RayLink(writer, copies=True)

        def pump() -> None:
            try:
                if not is_open:
                    self._open(lane, hand)
                    hand.lead = survey.lead_of_clock(hand.station)
                largest = writer.largest_record if writer.is_open else None
                job = Job(
                    self._shipments[lane], lane, writer.zero + hand.lead, largest, self._folder
                )
                hand.work = hand.station.work.remote(job, peers)
                has_begun.set()
                while sealed := link.take():
                    ray.get(hand.station.give.remote(sealed))
                    del sealed  # It holds its buffers in the store.
                ray.get(hand.station.give.remote(None))
            except Exception:  # Whatever it was, the reader must find the worker gone.
                ray.kill(hand.station)
            finally:
                has_begun.set()

        def arrivals() -> Iterator[Sealed]:
            has_begun.wait()
            yield from taken_from(hand.station, PARENT)

        link.arrivals = arrivals()
        self._links.append(link)
        self._pumps.append(start_thread(pump))
        return link


def _end_cleanly(hands: list[_Hand]) -> bool:
    try:
        works = [hand.work for hand in hands]
        return all(works) and all(ray.get(works, timeout=_PATIENCE_S))
    except RayError:
        return False


def _job() -> str:
    return str(ray.get_runtime_context().get_job_id())
