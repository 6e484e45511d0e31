"""Actions written as methods: the `action` decorator, and binding them to an instance."""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, overload

from flowrt.errors import suggestion
from flowrt.model.actions import Action, Parameter, Rates, kind_of, resolve_rates
from flowrt.model.origin import Origin, caller, mistake
from flowrt.model.ports import In, Out
from flowrt.model.timer import Timer

Method = TypeVar("Method", bound=Callable[..., Any])
#: An actor's ports by attribute name. A port array is a tuple.
PortGroups = Mapping[str, Any]

_MARK = "_flowrt_action"
_INDEX = "index"


@dataclass(frozen=True)
class _Declaration:
    parameters: tuple[str, ...]
    guard: Callable[..., object] | None
    guard_parameters: tuple[str, ...]
    take: Rates | None
    give: Rates | None
    timer: str | None
    each: str | None
    origin: Origin


@overload
def action(method: Method, /) -> Method: ...
@overload
def action(
    *,
    guard: Callable[..., object] | None = None,
    take: Rates | None = None,
    give: Rates | None = None,
    timer: str | None = None,
    each: str | None = None,
) -> Callable[[Method], Method]: ...
def action(
    method: Any = None,
    /,
    *,
    guard: Callable[..., object] | None = None,
    take: Rates | None = None,
    give: Rates | None = None,
    timer: str | None = None,
    each: str | None = None,
) -> Any:
    """Make a method of an `fr.Actor` an action. Its parameters name the ports that it reads.

    Args:
        guard: Fire only if this is true. It takes `self` and any of the action's parameters, by
            name, and must change nothing.
        take: Tokens to read from a port, which then arrive as a list. One by default.
        give: Room to wait for on an output. One on each by default.
        timer: The attribute that holds an `fr.Timer`. Fire only when that is due.
        each: The name of an array of inputs. Read from any one of its ports, rather than from all;
            a parameter `index` receives that port's position.
    """
    origin = caller()

    def declare(method: Method) -> Method:
        name = method.__name__
        if "generator" in kind_of(method):
            raise mistake(f"The action {name} cannot yield. Send with self.PORT.put(token).")
        if name in ("start", "finish", "close", "stop"):
            raise mistake(f"An action cannot be called {name}, as a method of fr.Actor is.")
        if guard and kind_of(guard) != "plain":
            raise mistake(f"The guard of {name} cannot await or yield. Make it a plain function.")
        parameters = _after_self(method)
        guard_parameters = _after_self(guard) if guard else ()
        for unknown in set(guard_parameters) - set(parameters):
            raise mistake(
                f"The guard of {name} takes {unknown!r}, which is no parameter of {name}. "
                + suggestion(unknown, parameters)
            )
        declaration = _Declaration(
            parameters, guard, guard_parameters, take, give, timer, each, origin
        )
        setattr(method, _MARK, declaration)
        return method

    return declare if method is None else declare(method)


def _after_self(function: Callable[..., Any]) -> tuple[str, ...]:
    return tuple(inspect.signature(function).parameters)[1:]


def check_methods(cls: type, written: Mapping[str, Any]) -> None:
    """Refuse those that would never run."""
    for name, method in written.items():
        if not inspect.isfunction(method) or hasattr(method, _MARK):
            continue
        subject = f"{cls.__name__}.{name}"
        if name in ("start", "finish", "close") and "generator" in kind_of(method):
            raise mistake(f"{subject} cannot yield. Send with self.PORT.put(token).")
        if any(hasattr(vars(base).get(name), _MARK) for base in cls.__mro__[1:]):
            raise mistake(
                f"{subject} overrides an action, and so needs its own @fr.action. "
                f"To remove the action:  {name} = None"
            )


def bind_actions(
    actor: object, ports: PortGroups, candidates: Mapping[str, Any], attributes: Mapping[str, Any]
) -> list[Action]:
    """The actions among `candidates`, which are some of the class's `attributes`, in order."""
    settings = {**attributes, **vars(actor)}
    return [
        bound
        for name, value in candidates.items()
        if inspect.isfunction(value) and (declaration := getattr(value, _MARK, None))
        for bound in _bind(actor, name, declaration, ports, settings)
    ]


def _bind(
    actor: object, name: str, declared: _Declaration, ports: PortGroups, settings: Mapping[str, Any]
) -> Iterator[Action]:
    subject = f"{type(actor).__name__}.{name}"
    inputs, outputs = _only(In, ports), _only(Out, ports)
    read = [p for p in declared.parameters if not (declared.each and p == _INDEX)]
    _check_names(subject, declared, read, inputs, settings)
    take = resolve_rates(declared.take, read, settings, subject=f"take of {subject}", least=1)
    give = resolve_rates(declared.give, outputs, settings, subject=f"give of {subject}", least=0)
    gives = {
        port: give.get(group, 1)
        for group, members in outputs.items()
        for port in (members if isinstance(members, tuple) else (members,))
    }

    method = getattr(actor, name)
    kind = kind_of(method)

    def refuse_result(result: object) -> None:
        if result is not None:
            raise TypeError(f"{subject} returned a value. An action sends by self.PORT.put(token).")

    def variant(label: str, sources: PortGroups, index: int | None = None) -> Action:
        body = method
        if index is not None and _INDEX in declared.parameters:
            body = functools.partial(_call_by_name, method, read, index)
        return Action(
            name=label,
            kind=kind,
            body=body,
            parameters=tuple(Parameter(sources[port], take.get(port)) for port in read),
            gives=gives,
            send=refuse_result,
            guard=_bind_guard(actor, declared, read, index),
            timer=settings[declared.timer] if declared.timer else None,
        )

    if declared.each is None:
        yield variant(name, inputs)
    else:
        for index, port in enumerate(inputs[declared.each]):
            yield variant(f"{name}[{index}]", {**inputs, declared.each: port}, index)


def _only(direction: type, ports: PortGroups) -> dict[str, Any]:
    return {
        name: group
        for name, group in ports.items()
        if isinstance(group[0] if isinstance(group, tuple) else group, direction)
    }


def _check_names(
    subject: str,
    declared: _Declaration,
    read: list[str],
    inputs: PortGroups,
    settings: Mapping[str, Any],
) -> None:
    for port in read:
        if port not in inputs:
            hint = suggestion(port, inputs) if inputs else f"Declare it:  {port} = fr.In()"
            raise mistake(
                f"{subject} reads {port!r}, which is no input port. {hint}", declared.origin
            )
    if declared.each and not (declared.each in read and isinstance(inputs[declared.each], tuple)):
        raise mistake(
            f"each={declared.each!r} must name a parameter of {subject} that is a list of inputs.",
            declared.origin,
        )
    if declared.timer and not isinstance(settings.get(declared.timer), Timer):
        raise mistake(
            f"{subject} waits for the timer {declared.timer!r}. "
            f"Make it first:  {declared.timer} = fr.Timer(...)",
            declared.origin,
        )


def _call_by_name(method: Callable[..., Any], names: list[str], index: int, *values: Any) -> Any:
    return method(index=index, **dict(zip(names, values, strict=True)))


def _bind_guard(
    actor: object, declared: _Declaration, read: list[str], index: int | None
) -> Callable[[list[Any]], object] | None:
    guard = declared.guard
    if guard is None:
        return None
    if list(declared.guard_parameters) == read:
        return lambda values: guard(actor, *values)
    positions = [read.index(name) if name in read else None for name in declared.guard_parameters]
    return lambda values: guard(actor, *[index if at is None else values[at] for at in positions])
