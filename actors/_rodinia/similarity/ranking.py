"""The reduce half: sorted runs of keys become one stream of pairs."""

from collections.abc import Iterator

import numpy as np

import flowrt as fr
from flowrt.actors._loading import load
from flowrt.actors._rodinia.similarity._merging import merge_two, unpack
from flowrt.actors._rodinia.similarity.keys import PAIR, Keys, Pairs

_PIECE = 1 << 16  # Keys merged at a time: they stay in the cache until they are written.


def pieces(runs: list[Keys], top: int) -> Iterator[list[Keys]]:
    """The runs' slices for one range of keys after another, until they hold `top` keys."""
    step = max(1, _PIECE // len(runs))
    # Between so many of the marks there are about `_PIECE` keys, however the runs interleave.
    marks = np.sort(np.concatenate([run[step::step] for run in runs]))[len(runs) - 1 :: len(runs)]
    ends = [[0, *np.searchsorted(run, marks).tolist(), len(run)] for run in runs]
    for at in range(len(marks) + 1):
        piece = [run[end[at] : end[at + 1]] for run, end in zip(runs, ends, strict=True)]
        if (count := sum(map(len, piece))) >= top:
            last = np.partition(np.concatenate(piece), top - 1)[top - 1]
            yield [run[run <= last] for run in piece]
            return
        yield piece
        top -= count


class Shuffle(fr.Actor):
    """Takes a sorted run from each band, and sends them on by ranges of score, the best first."""

    out = fr.Out[list[Keys]]()

    def __init__(self, bands: int, top: int) -> None:
        self.runs = [fr.In[Keys]() for _ in range(bands)]
        self._top = top

    def start(self) -> None:
        load(unpack)

    @fr.action
    def shuffle(self, runs: list[Keys]) -> None:
        first, second, score = pairs_in([np.array([min(run[0] for run in runs)])])[0]
        fr.add_summary(f"Documents {first} and {second} are the most alike, at {score:.6f}")
        for piece in pieces(runs, self._top):
            self.out.put(piece)


def merged(runs: list[Keys]) -> Keys:
    if len(runs) == 1:
        return runs[0]
    left, right = merged(runs[::2]), merged(runs[1::2])
    keys = np.empty(len(left) + len(right), np.int64)
    merge_two(left, right, keys)
    return keys


def pairs_in(piece: list[Keys]) -> Pairs:
    keys = merged(piece)
    pairs = np.empty(len(keys), PAIR)
    unpack(keys, pairs)
    return pairs


class Merge(fr.Actor, pure=True):
    """Joins the slices of one range into its pairs, in order."""

    piece = fr.In[list[Keys]]()
    out = fr.Out[Pairs]()

    def start(self) -> None:
        load(merge_two, unpack)

    @fr.action
    def merge(self, piece: list[Keys]) -> None:
        self.out.put(pairs_in(piece))
