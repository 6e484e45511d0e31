"""The firing rule, written out as Python for one actor, with its rates and types as constants.

`visit` fires the actor until it lacks tokens or room or has used its quota, and says which. Where
there is one action and no guard, the tokens and the room are counted once, and the firings follow
in a counted loop that tests neither.
"""

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

from numba.core import types

from flowrt.engine.native import generators, layout, loop, memory, records
from flowrt.engine.native.blueprint import STOPPING, Blueprint, Step
from flowrt.engine.native.state import Refusal
from flowrt.model import annotations
from flowrt.model.function import FunctionActor
from flowrt.model.ports import In, Out

#: Up to this many tokens are passed as a tuple, which costs no allocation. More come as a list.
LONGEST_TUPLE = 16

_SCOPE = {**vars(records), **vars(memory), **vars(loop), **vars(generators)}


def argument_types(plan: Blueprint, step: Step) -> dict[str, types.Type]:
    """The type of each parameter that an action's tokens fill."""

    def window(port: In[Any], rate: int | None) -> types.Type:
        kind = plan.inputs[port]
        if rate is None:
            return kind
        return types.UniTuple(kind, rate) if rate <= LONGEST_TUPLE else types.List(kind)

    kinds: dict[str, types.Type] = {} if step.body.index is None else {"index": types.int64}
    names = [name for name in step.body.parameters if name not in kinds]
    for name, parameter in zip(names, step.action.parameters, strict=True):
        if isinstance(parameter.ports, In):
            kinds[name] = window(parameter.ports, parameter.rate)
        else:
            parts = [window(port, parameter.rate) for port in parameter.ports]
            kinds[name] = types.BaseTuple.from_types(parts)
    return kinds


