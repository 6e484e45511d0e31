"""Networks, as their authors wire them."""

import inspect
import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, TypeVar, Unpack, get_args, overload

from flowrt.model.actions import whole_number
from flowrt.model.function import ActorFunction
from flowrt.model.origin import Origin, caller, mistake
from flowrt.model.part import Part, PartState, adopt, missing, unknown_port
from flowrt.model.ports import In, Out, Port

P = TypeVar("P", bound=Port)
T = TypeVar("T")
Drop = Literal["oldest", "newest"]


class _Options(TypedDict, total=False):
    capacity: int | None
    initial: Iterable[Any]
    drop: Drop | None


@dataclass(frozen=True, slots=True)
class Connection:
    sender: Out[Any]
    receiver: In[Any]
    capacity: int | None
    initial: tuple[Any, ...]
    drop: Drop | None
    origin: Origin


class Network(Part):
    """Actors joined by channels. One that exposes ports can be wired like an actor."""

    def __init__(self) -> None:
        self._part = PartState("network")
        #: Each part with the line that brought it in, by identity: actors may define `==`.
        self._members: dict[int, tuple[Part, Origin]] = {}
        self._connections: list[Connection] = []
        self._discarded: list[Out[Any]] = []
        self._on_stop: Callable[[], None] | None = None

    # Two ports on their own match only the first case, so a type checker compares their tokens.
    @overload
    def connect(self, a: Out[T], b: In[T], /, **options: Unpack[_Options]) -> None: ...
    @overload
    def connect(self, a: Part, b: Part | Port, /, **options: Unpack[_Options]) -> None: ...
    @overload
    def connect(self, a: Port, b: Part, /, **options: Unpack[_Options]) -> None: ...
    @overload
    def connect(
        self,
        a: Part | Port,
        b: Part | Port,
        c: Part | Port,
        /,
        *rest: Part | Port,
        **options: Unpack[_Options],
    ) -> None: ...
    def connect(
        self,
        *chain: Part | Port,
        capacity: int | None = None,
        initial: Iterable[Any] = (),
        drop: Drop | None = None,
    ) -> None:
        """Join each of `chain` to the next by a channel.

        An actor stands for its only input or output; where it has several, name the port.

        Args:
            chain: Actors, networks and ports, from upstream to downstream.
            capacity: Exactly how many tokens each channel holds. By default about 1,024 tokens or
                32 MB, and more where that avoids a deadlock.
            initial: The tokens that each channel holds at the start.
            drop: Never make the sender wait: when a channel is full, lose this token of it.
        """
        if len(chain) < 2:
            raise mistake("connect needs at least a sender and a receiver:  net.connect(a, b)")
        if capacity is not None:
            capacity = whole_number(capacity, "A capacity", least=1)
        if not isinstance(initial, Iterable) or isinstance(initial, str | bytes | Mapping):
            raise mistake("initial is a list of tokens, even of one:  initial=[token]")
        if drop not in (None, *get_args(Drop)):
            raise mistake(f'A channel can drop its "oldest" or its "newest" token, not {drop!r}.')
        if isinstance(chain[0], In) or isinstance(chain[-1], Out):
            raise mistake(
                f"Tokens cannot flow from {chain[0]!r} to {chain[-1]!r}: "
                "connect goes from an output to an input."
            )
        tokens, origin = tuple(initial), caller()
        connections = [
            Connection(_output(upstream), _input(downstream), capacity, tokens, drop, origin)
            for upstream, downstream in itertools.pairwise(chain)
        ]
        self.add(*map(_part_of, chain))
        self._connections += connections

    def add(self, *parts: Part) -> None:
        """Include actors that have no channel. Wiring an actor includes it too."""
        for part in map(_part_of, parts):
            if part is self:
                raise mistake("A network cannot be wired into itself. Connect the actors in it.")
            if id(part) not in self._members:
                self._members[id(part)] = part, caller()

    def discard(self, *outputs: Part | Out[Any]) -> None:
        """Leave outputs unconnected on purpose. Their tokens are dropped."""
        for output in outputs:
            if isinstance(output, In):
                raise mistake(f"{output!r} is an input. Only an output can be discarded.")
            self._discarded.append(_output(output))
            self.add(_part_of(output))

    def expose(self, **ports: Port) -> None:
        """Give this network ports of its own, each standing for a port inside it."""
        for name, inner in ports.items():
            if not isinstance(inner, In | Out):
                raise mistake(f"expose takes ports, such as {name}=actor.out, not {inner!r}.")
            if hasattr(self, name):
                raise mistake(f"This network already has something called {name!r}.")
            self.add(_part_of(inner))
            outer = vars(self)[name] = inner._copy()
            outer._inner = inner
            adopt(self, name, outer)

    def stop(self) -> None:
        """End all sources of the run, and let the rest finish. Any thread may call this."""
        self._part.stopping = True
        if on_stop := self._on_stop:
            on_stop()

    def _repr_svg_(self) -> str | None:
        from flowrt.diagram import svg
        from flowrt.model.drawing import describe  # Late, as it imports this module.

        return svg(describe(self))

    def __getattr__(self, name: str) -> Any:
        if name in ("replicated", "retrying", "skipping"):
            raise mistake(f"Call .{name}() on the actors in a network, not on the network.")
        if name == "run":
            raise missing("A network does not run itself:  fr.run(net)")
        raise unknown_port(self, name)

    def __repr__(self) -> str:
        return f"<network {self._part.name}>"


def _part_of(item: object) -> Part:
    if isinstance(item, Part):
        return item
    if isinstance(item, Port):
        if item._owner is None:
            raise mistake("This port belongs to a class. Take it from an instance:  Actor().port")
        owner: Part = item._owner
        return owner
    name = getattr(item, "__name__", None)
    if isinstance(item, ActorFunction) or (inspect.isclass(item) and issubclass(item, Part)):
        raise mistake(f"Call {name} to make an actor of it:  {name}()")
    if inspect.isfunction(item) and name == "<lambda>":
        raise mistake("A lambda is no actor. Wrap it:  flowrt.actors.map(lambda ...)")
    if inspect.isfunction(item) and str(item.__module__).startswith("flowrt."):
        raise mistake(f"Call {name} to make an actor of it:  {name}(...)")
    if inspect.isbuiltin(item):
        raise mistake(f"{name} is no actor. Call it from a function that has @fr.actor on it.")
    if inspect.isfunction(item):
        raise mistake(f"{name} is a plain function. Put @fr.actor on it, and pass {name}().")
    hint = " To send its items:  flowrt.actors.iterate(items)" * isinstance(item, Iterable)
    raise mistake(f"Only actors and ports can be wired, not a {type(item).__name__}.{hint}")


def _output(item: Part | Port) -> Out[Any]:
    part = _part_of(item)
    if isinstance(item, Out):
        return item
    return _only(part, [port for port in part._part.outputs if not port._is_optional], "output")


def _input(item: Part | Port) -> In[Any]:
    part = _part_of(item)
    if isinstance(item, In):
        return item
    inputs = part._part.inputs
    return _only(part, [port for port in inputs if not port._control] or inputs, "input")


def _only(part: Part, ports: list[P], direction: str) -> P:
    if len(ports) == 1:
        return ports[0]
    name = part._part.name
    if not ports:
        raise mistake(f"{name} has no {direction} to connect.")
    raise mistake(f"{name} has several {direction}s. Name one:  {', '.join(map(repr, ports))}")
