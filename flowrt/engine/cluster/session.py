"""Finding or starting a Ray for a run, and leaving the program as it was afterwards."""

import contextlib
import logging
import os
import socket
from collections.abc import Iterator
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

import ray
from ray._private import node, ray_constants, services, utils, worker
from ray.exceptions import AuthenticationError
from ray.job_config import JobConfig

from flowrt.engine import signals
from flowrt.engine.cluster import LOCAL
from flowrt.engine.cluster.crew import RayCrew
from flowrt.engine.cluster.keeper import kept_group
from flowrt.engine.cluster.seating import Machine, Seating, seat
from flowrt.engine.troupe import Setup
from flowrt.errors import InputError
from flowrt.host import cores
from flowrt.model.graph import Graph, Vertex
from flowrt.plans import Plan

_PATIENCE_S = 5
#: The second is how Ray is told to use loopback, on every system.
_PRIVATE = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
#: What a client of gRPC says first.
_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"


class Cluster:
    def __init__(self, *, outlasts_run: bool) -> None:
        self._outlasts_run = outlasts_run
        self._crews: list[RayCrew] = []
        here = ray.get_runtime_context().get_node_id()
        alive = [found for found in ray.nodes() if found["Alive"]]
        alive.sort(key=lambda n: (n["NodeID"] != here, n["NodeManagerAddress"], n["NodeID"]))
        #: The caller's is the first.
        self.machines = [
            Machine(n["NodeID"], *(int(n["Resources"].get(kind, 0)) for kind in ("CPU", "GPU")))
            for n in alive
        ]

    def what_gpu_is_missing(self) -> str | None:
        if any(machine.gpus for machine in self.machines):
            return None
        return "no node of this Ray cluster has one. `ray status` lists what they have."

    def seat(
        self, graph: Graph, lanes: int | None, together: list[list[Vertex]], plan: Plan
    ) -> Seating:
        return seat(graph, lanes, together, plan, self.machines)

    def hire(self, setup: Setup, seating: Seating) -> RayCrew:
        """Have Ray start the workers, and wait for them."""
        self._crews.append(crew := RayCrew(setup, self.machines, keeps_idle=self._outlasts_run))
        crew.hire(seating)
        return crew

    def close(self) -> None:
        for crew in self._crews:
            crew.dismiss(are_done=False)


@contextlib.contextmanager
def opened(address: str) -> Iterator[Cluster]:
    is_the_programs = ray.is_initialized()
    if is_the_programs and address not in (LOCAL, "auto", ray.get_runtime_context().gcs_address):
        raise InputError(f"This program is on another Ray than {address}. Say ray=True to use it.")
    with contextlib.ExitStack() as undo:
        if not is_the_programs:
            # Ray would tell of a lost worker on standard output, which is the app's.
            undo.enter_context(
                mock.patch.object(worker, "_worker_logs_enabled", False, create=True)
            )
            membership = undo.enter_context(kept_group()) if address == LOCAL else {}
            undo.callback(_shut_down)
            # It would also take over SIGTERM and, by way of the environment, `breakpoint()`.
            with (
                mock.patch.object(utils, "set_sigterm_handler", create=True),
                mock.patch.dict(os.environ),
            ):
                _start(membership) if address == LOCAL else _join(address)
        yield undo.enter_context(contextlib.closing(Cluster(outlasts_run=is_the_programs)))


def _start(membership: dict[str, Any]) -> None:
    """Ray has no setting for its last look-ups, so this reaches into it.

    Even with no dashboard and no statistics, the dashboard's process asks the clouds' metadata
    addresses where it is. Nothing here needs that process.
    """
    os.environ.update(_PRIVATE)
    os.environ.setdefault("RAY_worker_niceness", "0")  # Or any busy program would starve the lanes.
    try:
        spawn = services.ConsolePopen

        def spawn_member(command: list[str], **options: Any) -> Any:
            stated = {name: value for name, value in options.items() if value is not None}
            return spawn(command, **membership | stated)

        with (
            _uninterrupted(),
            mock.patch.object(services, "ConsolePopen", spawn_member),
            mock.patch.object(node.Node, "start_api_server"),
            mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
            mock.patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False, create=True),
        ):
            _connect(LOCAL, num_cpus=cores(), include_dashboard=False, _node_ip_address="127.0.0.1")
    except Exception as error:
        raise InputError(
            f"A local Ray {ray.__version__} does not start: {error}. Start one yourself with "
            "`ray start --head`, and give its address."
        ) from None


def _join(address: str) -> None:
    if "://" in address:
        raise InputError(
            f"{address} is for Ray's client or jobs. Run flowrt on a node of the cluster, and give "
            "the address that `ray start` printed, or `auto`."
        )
    try:
        if address == "auto":
            address = services.canonicalize_bootstrap_address(address) or address
        _knock(address)
        _connect(address)
    except AuthenticationError as error:
        raise InputError(f"The Ray at {address} does not let this program in. {error}") from None
    except (OSError, RuntimeError, ValueError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(". ")[0].rstrip(".")
        raise InputError(
            f"No Ray answers at {address}: {reason}. Give the address that `ray start --head` "
            "printed, on a machine that has joined it; or none, for a local Ray."
        ) from None


def _connect(address: str, **options: Any) -> None:
    # A client's folders are kept off the workers' path, where they could hide flowrt or a library.
    job = JobConfig(_client_job=True)
    ray.init(address, job_config=job, logging_level=logging.ERROR, log_to_driver=False, **options)


def _knock(address: str) -> None:
    """Ray itself would try for many minutes."""
    place = urlsplit(f"//{address}")
    if not (place.hostname and place.port):
        raise ValueError("an address is HOST:PORT")
    with socket.create_connection((place.hostname, place.port), _PATIENCE_S) as connection:
        connection.sendall(_GREETING)
        with contextlib.suppress(ConnectionResetError):  # It may want TLS.
            if connection.recv(5) == b"HTTP/":
                raise ValueError("that is a web server, perhaps Ray's dashboard")


def _shut_down() -> None:
    with _uninterrupted():
        ray.shutdown()


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    """A Ray that is interrupted as it starts or stops leaves processes behind."""
    came: list[int] = []
    with signals.handled_by(came.append):
        yield
    if came:
        raise KeyboardInterrupt
