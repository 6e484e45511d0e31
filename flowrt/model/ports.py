"""The ends of channels, as actors declare them."""

import copy
from typing import Any, Generic, Literal, Self, TypeVar

T = TypeVar("T")
T_contra = TypeVar("T_contra", contravariant=True)


class Declared:
    """Something written once in a class body, of which each instance gets its own copy."""

    _name = ""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> Self:
        if instance is None:
            return self
        own = vars(instance)[self._name] = self._copy()
        return own

    def _copy(self) -> Self:
        return copy.copy(self)


class Port(Declared):
    #: The actor or network that has this port.
    _owner: Any = None
    #: On a network, the port inside it that this one stands for.
    _inner: "Port | None" = None

    def __repr__(self) -> str:
        return f"{self._owner._part.name}.{self._name}" if self._owner is not None else "<port>"


class In(Port, Generic[T_contra]):
    """An input port.

    A `control` input may be left unconnected, and keeps no actor alive. An input that `writes`
    receives arrays that it may change.
    """

    def __init__(self, *, control: bool = False, writes: bool = False) -> None:
        self._control = control
        self._writes = writes


class Out(Port, Generic[T]):
    """An output port."""

    #: Whether it may be left unconnected, and is passed over where an actor stands for its output.
    _is_optional = False
    #: What a firing sends. "exact" is its rate; "varies" is that or nothing; "unstated" is
    #: probably its rate, and may be nothing; "free" is whatever the action puts.
    _count: Literal["exact", "varies", "unstated", "free"] = "free"

    def __init__(self) -> None:
        self._outbox: list[T] = []

    def put(self, token: T) -> None:
        """Give up `token`. It leaves when this firing ends; `put` never blocks."""
        self._outbox.append(token)

    def _copy(self) -> Self:
        own = super()._copy()
        own._outbox = []
        return own
