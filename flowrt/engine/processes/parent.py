"""The parent's side of worker processes: forking them, and knowing when all are quiet.

The parent asks when it is quiet itself, and each worker answers once it is too, with its counts of
messages sent and received. If two rounds running give the same counts, and these balance, then no
message was on its way and nobody woke in between.
"""

import functools
import os
import signal
import sys
import threading
import warnings
from typing import TYPE_CHECKING

from flowrt.engine.channel import Channel
from flowrt.engine.ending import Reason
from flowrt.engine.node import Node
from flowrt.engine.processes import worker
from flowrt.engine.processes.link import Link, Message
from flowrt.engine.processes.site import PARENT, Site, site_of
from flowrt.errors import ActorError, NetworkError
from flowrt.text import listing

if TYPE_CHECKING:
    from flowrt.engine.run import Run

#: After a signal, workers have this long to close their actors.
_LAST_CHANCE_S = 0.75


class Parent(Site):
    def __init__(self, run: "Run") -> None:
        if not hasattr(os, "fork"):
            raise NetworkError(
                "in_process() needs a system with fork. Leave it out, or use one lane."
            )
        links = _connect(run)
        self._pids = {lane: _fork(run, lane, links) for lane in run.placement.workers}
        super().__init__(run, PARENT, _keep(links, PARENT))
        self._done: set[int] = set()
        self._answers: dict[int, tuple[int, int]] | None = None
        self._last_round: object = None
        self._descriptions: dict[int, list[Message]] = {}
        self._reaping = threading.Lock()
        self._readers = [
            link.listen(
                functools.partial(self._handle, lane), functools.partial(self._on_exit, lane)
            )
            for lane, link in self._links.items()
        ]
        run.supervisor.chores.append(self._poll)

    @property
    def are_done(self) -> bool:
        return len(self._done) == len(self._links)

    def begin_firing(self, at: int) -> None:
        for link in self._links.values():
            link.post("begin", at)
        self.flush()

    def stop(self, node: Node, reason: Reason) -> None:
        self._links[site_of(self._run, node)].post("stop", node.index, reason)
        self._run.supervisor.call(self.flush)

    def grow(self, channel: Channel) -> None:
        self._links[site_of(self._run, self._run.topology.sender(channel))].post(
            "grow", channel.index
        )

    def halt(self) -> None:
        was_signalled = self._run.common.was_signalled
        if was_signalled:  # A worker that does not read could block the flush below.
            timer = threading.Timer(_LAST_CHANCE_S, self._kill)
            timer.daemon = True
            timer.start()
        for link in self._links.values():
            link.post("halt", was_signalled)
        self.flush()

    def close(self) -> None:
        self._kill()
        for reader in self._readers:
            reader.join(1)
        _close(self._links)

    def _kill(self) -> None:
        self._done.update(self._links)
        for lane in self._links:
            self._reap(lane)

    def _reap(self, lane: int) -> int | None:
        """End the worker if it has not ended, and return its exit code, the first time."""
        with self._reaping:
            if (pid := self._pids.pop(lane, None)) is None:
                return None
            try:
                os.kill(pid, signal.SIGKILL)
                return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            except (ChildProcessError, ProcessLookupError):  # The program reaps its own children.
                return 1

    def _handle(self, lane: int, message: Message) -> None:
        run = self._run
        match message:
            case ("trace", data):
                run.writer.write_encoded(data)
            case ("retired", node, reason):
                run.endings.retire(run.topology.nodes[node], reason)
            case ("drain",):
                run.supervisor.call(run.on_stop)
            case ("abort", error, culprit, cause):
                if error:
                    error.__cause__ = cause
                run.common.abort(error, culprit)
            case ("progress", fired, progress, loads):
                run.status.afar.update(loads)
                run.status.progress.update(progress)
                for node, count in fired.items():
                    run.topology.nodes[node].recorder.fired = count
            case ("nodes", descriptions):
                run.supervisor.call(
                    functools.partial(self._descriptions.__setitem__, lane, descriptions)
                )
            case ("quiet", counts):
                run.supervisor.call(functools.partial(self._on_answer, lane, counts))
            case ("done", descriptions, summary):
                run.status.summary += summary
                self.mirror_nodes(descriptions)
                self._done.add(lane)
                run.common.notify()
            case _:
                self.handle_border(message)

    def _on_exit(self, lane: int) -> None:
        code = self._reap(lane)
        if code is not None and lane not in self._done:
            names = [n.name for n in self._run.topology.nodes if site_of(self._run, n) == lane]
            how = f"killed by {signal.Signals(-code).name}" if code < 0 else f"exit status {code}"
            error = ActorError(f"The process of {listing(names)} died: {how}.", names[0])
            self._run.common.abort(error, names[0])
        self._done.add(lane)
        self._run.common.notify()

    def _poll(self) -> None:
        if self._answers is None and self.counts() and not self._run.is_aborted:
            self._answers = {}
            for link in self._links.values():
                link.report("quiet?")
            self.flush()

    def _on_answer(self, lane: int, counts: tuple[int, int]) -> None:
        answers = self._answers or {}
        self._answers = answers | {lane: counts}
        if len(self._answers) < len(self._links):
            return
        answers, self._answers, own = self._answers, None, self.counts()
        if own is None:
            return
        this_round = answers | {PARENT: own}
        sent, received = map(sum, zip(*this_round.values(), strict=True))
        if sent == received and this_round == self._last_round:
            self._last_round = None
            for descriptions in self._descriptions.values():
                self.mirror_nodes(descriptions)
            self._run.on_quiet()
            self.flush()
        elif sent == received:
            self._last_round = this_round
            self._poll()


def _connect(run: "Run") -> dict[int, dict[int, Link]]:
    """For each process, its links: to the parent, and to whoever it shares a channel with."""
    topology = run.topology
    pairs = {frozenset((PARENT, lane)) for lane in run.placement.workers} | {
        frozenset(site_of(run, end(channel)) for end in (topology.sender, topology.receiver))
        for channel in topology.channels
    }
    links: dict[int, dict[int, Link]] = {site: {} for site in (PARENT, *run.placement.workers)}
    for one, other in (pair for pair in pairs if len(pair) == 2):
        links[one][other], links[other][one] = Link.pair()
    return links


def _close(links: dict[int, Link]) -> None:
    for link in links.values():
        link.close()


def _keep(links: dict[int, dict[int, Link]], site: int) -> dict[int, Link]:
    """Close the others' ends, or nobody would see a process go."""
    for owner, own in links.items():
        if owner != site:
            _close(own)
    return links[site]


def _fork(run: "Run", lane: int, links: dict[int, dict[int, Link]]) -> int:
    for stream in (sys.stdout, sys.stderr):
        stream.flush()  # Or the worker would write it again.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # NumPy alone starts threads.
        pid = os.fork()
    if pid == 0:
        own = _keep(links, lane)
        # A process that an actor forks would keep these open, and hide the worker's death.
        os.register_at_fork(after_in_child=functools.partial(_close, own))
        worker.work(run, lane, own)
    return pid
