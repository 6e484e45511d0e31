"""An action's code as its author wrote it, before the model bound it to an instance."""

import dis
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from flowrt.model.actions import Action
from flowrt.model.actor import Actor
from flowrt.model.function import FunctionActor
from flowrt.model.origin import Origin


@dataclass(frozen=True)
class Body:
    function: Callable[..., Any]
    #: The names of the parameters that take tokens, and perhaps of one that takes `index`.
    parameters: tuple[str, ...]
    guard: Callable[..., Any] | None = None
    guard_parameters: tuple[str, ...] = ()
    #: Which port of an array the action reads, if it reads from any one.
    index: int | None = None

    @staticmethod
    def of(actor: Actor, action: Action) -> "Body":
        if isinstance(actor, FunctionActor):
            return Body(actor._definition.function, tuple(actor._definition.inputs))
        name, _, index = action.name.partition("[")
        method = getattr(type(actor), name)
        declared = method._flowrt_action
        return Body(
            method,
            declared.parameters,
            declared.guard,
            declared.guard_parameters,
            int(index[:-1]) if index else None,
        )

    @property
    def origin(self) -> Origin:
        return origin_of(self.function)

    @property
    def result_origin(self) -> Origin:
        """The line that gives the result, if there is only one."""
        wanted = "YIELD_VALUE" if inspect.isgeneratorfunction(self.function) else "RETURN_VALUE"
        places = (i.positions for i in dis.get_instructions(self.function) if i.opname == wanted)
        lines = {place.lineno for place in places if place and place.lineno}
        return Origin(self.origin.file, lines.pop()) if len(lines) == 1 else self.origin


def origin_of(function: Callable[..., Any]) -> Origin:
    code = getattr(function, "__code__", None)
    return Origin(code.co_filename, code.co_firstlineno) if code else Origin("?", 0)
