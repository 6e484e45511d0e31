"""Whether a network gives the same results under many schedules."""

from collections.abc import Callable, Iterable, Iterator

from flowrt import digraph
from flowrt.errors import Error, NetworkError
from flowrt.model.graph import Edge, Vertex
from flowrt.model.network import Network
from flowrt.testing._schedule import Schedule, TokenChanged
from flowrt.text import plural
from flowrt.trace.difference import difference


class ScheduleError(AssertionError):
    """A network's results depend on its schedule, or a token changed after it was sent."""

    def __init__(self, message: str, seed: int | None = None) -> None:
        super().__init__(message)
        #: Of the schedule that showed it. None if the plain run did.
        self.seed = seed


def check_schedules(
    make_network: Callable[[], Network], /, *, seeds: Iterable[int] = range(20)
) -> None:
    """Run a network once plainly, then under a schedule for each seed, and compare the runs.

    A schedule sets the lanes, the capacities that are not stated, the order and length of bursts,
    and small delays. The results are the tokens that reach the sinks.

    Args:
        make_network: Makes the network afresh, with the same input each time. It must end.
        seeds: One for each schedule.

    Raises:
        ScheduleError: The results differ, a run fails where the plain one did not, or a token
            changed after it was sent.
        Error: The plain run fails, as with `fr.run`.
    """
    __tracebackhide__ = True
    if not callable(make_network):
        raise NetworkError(
            "check_schedules needs a new network for each run. Pass the function that makes it:  "
            "check_schedules(lambda: network(...))"
        )
    if not isinstance(seeds, Iterable):
        raise NetworkError(f"seeds is a list or a range:  seeds=range({seeds!r})")
    plain = _carried_out(make_network, None)
    for seed in seeds:
        varied = _carried_out(make_network, seed)
        if plain.sent.keys() != varied.sent.keys():
            raise NetworkError("check_schedules was given a different network the second time.")
        if finding := _dependence(plain, varied):
            raise ScheduleError(f"{finding}\n{_how_to_repeat(varied, seed)}", seed)


def _carried_out(make_network: Callable[[], Network], seed: int | None) -> Schedule:
    __tracebackhide__ = True
    if not isinstance(network := make_network(), Network):
        raise NetworkError(f"check_schedules needs an fr.Network, and was given {network!r}.")
    schedule = Schedule(network, seed)
    try:
        schedule.run()
    except TokenChanged as change:
        fix = "Sending gives a token up: send a copy, or change a copy."
        raise ScheduleError(f"{change}\n{fix}\n{_how_to_repeat(schedule, seed)}", seed) from None
    except Error as error:
        if seed is None:
            raise
        message = f"The network fails under some schedules only.\n{error}"
        raise ScheduleError(f"{message}\n{_how_to_repeat(schedule, seed)}", seed) from error
    return schedule


def _how_to_repeat(schedule: Schedule, seed: int | None) -> str:
    if seed is None:
        return "The plain run shows it:  check_schedules(..., seeds=[])"
    lanes = plural(schedule.lanes, "lane")
    return (
        f"Seen on {lanes}. To try that schedule again:  check_schedules(..., seeds=[{seed}] * 10)"
    )


def _dependence(plain: Schedule, varied: Schedule) -> str | None:
    def divergence(edge: Edge, *, counts: bool) -> str | None:
        old, new = plain.received[edge.name], varied.received[edge.name]
        for place, pair in enumerate(zip(old, new, strict=False)):
            if change := difference(*pair):
                return f"{edge.name} differs at token {place - len(edge.initial)}: {change}."
        if counts and len(old) != len(new):
            return f"{edge.name} delivered {plural(len(old), 'token')}, and now {len(new):,}."
        return None

    for result in _into_sinks(plain.vertices):
        # Elsewhere counts may differ: an actor that nobody needs any more stops wherever it is.
        if not (found := divergence(result, counts=not result.receiver.outgoing)):
            continue
        first, seen = result, {result}
        while earlier := [
            edge
            for edge in _feeding(first.sender)
            if edge not in seen and divergence(edge, counts=False)
        ]:
            seen.add(first := earlier[0])
        lines = ["The results depend on timing. Against the plain run:", f"  {found}"]
        if first is not result:
            lines.append(f"  It begins where {divergence(first, counts=False)}")
        if first.drop:
            return "\n".join([*lines, "That channel drops tokens."])
        suspects = "which input came first, a timer, the clock, chance or shared state"
        return "\n".join([*lines, f"Look whether {first.sender.name} acts on {suspects}."])
    return None


def _into_sinks(vertices: list[Vertex]) -> Iterator[Edge]:
    for sink in digraph.closed_components(vertices, lambda v: (e.receiver for e in v.outgoing)):
        for edge in (edge for vertex in sink for edge in vertex.incoming):
            # Which replica gets which token is left to timing on purpose.
            is_dealt = edge.sender.replica is not None or edge.receiver.replica is not None
            if not (is_dealt or edge.input._control):
                yield edge


def _feeding(vertex: Vertex) -> list[Edge]:
    """Its data inputs. Those of a replicated actor's merger are the dealer's."""
    if vertex.incoming and (sender := vertex.incoming[0].sender).replica is not None:
        vertex = sender.incoming[0].sender
    return [edge for edge in vertex.incoming if not edge.input._control]
