"""`trace_state`: what each action is seen to read and write."""

import dataclasses
import functools
import itertools
import pickle
import random
import threading
from pathlib import Path

import numpy as np
import pytest
import trio
from support.parts import Collect, chain, emit

import flowrt as fr
from flowrt.engine.debugging import sharing, touches
from flowrt.trace import assembly


def observed(actor, items=(0, 1, 0, 1), **options):
    """For each action: what it only reads, and what it writes. None if that is unknown."""
    fr.run(chain(emit(items=items), actor), trace="t", trace_state=True, **options)
    run = assembly.load(Path("t"))
    found = {}
    for index, action in enumerate(run.actors[1].info.actions[:-2]):
        own = run.touched.get((1, index))
        found[action.name] = own and (set(own.reads) - set(own.writes), set(own.writes))
    return found


class Two(fr.Actor):
    """Token 0 fires `one`, and token 1 `other`. Each runs a statement."""

    x = fr.In()

    def __init__(self, setup, one, other="pass"):
        self.code = one, other
        exec(setup, globals(), {"self": self})

    @fr.action(guard=lambda self, x: x == 0)
    def one(self, x):
        exec(self.code[0], globals(), {"self": self})

    @fr.action
    def other(self, x):
        exec(self.code[1], globals(), {"self": self})

    def helper(self):
        self.n += 1

    @property
    def twice(self):
        return self.n * 2

    @functools.cached_property
    def cached(self):
        return self.n


@dataclasses.dataclass(frozen=True)
class Frozen:
    value: object


def sealed():
    array = np.zeros(3)
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("setup", "statement", "reads", "writes"),
    [
        ("self.n = 0", "self.n", "n", ""),
        ("self.n = 0", "self.n = 0", "", "n"),
        ("self.n = 0", "self.helper()", "", "n"),
        ("self.n = 0", "self.twice", "n twice", ""),
        ("", "hasattr(self, 'n')", "n", ""),
        ("", "self.n = 1; del self.n", "", "n"),
        ("self.n = 0", "object.__setattr__(self, 'n', object())", "", "n"),
        ("self.a = []", "len(self.a)", "", "a"),
        ("self.a = (1, 'x', Frozen(2.0), np.int8(1))", "self.a", "a", ""),
        ("self.a = (1, Frozen([]))", "self.a", "", "a"),
        ("self.a = sealed()", "self.a", "a", ""),
        ("self.a = len", "self.a", "a", ""),
        ("self.a = (lambda own: lambda: own)([])", "self.a()", "", "a"),
        ("self.a = []; self.b = []", "self.a", "", "a"),
        ("self.a = self.b = []", "self.a", "", "a b"),
        ("self.a = []; self.b = self.a.append", "self.b(1)", "", "a b"),
        ("self.a = np.zeros(4); self.b = self.a[:2]", "self.b", "", "a b"),
        ("self.a = {1: []}; self.b = [self.a[1]]; self.c = []", "self.b", "", "a b"),
        ("self.a = [0] * 20_000; self.b = []; self.n = 0", "self.b", "", "a b"),
        ("self.a = []; self.b = []", "self.a, self.b", "", "a b"),
    ],
)
def test_what_a_statement_touches(setup, statement, reads, writes):
    found = observed(Two(setup, statement))
    assert found["one"] == ({"code", *reads.split()}, set(writes.split()))
    assert found["other"] == ({"code"}, set())


def test_an_alias_made_later_counts_for_all_actions():
    actor = Two("self.a = []; self.b = []", "self.a.append(1)", "self.b.append(self.a)")
    assert observed(actor)["one"][1] == {"a", "b"}


@pytest.mark.parametrize("statement", ["vars(self)", "self.__dict__", "dir(self)", "self.cached"])
def test_reaching_for_the_whole_instance_touches_everything(statement):
    assert observed(Two("self.n = 0", statement)) == {"one": None, "other": ({"code"}, set())}


class Other(Two):
    pass


@pytest.mark.parametrize(
    ("setup", "statement"),
    [
        ("self.all = vars(self)", "pass"),
        ("", "self.all = [vars(self)]"),
        ("", "self.__class__ = Other"),
        ("", f"for n in range({touches.MOST_ATTRIBUTES}): setattr(self, f'n{{n}}', 0)"),
    ],
)
def test_an_actor_that_escapes_observation_is_unknown(setup, statement):
    assert observed(Two(setup, statement)) == {"one": None, "other": None}


