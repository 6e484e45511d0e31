"""What a function's return annotation says about the tokens that it sends."""

import inspect
import types
import typing
from collections.abc import Callable
from typing import Any


def result_type(function: Callable[..., Any], *, is_generator: bool) -> Any:
    """The type returned or yielded: `Any` where it is not stated, or cannot be looked up."""
    annotation = inspect.signature(function).return_annotation
    if annotation is inspect.Signature.empty:
        return Any
    # Only the result is resolved, so that a parameter's type may be missing at run time.
    holder = types.SimpleNamespace(__annotations__={"return": annotation})
    scope = getattr(inspect.unwrap(function), "__globals__", {})
    try:
        result = typing.get_type_hints(holder, scope)["return"]
    except (NameError, AttributeError, SyntaxError, TypeError):
        return Any
    if is_generator and result is not types.NoneType:
        return next(iter(typing.get_args(result)), Any)
    return result


def is_none(hint: Any) -> bool:
    return hint is None or hint is types.NoneType


def allows_none(hint: Any) -> bool:
    if typing.get_origin(hint) in (typing.Union, types.UnionType):
        return any(allows_none(member) for member in typing.get_args(hint))
    if typing.get_origin(hint) is typing.Literal:
        return None in typing.get_args(hint)
    if hasattr(hint, "__value__"):  # A `type` statement.
        return allows_none(hint.__value__)
    return is_none(hint) or hint in (Any, object) or isinstance(hint, typing.TypeVar)


def element_types(hint: Any, count: int) -> tuple[Any, ...]:
    """The types of the `count` parts of a tuple."""
    arguments = typing.get_args(hint)
    if typing.get_origin(hint) is tuple and len(arguments) == count and ... not in arguments:
        return arguments
    return (Any,) * count
