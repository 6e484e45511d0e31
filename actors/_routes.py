"""Sending tokens one way or another, and bringing them together again."""

import operator
from typing import Generic, SupportsIndex

import numpy as np

import flowrt as fr
from flowrt.actors._settings import whole
from flowrt.actors._tokens import T


class merge(fr.Actor, Generic[T]):
    """Passes on what comes to any of its `count` `inputs`. Those that have tokens take turns.

    >>> feed(merge(2), inputs=[[1, 3, 4], [2]])
    {'out': [1, 2, 3, 4]}
    """

    out: fr.Out[T] = fr.Out()

    def __init__(self, count: int = 2) -> None:
        self.inputs = [fr.In[T]() for _ in range(whole("The count of inputs", count))]

    @fr.action(each="inputs")
    def pass_on(self, inputs: T) -> None:
        self.out.put(inputs)


class switch(fr.Actor, Generic[T]):
    """Sends each `item` to the one of its `count` `outputs` that the next `choice` names.

    A choice is a position from 0; False and True are 0 and 1.

    >>> feed(switch(2), item=["a", "b", "c"], choice=[0, 1, 0])
    {'outputs': [['a', 'c'], ['b']]}
    """

    item: fr.In[T] = fr.In()
    choice = fr.In[int]()

    def __init__(self, count: int = 2) -> None:
        self.outputs = [fr.Out[T]() for _ in range(whole("The count of outputs", count))]

    @fr.action(give=0)  # An output that is full must not hold up an item for another.
    def route(self, item: T, choice: int) -> None:
        self.outputs[_position(choice, len(self.outputs))].put(item)


class select(fr.Actor, Generic[T]):
    """Passes on a token from the one of its `count` `inputs` that the next `choice` names.

    Given the choices of a `switch`, it restores the order from before it.

    >>> feed(select(2), inputs=[["a", "c"], ["b"]], choice=[0, 1, 0])
    {'out': ['a', 'b', 'c']}
    """

    choice = fr.In[int]()
    out: fr.Out[T] = fr.Out()

    def __init__(self, count: int = 2) -> None:
        self.inputs = [fr.In[T]() for _ in range(whole("The count of inputs", count))]

    @fr.action(
        each="inputs",
        guard=lambda self, choice, index: _position(choice, len(self.inputs)) == index,
    )
    def pass_on(self, inputs: T, choice: int, index: int) -> None:
        self.out.put(inputs)


def _position(choice: object, count: int) -> int:
    if isinstance(choice, np.bool_):
        choice = bool(choice)
    if not isinstance(choice, SupportsIndex) or not 0 <= operator.index(choice) < count:
        raise ValueError(f"A choice is a whole number from 0 to {count - 1}, not {choice!r}.")
    return operator.index(choice)