class Source:
    def __init__(self, plan: Blueprint, calls: dict[str, Any], result: types.Type) -> None:
        """`calls` has each `action_N` and `guard_N`. `result` is a function actor's type of one."""
        self._plan, self._result = plan, result
        self._lines: list[str] = []
        self._depth = 0
        self._scope = {**_SCOPE, **calls, "STATE": plan.state, "RESULT": result}
        self._ring = {port: f"input_{at}" for at, port in enumerate(plan.inputs)}
        self._port = {port: f"output_{at}" for at, port in enumerate(plan.outputs)}

    def function(self) -> Any:
        with self._block("def visit(address)"):
            self._prologue()
            with self._block("while quota > 0"):
                self._write("member.obstacle = 0")
                if isinstance(self._result, types.Generator):
                    self._generator(self._plan.steps[0])
                else:
                    self._choose()
                    self._write("return STARVED")
            self._write("return QUEUED")
        exec(compile("\n".join(self._lines), "<visit>", "exec"), self._scope)
        return self._scope["visit"]

    def _prologue(self) -> None:
        self._write("member = at(address, MEMBER)")
        self._write("self, quota = at(member.state, STATE), member.quota")
        for at, (port, name) in enumerate(self._ring.items()):
            self._scope[name.upper()] = self._plan.inputs[port]
            self._write(f"{name} = at(at(member.inputs, WORDS)[{at}], RING)")
        for at, (output, name) in enumerate(self._port.items()):
            self._scope[name.upper()] = self._plan.outputs[output]
            self._write(f"{name} = member.outputs + {at} * PORT_BYTES")

    def _choose(self) -> None:
        steps = self._plan.steps
        if len(steps) == 1 and not steps[0].body.guard:
            self._count_tokens(steps[0], "quota")
            with self._block("if firings"):
                self._fire(steps[0])
            return
        for _, group in itertools.groupby(steps, lambda step: step.action.name.partition("[")[0]):
            variants = list(group)
            if len(variants) > 1:
                self._take_turns(variants)
            for at, step in enumerate(variants):
                with self._block(f"if pick == {at}" if variants[1:] else f"if {self._ready(step)}"):
                    self._write("firings = 1")
                    self._fire(step)

    def _take_turns(self, variants: list[Step]) -> None:
        """Pick among the variants of an action with `each`, beginning after the last one picked."""
        turn = f"at(member.turns, WORDS)[{variants[0].index}]"
        ready = (f"(variant == {at} and {self._ready(step)})" for at, step in enumerate(variants))
        self._write("pick = -1")
        with self._block(f"for tried in range({len(variants)})"):
            self._write(f"variant = ({turn} + tried) % {len(variants)}")
            with self._block(f"if {' or '.join(ready)}"):
                self._write(f"pick, {turn} = variant, variant + 1")
                self._write("break")

    def _ready(self, step: Step) -> str:
        takes = step.action.takes.items()
        tests = [f"tokens_for(member, {self._ring[port]}, {count}, 1) > 0" for port, count in takes]
        if step.body.guard:
            tokens = self._look(step, step.body.guard_parameters)
            tests.append(f"tries(member, {step.index}) and guard_{step.index}(self, {tokens})")
        return " and ".join(tests) or "True"

    def _fire(self, step: Step) -> None:
        self._write(f"member.action = {step.index}")
        self._claim_room(step)
        with self._block("for _ in range(firings)"):
            self._write(f"result = {self._call(step)}")
            if self._plan.is_function:
                self._send_result(self._result)
            self._commit(step, step.index)
            if STOPPING in self._plan.fields:
                self._write(f"if self.{STOPPING}: return STOPPED")
        self._write("quota -= firings")
        self._write("continue")

    def _generator(self, step: Step) -> None:
        """The first firing takes the inputs. The action after it is the one that resumes."""
        with self._block("if member.is_generating"):
            self._write("member.action, firings = 1, quota")
            self._claim_room(step, resumes=True)
            with self._block("for result in at(member.generator, RESULT)"):
                self._send_yielded()
                self._write(f"note_firing(member, 1, {len(self._port)})")
                self._write("quota, firings = quota - 1, firings - 1")
                self._write("if not firings: break")
            self._end_generator(step)
            self._write("continue")
        self._count_tokens(step, "1")
        self._write("if not firings: return STARVED")
        self._write("member.action = 0")
        self._claim_room(step)
        self._write(f"member.generator = keep_generator(member.generator, {self._call(step)})")
        self._write("member.is_generating = 1")
        with self._block("for result in at(member.generator, RESULT)"):
            self._send_yielded()
            self._write("break")
        self._end_generator(step)
        self._commit(step, 0)
        self._write("quota -= 1")

    def _send_yielded(self) -> None:
        assert isinstance(self._result, types.Generator)
        self._send_result(self._result.yield_type)
        self._write("disown(result)")

    def _end_generator(self, step: Step) -> None:
        with self._block("else"):
            self._write("member.is_generating = 0")
            self._write("release_arguments(at(member.generator, RESULT))")
            if not step.action.takes:
                self._write("return STOPPED")

    def _count_tokens(self, step: Step, most: str) -> None:
        self._write(f"firings = {most}")
        for port, count in step.action.takes.items():
            ring = self._ring[port]
            self._write(f"firings = tokens_for(member, {ring}, {count}, firings)")

    def _claim_room(self, step: Step, *, resumes: bool = False) -> None:
        takes, gives = step.action.takes, step.action.gives
        for port, output in self._plan.loops.items():  # As `Rule.claim_room` says.
            reused = gives[output] if resumes else takes.get(port, 0)
            self._write(f"{self._ring[port]}.reused = {reused}")
        for output, name in self._port.items():
            self._write(f"firings = room_for(member, at({name}, PORT), {gives[output]}, firings)")
        if resumes and self._plan.loops:
            self._write("firings = min(firings, 1)")
        self._write("if not firings: return BLOCKED")

    def _call(self, step: Step) -> str:
        tokens = self._look(step, step.body.parameters)
        if self._plan.is_function:
            settings = "".join(f"self.{name}, " for name in self._plan.fields)
            return f"action_{step.index}({tokens}{settings})"
        return f"action_{step.index}(self, {tokens})"

    def _look(self, step: Step, wanted: tuple[str, ...]) -> str:
        """Arguments, each with a comma, that read tokens and leave them in their rings."""

        def window(port: In[Any], rate: int | None) -> str:
            ring = self._ring[port]
            token = f"load(slot({ring}, {ring}.head + {{}}), {ring.upper()})".format
            if rate is None:
                return token(0)
            if rate > LONGEST_TUPLE:
                return f"[{token('n')} for n in range({rate})]"
            return f"({''.join(token(n) + ', ' for n in range(rate))})"

        written = {} if step.body.index is None else {"index": str(step.body.index)}
        names = [name for name in step.body.parameters if name not in written]
        for name, parameter in zip(names, step.action.parameters, strict=True):
            ports, rate = parameter.ports, parameter.rate
            if isinstance(ports, In):
                written[name] = window(ports, rate)
            else:
                written[name] = f"({''.join(window(port, rate) + ', ' for port in ports)})"
        return "".join(written[name] + ", " for name in wanted)

    def _commit(self, step: Step, action: int) -> None:
        for port, count in step.action.takes.items():
            ring = self._ring[port]
            if layout.fixed_size(self._plan.inputs[port]) is None:
                with self._block(f"for n in range({count})"):
                    self._write(f"release(slot({ring}, {ring}.head + n), {ring.upper()})")
            self._write(f"{ring}.head += {count}")
        self._write(f"note_firing(member, {action}, {len(self._port)})")

    def _send_result(self, kind: types.Type) -> None:
        assert isinstance(self._plan.actor, FunctionActor)
        hint, outputs = self._plan.actor._definition.result, list(self._port)
        if len(outputs) == 1:
            self._send("result", kind, outputs[0], hint)
        elif not outputs:
            if kind != types.none:
                raise Refusal(f"It gives {layout.describe(kind)}, but `-> None` says no output.")
        else:
            for value, whole in self._unless_none("result", kind, hint):
                if not isinstance(whole, types.BaseTuple) or len(whole) != len(outputs):
                    raise Refusal(
                        f"It must give a tuple of {len(outputs)}, not {layout.describe(whole)}."
                    )
                parts = annotations.element_types(hint, len(outputs))
                for at, output in enumerate(outputs):
                    self._send(f"{value}[{at}]", whole[at], output, parts[at])

    def _send(self, result: str, kind: types.Type, output: Out[Any], hint: Any) -> None:
        assert isinstance(self._plan.actor, FunctionActor)
        rates, name = self._plan.actor._definition.options.give, self._port[output]
        has_rate = output._name in rates if hasattr(rates, "keys") else rates is not None  # type: ignore[operator]
        rate, put = self._plan.steps[0].action.gives[output], f"at({name}, {name.upper()}).put"
        wrong_length = f"It must give a sequence of {rate} for {output._name!r}"
        for value, given in self._unless_none(result, kind, hint):
            if not has_rate:
                tokens = [given]
                self._write(f"{put}({value})")
            elif isinstance(given, types.BaseTuple) and len(given) == rate:
                tokens = list(given)
                for at in range(rate):
                    self._write(f"{put}({value}[{at}])")
            elif isinstance(given, types.List | types.Array):
                tokens = [given.iterator_type.yield_type]
                self._write(f"if len({value}) != {rate}: raise TypeError({wrong_length + '.'!r})")
                self._write(f"for token in {value}: {put}(token)")
            else:
                raise Refusal(f"{wrong_length}, not {layout.describe(given)}.")
            for token in tokens:
                self._plan.outputs[output].check(token)

    def _unless_none(self, result: str, kind: types.Type, hint: Any) -> Iterator[tuple[str, Any]]:
        """Yields `result` and its type in a block that runs if it is not None, if it can be."""
        complaint = (
            "It gave None, which its annotation rules out. Is a return missing? "
            "To send nothing on purpose, add `| None`."
        )
        may_skip = annotations.allows_none(hint)
        if isinstance(kind, types.Optional):
            with self._block(f"if {result} is not None"):
                yield f"present({result})", kind.type
            if not may_skip:
                self._write(f"else: raise TypeError({complaint!r})")
        elif kind != types.none:
            yield result, kind
        elif not may_skip:
            raise Refusal(complaint)

    def _write(self, line: str) -> None:
        self._lines.append("    " * self._depth + line)

    @contextlib.contextmanager
    def _block(self, opening: str) -> Iterator[None]:
        self._write(opening + ":")
        self._depth += 1
        yield
        self._depth -= 1
