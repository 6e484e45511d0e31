"""The base class of actors."""

import re
from abc import ABCMeta
from collections.abc import Awaitable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from flowrt.model.actions import Action
from flowrt.model.methods import bind_actions
from flowrt.model.origin import mistake
from flowrt.model.part import Part, PartState, adopt
from flowrt.model.ports import Declared, Port


@dataclass(eq=False)
class ActorState(PartState):
    actions: list[Action] = field(default_factory=list)
    pure: bool = False
    native: bool = False


class _ActorType(ABCMeta):
    """Finds ports and actions once `__init__` is over, which is free to make more ports."""

    if not TYPE_CHECKING:  # Type checkers should see the signature of the user's `__init__`.

        def __call__(cls, *args, **kwargs):
            actor = super().__call__(*args, **kwargs)
            actor._assemble()
            return actor


class Actor(Part, metaclass=_ActorType):
    """An actor with state: subclass this, declare ports, and write `@fr.action` methods.

    `start`, `finish` and `close` may also be `async`.
    """

    _part: ActorState
    _is_native = False

    def __init_subclass__(cls, *, native: bool | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if native is not None:
            cls._is_native = native

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        if (args or kwargs) and cls.__init__ is object.__init__:
            raise mistake(f"{cls.__name__} takes no settings, as it has no __init__.")
        actor = super().__new__(cls)
        vars(actor)["_part"] = ActorState(_snake_case(cls.__name__), native=cls._is_native)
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

    def _assemble(self) -> None:
        cls = type(self)
        attributes = {
            name: value for base in cls.__mro__[::-1] for name, value in vars(base).items()
        }
        for name, value in attributes.items():
            if isinstance(value, Declared):
                getattr(self, name)  # Makes this instance's own copy.
            elif _is_port_array(value) and name not in vars(self):
                vars(self)[name] = [port._copy() for port in value]

        groups: dict[str, Port | tuple[Port, ...]] = {}
        for name in {**attributes, **vars(self)}:
            value = vars(self).get(name)
            if isinstance(value, Port) and value._owner is None:
                groups[name] = value
                adopt(self, name, value)
            elif _is_port_array(value):
                groups[name] = ports = tuple(vars(self)[name])
                for index, port in enumerate(ports):
                    adopt(self, f"{name}[{index}]", port)

        self._part.actions = bind_actions(self, groups, attributes)
        if not self._part.actions:
            raise mistake(f"{cls.__name__} has no action. Mark a method with @fr.action.")


def _is_port_array(value: object) -> bool:
    return (
        isinstance(value, list | tuple)
        and len(value) > 0
        and all(isinstance(item, Port) and item._owner is None for item in value)
    )


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
