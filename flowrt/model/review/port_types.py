"""Channels whose two ends are declared with types that no token can have both of."""

import inspect
import numbers
import re
import types
import typing
from typing import Any

import numpy as np

from flowrt.model import annotations
from flowrt.model.function import FunctionActor
from flowrt.model.graph import Graph
from flowrt.model.ports import Port
from flowrt.model.review.findings import Review

_BYTES = (bytes, bytearray, memoryview)
#: From narrow to wide: each will do for those after it.
_NUMBERS: tuple[Any, ...] = ((numbers.Integral, np.bool_), numbers.Real, numbers.Complex)


def check(graph: Graph, found: Review) -> None:
    for edge in graph.edges:
        sent, wanted = _token_type(edge.output), _token_type(edge.input)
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
    declared = annotations.first_argument(getattr(port, "__orig_class__", Any))
    if declared is Any and isinstance(port._owner, FunctionActor):
        return port._owner._definition.token_type(port._name)
    return declared


def _spelled(hint: Any) -> str:
    is_plain = isinstance(hint, type) and not isinstance(hint, types.GenericAlias)
    return hint.__name__ if is_plain else re.sub(r"\b(\w+\.)+(?=\w)", "", str(hint))
