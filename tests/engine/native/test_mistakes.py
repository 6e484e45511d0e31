import inspect
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest
from numpy.typing import NDArray
from support import native_parts as native
from support.parts import Collect, chain, dumped, emit, through

import flowrt as fr


def helper(x):
    return x + "one"  # <- adds_text


@fr.actor(native=True)
def adds_text(x: int) -> int:
    return helper(x)


@fr.actor(native=True)
def opens(x: int) -> int:
    y = x + 1
    return Path(y)  # <- opens


@fr.actor(native=True)
def halves(x: int) -> int:
    return x / 2  # <- halves


@fr.actor(native=True)
def delegates(x: int) -> Iterator[int]:
    yield from range(x)  # <- delegates


@fr.actor(native=True)  # <- bare
def bare(x):
    return x


@fr.actor(native=True)  # <- sleeps
async def sleeps(x: int) -> int:
    return x


@fr.actor(native=True)
def scribbles(x: NDArray[np.int64]) -> int:
    x[0] = 1  # <- scribbles
    return 1


class Passing(fr.Actor, native=True):
    x, out = fr.In[int](), fr.Out[int]()

    def __init__(self):
        self.total, self.seen = 0, []


class Averages(Passing):
    @fr.action
    def add(self, x):
        self.out.put(x)
        self.total += x / 2  # <- averages


class Remembers(Passing):
    @fr.action
    def add(self, x):
        self.remember(x)

    def remember(self, x):
        self.seen.append(x)  # <- remembers


class Sends(Passing):
    @fr.action
    def add(self, x):
        self.total += 1
        self.out.put((x, x))  # <- sends


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (adds_text, r"Numba has no add\(int64, str\)"),
        (opens, "Path"),
        (halves, "sends float64, where the annotation says int64"),
        (delegates, "no `yield from`"),
        (bare, "port 'x' has no annotation"),
        (sleeps, "cannot be async"),
        (scribbles, "writes="),
        (Averages, "self.total is int64, and cannot become float64"),
        (Remembers, "self.seen is a list"),
        (Sends, r"sends \(int64, int64\)"),
    ],
)
def test_a_typing_error_points_at_the_line(make, words):
    actor = make()
    lines = inspect.getsource(inspect.getmodule(helper)).splitlines()
    (line,) = [n for n, text in enumerate(lines, 1) if text.endswith(f"<- {actor._part.name}")]
    with pytest.raises(fr.NetworkError, match=words) as caught:
        through([], actor)
    assert f"(test_mistakes.py:{line})" in str(caught.value)
    assert len(str(caught.value)) < 400


def test_the_switch_runs_what_cannot_be_compiled():
    sink = Collect()
    fr.run(chain(emit(items=[3]), halves(), sink), native=False, trace=False)
    assert sink.items == [1.5]


def test_a_setting_must_be_data():
    with pytest.raises(fr.NetworkError, match="setting by cannot be a dict"):
        through([1], native.scale(by={}))


@pytest.mark.parametrize("token", [1.5, "one", 2**63, 2**70, (1, 2), [1]])
def test_a_token_that_does_not_fit_is_not_rounded(token):
    with pytest.raises(fr.ActorError, match=r"(?s)scale failed.*expects int64.*emit.out->scale.x"):
        through([1, token], native.scale())


def test_an_initial_token_must_fit():
    add = native.add()
    net = chain(native.count_up(count=1), add.x)
    net.connect(add.out, add.y, initial=[0.5])
    with pytest.raises(fr.NetworkError, match=r"initial token does not fit add\.out->add\.y"):
        fr.run(net)


@fr.actor(native=True)
def look_up(x: int, *, table: NDArray[np.int64]) -> int:
    return 1000 // table[x // 7]


@pytest.mark.parametrize(
    ("table", "cause"), [([1] * 50, IndexError), ([1] * 50 + [0], ZeroDivisionError)]
)
def test_a_failure_names_the_actor_its_firing_and_its_input(table, cause):
    net = chain(native.count_up(count=99), look_up(table=np.array(table)), native.Digest())
    with pytest.raises(fr.ActorError, match=r"(?s)look_up failed in firing 50.*x = 350") as caught:
        fr.run(net, trace="failed.trace")
    assert isinstance(caught.value.__cause__, cause)
    assert "--no-native" in str(caught.value)
    assert sum(e["actor"] == "look_up" for e in dumped("failed.trace", "firing")) == 50


def test_none_is_a_type_that_an_attribute_must_keep():
    class Late(fr.Actor, native=True):
        x, out = fr.In[int](), fr.Out[bool]()

        def __init__(self):
            self.gain = None

        def start(self):
            self.gain = 2

        @fr.action
        def look(self, x):
            self.out.put(self.gain is None)

    with pytest.raises(fr.ActorError, match="gain has not kept its type") as caught:
        through([1], Late())
    assert "--no-native" not in str(caught.value)
