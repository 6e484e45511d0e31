"""The base class of actors."""

import inspect
import itertools
import re
import types
from abc import ABCMeta
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self, get_origin

from flowrt.model.actions import Action, whole_number
from flowrt.model.methods import bind_actions, check_methods
from flowrt.model.origin import mistake
from flowrt.model.part import DeviceName, Part, PartState, adopt, device_names
from flowrt.model.ports import Declared, Out, Port
from flowrt.model.tolerance import Failure, Tolerance, exception_classes, tolerant

#: Dealing and merging a job take time in proportion to the count.
MOST_REPLICAS = 1000


@dataclass(eq=False)
class ActorState(PartState):
    actions: list[Action] = field(default_factory=list)
    pure: bool = False
    native: bool = False
    #: The Numba pipeline that compiles it, if native, where that is not the usual one.
    compiler: type | None = None
    #: Where it can run. The first is its default.
    devices: tuple[DeviceName, ...] = ("cpu",)
    #: Whether it trades tokens with the rest of the program, and so cannot be in a worker.
    faces_program: bool = False
    has_start: bool = False
    #: What the instance was made with, so that replicas can be.
    arguments: tuple[tuple[Any, ...], dict[str, Any]] = field(default_factory=lambda: ((), {}))
    replicas: int = 1
    is_ordered: bool = True
    tolerance: Tolerance | None = None
    #: The actions as written, where `actions` wraps them to retry or skip.
    strict_actions: list[Action] = field(default_factory=list)


class _ActorType(ABCMeta):
    """Finds ports and actions once `__init__` is over, which is free to make more ports."""

    if not TYPE_CHECKING:  # Type checkers should see the signature of the user's `__init__`.

        def __call__(cls, *args, **kwargs):
            actor = super().__call__(*args, **kwargs)
            actor._part.arguments = args, kwargs
            actor._assemble()
            return actor

        @property
        def __signature__(cls):
            """For `help`, which would otherwise show that of `__call__`."""
            if cls.__init__ is object.__init__:
                return inspect.Signature()
            return inspect.signature(types.MethodType(cls.__init__, cls))