class Gate(fr.Actor):
    __slots__ = ("is_open", "passed")
    x = fr.In()
    alarm = fr.Timer()

    def start(self):
        self.is_open, self.passed, self.opened = False, 0, 0

    @fr.action(guard=lambda self: self.is_open)
    async def let_pass(self, x):
        await trio.lowlevel.checkpoint()
        self.passed += 1

    @fr.action
    def refuse(self, x):
        self.is_open = True
        self.alarm.start(0)

    @fr.action(timer="alarm")
    def ring(self):
        pass

    def finish(self):
        self.opened += 1


@pytest.mark.parametrize("place", [lambda actor: actor, fr.Actor.in_process])
def test_guards_slots_timers_and_awaiting(place):
    assert observed(place(Gate())) == {
        "let_pass": ({"is_open"}, {"passed"}),
        "refuse": (set(), {"is_open", "alarm"}),
        "ring": (set(), {"alarm"}),  # No guard is asked once the input is over.
    }


def test_a_guard_that_refuses_is_read_by_the_action_that_fires_instead():
    class Second(Two):
        @fr.action(guard=lambda self: self.n > 0)
        def one(self, x):
            pass

    assert observed(Second("self.n = 0", ""))["other"] == ({"code", "n"}, set())


def test_the_class_is_as_it_was_during_and_after():
    class Own(Two):
        def __setattr__(self, name, value):
            super().__setattr__(name, value * 2 if name == "n" else value)

    before = dict(vars(Own))
    actor = Own("self.n = 1", "self.n += 1; self.kind = type(self)")
    assert observed(actor, capture=["own"])["one"][1] == {"n", "kind"}
    assert (actor.n, actor.kind, dict(vars(Own))) == (14, Own, before)


def test_runs_on_several_threads_share_a_class():
    def run(name):
        fr.run(chain(emit(items=range(200)), Collect()), trace=name, trace_state=True)

    threads = [threading.Thread(target=run, args=(name,)) for name in "abc"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [assembly.load(Path(name)).touched[1, 0].writes for name in "abc"] == [["items"]] * 3
    assert "__getattribute__" not in vars(Collect)


def test_nothing_is_observed_unless_asked_or_where_it_cannot_be():
    class Native(fr.Actor, native=True):
        x = fr.In[int]()

        def __init__(self):
            self.total = 0

        @fr.action
        def add(self, x: int):
            self.total += x

    actor = Two("", "assert '__getattribute__' not in vars(type(self))")
    assert not assembly.load(fr.run(chain(emit(items=[0]), actor)).trace).touched
    assert observed(Native(), native=False) == {"add": (set(), {"total"})}
    assert not touches.observers(fr.model.graph.flatten(chain(emit(items=[]), Native())), None)
    with pytest.raises(fr.InputError, match="needs one"):
        fr.run(chain(emit(items=[]), Collect()), trace=False, trace_state=True)


def test_a_value_that_holds_itself_is_walked_once():
    loop = []
    loop.append(loop)
    assert len(list(sharing.changeable(loop, None))) == 1


STATEMENTS = [
    "self.{n} += 1",
    "self.{n} = self.{m} * 2 + 1",
    "self.{a}.append(self.{n})",
    "self.{a}.append(7)",
    "self.{n} = len(self.{a})",
    "self.{a} = self.{b}",
    "self.{a} = [len(self.{b})]",
]


@pytest.mark.parametrize("seed", range(40))
def test_actions_that_are_said_to_be_independent_commute(seed):
    choose = random.Random(seed)

    def statement():
        numbers, lists = choose.choices("klmn", k=2), choose.choices("abcd", k=2)
        return choose.choice(STATEMENTS).format(**dict(zip("nmab", numbers + lists, strict=True)))

    setup = "self.k = self.l = self.m = self.n = 1; self.a, self.b, self.c, self.d = [], [], [], []"
    program = f"{setup}; self.a = self.{choose.choice('abcd')}", statement(), statement()
    (reads, writes), (other_reads, other_writes) = observed(Two(*program)).values()
    is_independent = not (writes & (other_reads | other_writes) or other_writes & reads)

    def outcome(order):
        actor = Two(*program)
        for token in order:
            (actor.other if token else actor.one)(token)
        return pickle.dumps([getattr(actor, name) for name in "klmnabcd"])

    commutes = len(set(map(outcome, itertools.permutations([0, 0, 1, 1])))) == 1
    assert commutes or not is_independent
