"""Source that sends what a function returned or yielded, as `model.function` does in Python.

The result's type is known by now, so most mistakes are refused before the run.
"""

from collections.abc import Callable, Iterator
from typing import Any

from numba.core import types

from flowrt.engine.native import layout
from flowrt.engine.native.blueprint import Blueprint
from flowrt.engine.native.hints import has_rate
from flowrt.engine.native.script import Script
from flowrt.engine.native.state import Refusal
from flowrt.model import annotations
from flowrt.model.function import FunctionActor
from flowrt.model.ports import Out

_GAVE_NONE = (
    "It gave None, which its annotation rules out. Is a return missing? "
    "To send nothing on purpose, add `| None`."
)


class Results:
    def __init__(
        self, plan: Blueprint, script: Script, put: Callable[[Out[Any], str], None]
    ) -> None:
        """`put` writes the lines that send the value of an expression."""
        self._plan, self._script, self._put = plan, script, put

    def send(self, result: str, kind: types.Type) -> None:
        assert isinstance(self._plan.actor, FunctionActor)
        hint, outputs = self._plan.actor._definition.result, list(self._plan.outputs)
        if len(outputs) == 1:
            self._send_on(outputs[0], result, kind, hint)
        elif outputs:
            for value, whole in self._unless_none(result, kind, hint):
                parts = layout.parts(whole) or ()
                if len(parts) != len(outputs):
                    given = layout.describe(whole)
                    raise Refusal(f"It must give a tuple of {len(outputs)}, not {given}.")
                hints = annotations.element_types(hint, len(outputs))
                for at, output in enumerate(outputs):
                    self._send_on(output, f"{value}[{at}]", parts[at], hints[at])
        elif kind != types.none:
            raise Refusal(f"It gives {layout.describe(kind)}, but `-> None` says no output.")

    def _send_on(self, output: Out[Any], result: str, kind: types.Type, hint: Any) -> None:
        rate, port = self._plan.steps[0].action.gives[output], self._plan.outputs[output]
        wrong_length = f"It must give a sequence of {rate} for {output._name!r}"
        for value, given in self._unless_none(result, kind, hint):
            if not has_rate(output):
                port.check(given)
                self._put(output, value)
            elif len(parts := layout.parts(given) or ()) == rate:
                for at, part in enumerate(parts):
                    port.check(part)
                    self._put(output, f"{value}[{at}]")
            elif isinstance(given, types.List | types.Array):
                port.check(given.iterator_type.yield_type)
                self._script.write(f"if len({value}) != {rate}: raise TypeError({wrong_length!r})")
                with self._script.block(f"for token in {value}"):
                    self._put(output, "token")
            else:
                raise Refusal(f"{wrong_length}, not {layout.describe(given)}.")

    def _unless_none(self, result: str, kind: types.Type, hint: Any) -> Iterator[tuple[str, Any]]:
        """Yields the result and its type, inside a test if it may be None."""
        may_skip = annotations.allows_none(hint)
        if isinstance(kind, types.Optional):
            with self._script.block(f"if {result} is not None"):
                yield f"present({result})", kind.type
            if not may_skip:
                self._script.write(f"else: raise TypeError({_GAVE_NONE!r})")
        elif kind != types.none:
            yield result, kind
        elif not may_skip:
            raise Refusal(_GAVE_NONE)