class Actor(Part, metaclass=_ActorType):
    """An actor with state: subclass this, declare ports, and write `@fr.action` methods.

    `start`, `finish` and `close` may also be `async`.
    """

    _part: ActorState
    _is_native = False
    _is_pure = False
    _devices: tuple[DeviceName, ...] = ("cpu",)
    #: The port that `skipping` makes. Not typed, as a subclass may have its own use for the name.
    errors: Any

    def __init_subclass__(
        cls,
        *,
        pure: bool | None = None,
        native: bool | None = None,
        devices: Sequence[DeviceName] | None = None,
        **options: Any,
    ) -> None:
        super().__init_subclass__(**options)
        if pure is not None:
            cls._is_pure = pure
        if native is not None:
            cls._is_native = native
        if devices is not None:
            cls._devices = device_names(devices)

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        if (args or kwargs) and cls.__init__ is object.__init__:
            raise mistake(f"{cls.__name__} takes no settings, as it has no __init__.")
        actor = super().__new__(cls)
        vars(actor)["_part"] = ActorState(_snake_case(cls.__name__), native=cls._is_native)
        actor._part.pure, actor._part.devices = cls._is_pure, cls._devices
        actor._part.has_start = cls.start is not Actor.start
        return actor

    def start(self) -> Awaitable[None] | None:
        """Open what the actor needs. All actors have started before any fires."""

    def finish(self) -> Awaitable[None] | None:
        """Flush. Runs when the actor ends, but not after a failure, deadlock or interrupt."""

    def close(self) -> Awaitable[None] | None:
        """Release what the actor holds. Runs last, however the run ends."""

    def stop(self) -> None:
        """End this actor after the current firing. Call it from the actor's own methods."""
        self._part.stopping = True

    def fused_with(self, following: "Actor") -> "Actor | None":
        """Override this to offer one actor that does the work of this and then of `following`.

        It has this one's inputs and the other's outputs, in their order. It is asked for before a
        run, where this one's only output feeds nothing but the other's only input.
        """
        return None

    def replicated(self, count: int, *, ordered: bool = True) -> Self:
        """Run up to `count` firings side by side, each replica with an instance of its own.

        Args:
            count: How many replicas. For an async actor, that is the calls in flight.
            ordered: Send results in the order of their inputs, rather than as they are done.
        """
        count = whole_number(count, "A count of replicas", least=1)
        if count > MOST_REPLICAS:
            raise mistake(f"An actor has up to {MOST_REPLICAS:,} replicas, not {count:,}.")
        if reason := _why_not_replicable(self._part):
            raise mistake(f"{self._part.name} cannot be replicated: {reason}")
        self._part.replicas, self._part.is_ordered = count, ordered
        return self

    def retrying(self, *exceptions: type[Exception], times: int = 3, wait: float = 0) -> Self:
        """Try a firing again if it raises one of `exceptions`.

        Args:
            times: How often a firing is retried before it fails, or is skipped.
            wait: Seconds before the first retry. They double with each, up to a minute.
        """
        retried = exception_classes(exceptions, "retrying")
        if self._tolerance().retried:
            raise _once_only(self._part, "retrying")
        times = whole_number(times, "times", least=0)
        if not isinstance(wait, int | float) or not wait >= 0:
            raise mistake(f"wait is a number of seconds from 0 up, not {wait!r}.")
        return self._tolerate(self._tolerance(retried=retried, times=times, wait=wait))

    def skipping(self, *exceptions: type[Exception], limit: int | None = None) -> Self:
        """Go on if a firing raises one of `exceptions`, and send an `fr.Failure` to `errors`.

        Args:
            limit: How many firings may be skipped in all. The next failure ends the run.
        """
        skipped = exception_classes(exceptions, "skipping")
        if self._tolerance().skipped:
            raise _once_only(self._part, "skipping")
        limit = None if limit is None else whole_number(limit, "limit", least=0)
        return self._tolerate(self._tolerance(skipped=skipped, limit=limit))

    def _tolerance(self, **changes: Any) -> Tolerance:
        return replace(self._part.tolerance or Tolerance(), **changes)

    def _tolerate(self, tolerance: Tolerance) -> Self:
        state = self._part
        if state.native:
            raise mistake(f"{state.name} is native, and cannot retry or skip. Leave one out.")
        if tolerance.skipped and not (state.tolerance and state.tolerance.skipped):
            if hasattr(self, "errors"):
                raise mistake(f"Skipping makes a port {state.name}.errors. Rename your own.")
            self.errors = Out[Failure]()
            self.errors._is_optional = True
            adopt(self, "errors", self.errors)
        state.tolerance, state.strict_actions = tolerance, state.strict_actions or state.actions
        errors = self.errors if tolerance.skipped else None
        state.actions = [tolerant(action, tolerance, errors) for action in state.strict_actions]
        return self

    def _another(self) -> Self:
        """An instance made as this one was."""
        args, kwargs = self._part.arguments
        twin = type(self)(*args, **kwargs)
        return twin._tolerate(self._part.tolerance) if self._part.tolerance else twin

    def _assemble(self) -> None:
        cls = type(self)
        attributes = _attributes(cls)
        # Most of them are what every actor has, and so neither ports nor actions.
        written = {
            name: value
            for name, value in attributes.items()
            if name not in _COMMON or value is not _COMMON[name]
        }
        for name, value in written.items():
            if isinstance(kind := _unsubscripted(value), type) and issubclass(kind, Declared):
                raise mistake(
                    f"{cls.__name__}.{name} lacks its ():  {name} = fr.{kind.__name__}"
                    + ("()" if kind is value else "[...]()")
                )
            if isinstance(value, Declared):
                getattr(self, name)  # Makes this instance's own copy.
            elif _is_port_array(value) and name not in vars(self):
                vars(self)[name] = [port._copy() for port in value]

        groups: dict[str, Port | tuple[Port, ...]] = {}
        for name in filter(vars(self).__contains__, {**attributes, **vars(self)}):
            value = vars(self)[name]
            if isinstance(value, Port) and value._owner is None:
                groups[name] = value
                adopt(self, name, value)
            elif _is_port_array(value):
                groups[name] = ports = tuple(vars(self)[name])
                for index, port in enumerate(ports):
                    adopt(self, f"{name}[{index}]", port)
        for name, value in (written | vars(self)).items():
            if isinstance(value, dict) and _is_port_array([*itertools.islice(value.values(), 1)]):
                raise mistake(f"{cls.__name__}.{name} is a dict of ports. Keep them in a list.")

        check_methods(cls, written)
        self._part.actions = bind_actions(self, groups, written, attributes)
        if not self._part.actions:
            raise mistake(f"{cls.__name__} has no action. Mark a method with @fr.action.")


def _attributes(cls: type) -> dict[str, Any]:
    """Those of base classes first."""
    return {name: value for base in cls.__mro__[::-1] for name, value in vars(base).items()}


_COMMON = _attributes(Actor)


def _why_not_replicable(state: ActorState) -> str | None:
    action, *others = state.actions
    if state.native:
        return "it is native. Leave one of the two out."
    if others or action.guard or action.timer:
        return (
            "which action fires depends on its state, and no replica sees all tokens. Move the "
            "heavy work to an actor with one action, and no guard or timer."
        )
    if not action.takes:
        return "it has no input to share out. Let a source send it the work, such as file names."
    if controls := [port._name for port in state.inputs if port._control]:
        return f"a token on the control input {controls[0]!r} would reach only one replica."
    return None


def _once_only(state: ActorState, method: str) -> Exception:
    return mistake(f"{state.name} is {method} already. Name all the exceptions in one call.")


def _unsubscripted(value: object) -> object:
    origin = get_origin(value)
    return value if origin is None else origin


def _is_port_array(value: object) -> bool:
    return (
        isinstance(value, list | tuple)
        and len(value) > 0
        and all(isinstance(item, Port) and item._owner is None for item in value)
    )


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
