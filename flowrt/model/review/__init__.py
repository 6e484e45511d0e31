"""What can be told of a network before it runs, for `flowrt check`."""

from flowrt.model.checks import wired_graph
from flowrt.model.network import Network
from flowrt.model.review import loops, losses, periods, port_types
from flowrt.model.review.findings import Review

__all__ = ["Review", "review"]


def review(network: Network) -> Review:
    """Examine `network`. Nothing of it runs, and a replicated actor counts as one."""
    graph, found = wired_graph(network), Review()
    port_types.check(graph, found)
    idle = loops.check(graph, found)
    periods.check(graph, idle, found)
    losses.check(graph, found)
    return found
