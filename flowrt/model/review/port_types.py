"""Channels whose two ends are declared with types that no token can have both of."""

import functools
import inspect
import numbers
import operator
import re
import types
import typing
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from flowrt.model import annotations
from flowrt.model.function import FunctionActor
from flowrt.model.graph import Edge, Graph, Vertex
from flowrt.model.ports import Port
from flowrt.model.review.findings import Review

_BYTES = (bytes, bytearray, memoryview)
#: From narrow to wide: each will do for those after it.
_NUMBERS: tuple[Any, ...] = ((numbers.Integral, np.bool_), numbers.Real, numbers.Complex)
_COLLECTIONS = (list, set, frozenset, Iterable, Iterator, Sequence)
#: A type that is spelled longer counts as unknown: each generic actor of a chain may double it.
_LONGEST_TYPE = 200

Meanings = dict[TypeVar, Any]


def check(graph: Graph, found: Review) -> None:
    carried: dict[Edge, Any] = {}
    for vertex in graph.upstream_first():
        meanings = _inferred(vertex, carried)
        for edge in vertex.outgoing:
            carried[edge] = _filled(_token_type(edge.output), meanings, otherwise=Any)
    for edge in graph.edges:
        sent, wanted = carried[edge], _token_type(edge.input)
        if not may_fit(sent, wanted):
            found.fault(
                f"{edge.sender.name}.{edge.output._name} sends {_spelled(sent)}, but "
                f"{edge.receiver.name}.{edge.input._name} takes {_spelled(wanted)}.",
                f"Convert between them, or mend the annotation.   ({edge.origin})",
            )


def may_fit(sent: Any, wanted: Any) -> bool:
    """False only where that is plain. What is unknown, abstract or too general passes."""
    offers = [member for member in annotations.members(sent) if not annotations.is_none(member)]
    return not offers or any(
        _member_may_fit(offer, need) for offer in offers for need in annotations.members(wanted)
    )


def _member_may_fit(sent: Any, wanted: Any) -> bool:
    have, need = _class_of(sent), _class_of(wanted)
    if have is None or need is None:
        return True
    if have is need and have in (list, tuple, set, frozenset, dict):
        parts, needs = typing.get_args(sent), typing.get_args(wanted)
        if not parts or not needs or ... in parts or ... in needs:
            return True
        return len(parts) == len(needs) and all(map(may_fit, parts, needs))
    if issubclass(have, need) or issubclass(need, have):
        return True
    width, room = _width(have), _width(need)
    if width is not None and room is not None:
        return width <= room
    if inspect.isabstract(need):  # An array is not a Sequence, and yet it serves as one.
        return width is None
    return inspect.isabstract(have) or (issubclass(have, _BYTES) and issubclass(need, _BYTES))


def _class_of(hint: Any) -> type | None:
    kind = typing.get_origin(hint) or hint
    if kind is Any or not isinstance(kind, type) or getattr(kind, "_is_protocol", False):
        return None
    return dict if hasattr(kind, "__required_keys__") else kind


def _width(kind: type) -> int | None:
    return next((at for at, family in enumerate(_NUMBERS) if issubclass(kind, family)), None)


def _token_type(port: Port) -> Any:
    """As declared, with the arguments of an actor that was made as `batch[int](...)`."""
    actor, declared = port._owner, annotations.first_argument(getattr(port, "__orig_class__", Any))
    if isinstance(actor, FunctionActor):
        return actor._definition.token_type(port._name) if declared is Any else declared
    if declared is Any or _variables(declared):
        declared = _class_ports(actor.__class__).get(port._name, declared)
    return _filled(declared, _arguments(vars(actor).get("__orig_class__")))


@functools.lru_cache(maxsize=256)
def _class_ports(kind: type) -> dict[str, Any]:
    """Token types from `x = fr.In[int]()` and `x: fr.In[int] = fr.In()`, also in generic bases."""
    found = {}
    for base in reversed(vars(kind).get("__orig_bases__", kind.__bases__)):
        for name, hint in _class_ports(typing.get_origin(base) or base).items():
            found[name] = _filled(hint, _arguments(base), otherwise=Any)
    try:
        written = inspect.get_annotations(kind, eval_str=True)
    except (NameError, AttributeError, SyntaxError, TypeError):
        written = {}
    for name, port in vars(kind).items():
        if isinstance(port, Port):
            hint = getattr(port, "__orig_class__", written.get(name))
            found[name] = annotations.first_argument(hint)
    return found


def _arguments(alias: Any) -> Meanings:
    variables = getattr(typing.get_origin(alias), "__parameters__", ())
    return dict(zip(variables, typing.get_args(alias), strict=False))


def _inferred(vertex: Vertex, carried: dict[Edge, Any]) -> Meanings:
    """What the type variables of an actor stand for, going by what it is sent."""
    found: dict[TypeVar, list[Any]] = {}
    for edge in vertex.incoming:
        wanted, sent = _token_type(edge.input), carried.get(edge, Any)
        if {typing.get_origin(wanted), typing.get_origin(sent)} <= set(_COLLECTIONS):
            wanted, sent = annotations.first_argument(wanted), annotations.first_argument(sent)
        is_known = isinstance(wanted, TypeVar) and len(str(sent)) <= _LONGEST_TYPE
        for variable in _variables(wanted):
            found.setdefault(variable, []).append(sent if is_known else Any)
    return {variable: _union(hints) for variable, hints in found.items()}


def _union(hints: list[Any]) -> Any:
    try:
        return Any if Any in hints else functools.reduce(operator.or_, hints)
    except TypeError:  # An annotation may be any object.
        return Any


def _variables(hint: Any) -> tuple[Any, ...]:
    if isinstance(hint, TypeVar):
        return (hint,)
    return getattr(hint, "__parameters__", ()) if typing.get_origin(hint) else ()


def _filled(hint: Any, meanings: Meanings, otherwise: Any = None) -> Any:
    """`hint` with `meanings` for its type variables. The rest become `otherwise`, or else stay."""
    arguments = tuple(meanings.get(each, otherwise or each) for each in _variables(hint))
    if isinstance(hint, TypeVar):
        return arguments[0]
    try:
        return hint[arguments] if arguments else hint
    except TypeError:
        return hint


def _spelled(hint: Any) -> str:
    is_plain = isinstance(hint, type) and not isinstance(hint, types.GenericAlias)
    return hint.__name__ if is_plain else re.sub(r"\b(\w+\.)+(?=\w)", "", str(hint))
