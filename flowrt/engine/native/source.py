"""The firing rule, written out as Python for one actor, with its rates and types as constants.

`visit` fires the actor until it lacks tokens or room or has used its quota, and says which. Where
there is one action and no guard, the tokens and the room are counted once, and the firings follow
in a counted loop that tests neither. That loop keeps its places in the rings in local variables.
It stores them after each firing, so that all is in order if the next raises, but never loads them.
"""

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

from numba.core import types

from flowrt.engine.native import generators, layout, loop, memory, records
from flowrt.engine.native.blueprint import LONGEST_TUPLE, STOPPING, Blueprint, Step
from flowrt.engine.native.results import Results
from flowrt.engine.native.script import Script
from flowrt.model.ports import In, Out

_SCOPE = {**vars(records), **vars(memory), **vars(loop), **vars(generators)}


class Visit(Script):
    def __init__(self, plan: Blueprint, calls: dict[str, Any], result: types.Type) -> None:
        """`calls` has each `action_N` and `guard_N`. `result` is what a function actor's gives."""
        super().__init__({**_SCOPE, **calls, "STATE": plan.state, "RESULT": result})
        self._plan, self._results = plan, Results(plan, self, self._put)
        self._ring = {port: f"input_{at}" for at, port in enumerate(plan.inputs)}
        self._port = {port: f"output_{at}" for at, port in enumerate(plan.outputs)}
        #: The outputs that the counted loop writes itself. The rest go by `put`.
        self._direct = [
            port
            for port, kind in plan.outputs.items()
            if plan.is_function and layout.fixed_size(kind.token) is not None
        ]
        with self.block("def visit(address)"):
            self._prologue()
            with self.block("while quota > 0"):
                self.write("member.obstacle = 0")
                if isinstance(result, types.Generator):
                    self._generator(plan.steps[0], result.yield_type)
                else:
                    self._choose(result)
                    self.write("return STARVED")
            self.write("return QUEUED")

    def _prologue(self) -> None:
        self.write(
            "member = at(address, MEMBER)",
            "self, quota = at(member.state, STATE), member.quota",
            "row, row_action, row_count = at(member.log, WORDS), -1, 0",
        )
        for at, (port, name) in enumerate(self._ring.items()):
            self.scope[name.upper()] = self._plan.inputs[port]
            self.write(f"{name} = at(at(member.inputs, WORDS)[{at}], RING)")
        for at, (output, name) in enumerate(self._port.items()):
            self.scope[name.upper()] = self._plan.outputs[output].token
            self.scope[f"PUTS_{name}"] = self._plan.outputs[output]
            self.write(f"{name}_address, {name}_row = member.outputs + {at} * PORT_BYTES, 0")
            self.write(f"{name} = at({name}_address, PORT)")

    def _choose(self, result: types.Type) -> None:
        steps = self._plan.steps
        if len(steps) == 1 and not steps[0].body.guard:
            self._count_tokens(steps[0], "quota")
            with self.block("if firings"):
                self._fire(steps[0], result)
            return
        for _, group in itertools.groupby(steps, lambda step: step.action.name.partition("[")[0]):
            variants = list(group)
            if len(variants) > 1:
                self._take_turns(variants)
            for at, step in enumerate(variants):
                with self.block(f"if pick == {at}" if variants[1:] else f"if {self._ready(step)}"):
                    self.write("firings = 1")
                    self._fire(step, result)

    def _take_turns(self, variants: list[Step]) -> None:
        """Pick among the variants of an action with `each`, beginning after the last one picked."""
        turn = f"at(member.turns, WORDS)[{variants[0].index}]"
        ready = (f"(variant == {at} and {self._ready(step)})" for at, step in enumerate(variants))
        self.write("pick = -1")
        with self.block(f"for tried in range({len(variants)})"):
            self.write(f"variant = ({turn} + tried) % {len(variants)}")
            with self.block(f"if {' or '.join(ready)}"):
                self.write(f"pick, {turn} = variant, variant + 1", "break")

    def _ready(self, step: Step) -> str:
        takes = step.action.takes.items()
        tests = [f"tokens_for(member, {self._ring[port]}, {count}, 1) > 0" for port, count in takes]
        if step.body.guard:
            tokens = self._look(step, step.body.guard_parameters, in_loop=False)
            tests.append(f"tries(member, {step.index}) and guard_{step.index}(self, {tokens})")
        return " and ".join(tests) or "True"

    def _fire(self, step: Step, result: types.Type) -> None:
        self.write(f"member.action = {step.index}")
        self._claim_room(step)
        with self._cursors(step), self.block("for _ in range(firings)"):
            self.write(f"result = {self._call(step)}")
            self._begin_sending()
            if self._plan.is_function:
                self._results.send("result", result)
            self._take(step)
            self._log(step.index)
            if STOPPING in self._plan.fields:
                self.write(f"if self.{STOPPING}: return STOPPED")
        self.write("quota -= firings", "continue")

    def _generator(self, step: Step, token: types.Type) -> None:
        """The first firing takes the inputs. The action after it is the one that resumes."""
        over = "" if step.action.takes else "if not member.is_generating: return STOPPED"
        with self.block("if member.is_generating"):
            self.write("member.action, firings = 1, quota")
            self._claim_room(step, resumes=True)
            with self._cursors(step), self._yields(token):
                self._log(1)
                self.write("quota, firings = quota - 1, firings - 1", "if not firings: break")
            self.write(over, "continue")
        self._count_tokens(step, "1")
        self.write("if not firings: return STARVED", "member.action = 0")
        self._claim_room(step)
        with self._cursors(step):
            self.write(f"member.generator = keep_generator(member.generator, {self._call(step)})")
            self.write("member.is_generating = 1")
            self._begin_sending()
            with self._yields(token):
                self.write("break")
            self.write(over)
            self._take(step)
            self._log(0)
        self.write("quota -= 1")

    @contextlib.contextmanager
    def _yields(self, token: types.Type) -> Iterator[None]:
        with self.block("for result in at(member.generator, RESULT)"):
            self._begin_sending()
            self._results.send("result", token)
            self.write("disown(result)")
            yield
        with self.block("else"):
            self.write("member.is_generating = 0")
            self.write("release_arguments(at(member.generator, RESULT))")

    def _count_tokens(self, step: Step, most: str) -> None:
        self.write(f"firings = {most}")
        for port, count in step.action.takes.items():
            self.write(f"firings = tokens_for(member, {self._ring[port]}, {count}, firings)")

    def _claim_room(self, step: Step, *, resumes: bool = False) -> None:
        takes, gives = step.action.takes, step.action.gives
        for port, output in self._plan.loops.items():  # As `Rule.claim_room` says.
            reused = gives[output] if resumes else takes.get(port, 0)
            self.write(f"{self._ring[port]}.reused = {reused}")
        for output, name in self._port.items():
            self.write(f"firings = room_for(member, {name}, {gives[output]}, firings)")
        self.write("if not firings: return BLOCKED")

    @contextlib.contextmanager
    def _cursors(self, step: Step) -> Iterator[None]:
        for output in self._direct:
            name, give = self._port[output], step.action.gives[output]
            self.write(
                f"{name}_ring = open_output({name}, firings * {give})",
                f"{name}_slots, {name}_mask = {name}_ring.slots, {name}_ring.mask",
                f"{name}_first = {name}_tail = {name}_ring.tail",
            )
        for port in step.action.takes:
            name = self._ring[port]
            self.write(*(f"{name}_{field} = {name}.{field}" for field in ("slots", "mask", "head")))
        yield
        for name in map(self._port.__getitem__, self._direct):
            self.write(f"spread({name}, {name}_ring, {name}_first)")

    def _call(self, step: Step) -> str:
        tokens = self._look(step, step.body.parameters, in_loop=True)
        if self._plan.is_function:
            settings = "".join(f"self.{name}, " for name in self._plan.fields)
            return f"action_{step.index}({tokens}{settings})"
        return f"action_{step.index}(self, {tokens})"

    def _slot(self, port: In[Any], offset: object, *, in_loop: bool) -> str:
        name, width = self._ring[port], layout.width(self._plan.inputs[port])
        if in_loop and port not in self._plan.loops:  # A `put` may move the slots of a loop.
            return f"{name}_slots + (({name}_head + {offset}) & {name}_mask) * {width}"
        return f"slot({name}, {name}.head + {offset})"

    def _look(self, step: Step, wanted: tuple[str, ...], *, in_loop: bool) -> str:
        """Arguments, each with a comma, that read tokens and leave them in their rings."""

        def window(port: In[Any], rate: int | None) -> str:
            def token(offset: object) -> str:
                slot = self._slot(port, offset, in_loop=in_loop)
                return f"load({slot}, {self._ring[port].upper()})"

            if rate is None:
                return token(0)
            if rate > LONGEST_TUPLE:
                return f"[{token('n')} for n in range({rate})]"
            return f"({''.join(token(n) + ', ' for n in range(rate))})"

        written = {"index": str(step.body.index)}
        for name, parameter in step.parameters.items():
            ports, rate = parameter.ports, parameter.rate
            if isinstance(ports, In):
                written[name] = window(ports, rate)
            else:
                written[name] = f"({''.join(window(port, rate) + ', ' for port in ports)})"
        return "".join(written[name] + ", " for name in wanted)

    def _begin_sending(self) -> None:
        self.write(*(f"{self._port[output]}_gave = 0" for output in self._direct))

    def _put(self, output: Out[Any], value: str) -> None:
        name = self._port[output]
        if output not in self._direct:
            self.write(f"at({name}_address, PUTS_{name}).put({value})")
            return
        width = layout.width(self._plan.outputs[output].token)
        self.write(
            f"store({name}_slots + ({name}_tail & {name}_mask) * {width}, {value}, {name.upper()})",
            f"{name}_tail, {name}_gave = {name}_tail + 1, {name}_gave + 1",
            f"{name}_ring.tail = {name}_tail",
        )

    def _take(self, step: Step) -> None:
        for port, count in step.action.takes.items():
            name = self._ring[port]
            if layout.fixed_size(self._plan.inputs[port]) is None:
                with self.block(f"for n in range({count})"):
                    self.write(f"release({self._slot(port, 'n', in_loop=True)}, {name.upper()})")
            self.write(f"{name}_head += {count}", f"{name}.head = {name}_head")

    def _log(self, action: int) -> None:
        """Count a firing in the last row if that is of its like, or else in a new one."""
        for output, name in self._port.items():
            if output not in self._direct:
                self.write(f"{name}_gave, {name}.given = {name}.given, 0")
        unlike = "".join(f" or {name}_gave != {name}_row" for name in self._port.values())
        with self.block(f"if row_action != {action}{unlike}"):
            self.write(f"row, row_action, row_count = open_row(member, {action}), {action}, 0")
            for at, name in enumerate(self._port.values()):
                self.write(f"row[GAVE + {at}] = {name}_row = {name}_gave")
        self.write("row_count += 1", "row[COUNT] = row_count")
