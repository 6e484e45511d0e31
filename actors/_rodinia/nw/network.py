"""A wavefront: each actor has a strip of the columns, and passes blocks of rows to the right."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

import flowrt as fr
from flowrt.actors._loading import kernels_of, load
from flowrt.actors._options import within
from flowrt.actors._rodinia.nw.model import (
    GREATEST_PENALTY,
    LANES,
    LARGEST_TILE,
    Alignment,
    Pair,
    border_shapes,
)
from flowrt.actors._rodinia.nw.traceback import Walker, walk
from flowrt.actors._rodinia.parts import cut

_MOST_BORDER_BYTES = 1 << 30
_LEAST_COLUMNS = 512  # In a strip, by default.
_LEAST_CELLS = 1 << 19  # In a firing: about a tenth of a millisecond.
_CAPACITY = 16
_BLOCKS = 64  # In a run, enough that the last strip waits little for its first.


class Block(NamedTuple):
    """Some rows of a pair's matrix."""

    number: int
    pair: Pair
    rows: range
    #: The columns of each strip. A short pair has none for the last strips.
    strips: Sequence[range]
    #: The `tops` and `lefts` of each strip so far.
    borders: tuple[tuple[Any, Any], ...] = ()


@fr.actor
def deal(*, pairs: Sequence[Pair], strips: int, tile: int) -> Iterator[Block]:
    for number, pair in enumerate(pairs):
        height, columns = len(pair.down), cut(len(pair.across), strips, multiple=tile)
        count = min(height * len(columns[0]) // _LEAST_CELLS, _BLOCKS // len(pairs))
        for rows in cut(height, max(1, count), multiple=tile):
            yield Block(number, pair, rows, columns)
            fr.progress("pairs", number + rows.stop / height, len(pairs))


class Strip(fr.Actor, devices=("cpu", "cuda")):
    block = fr.In[Block]()
    out = fr.Out[Block]()

    #: The last row of the block before.
    _bottom: Any

    def __init__(self, number: int, penalty: int, tile: int) -> None:
        self._number, self._penalty, self._tile = number, penalty, tile

    def start(self) -> None:
        kernels = kernels_of(__package__)
        self._filler = kernels.Filler(self._penalty, self._tile)

    @fr.action
    def fill(self, block: Block) -> None:
        _, pair, rows, strips, borders = block
        if self._number < len(strips):
            device, columns = fr.device(), strips[self._number]
            shapes = border_shapes(len(rows), len(columns), self._tile)
            tops, lefts = (device.zeros(shape, np.int32) for shape in shapes)
            if rows.start:
                tops[0] = self._bottom
            if borders:
                lefts[0] = borders[-1][1][-1]
            part = Pair(
                pair.down[rows.start : rows.stop], pair.across[columns.start : columns.stop]
            )
            self._filler.fill(part, tops, lefts)
            self._bottom, borders = tops[-1], (*borders, (tops, lefts))
        self.out.put(block._replace(borders=borders))


class TraceBack(fr.Actor):
    """Gathers a pair's borders, and with the last of them walks back. Several share the pairs."""

    block = fr.In[Block]()
    out = fr.Out[Alignment]()

    def __init__(self, share: range, penalty: int, tile: int, as_original: bool) -> None:
        self._share, self._tile = share, tile
        self._walker = Walker(penalty, tile, as_original=as_original)

    def start(self) -> None:
        load(walk)

    @fr.action(give=0)
    def gather(self, block: Block) -> None:
        number, pair, rows, strips, borders = block
        if number not in self._share:
            return
        if rows.start == 0:
            shapes = border_shapes(len(pair.down), len(pair.across), self._tile)
            self._tops, self._lefts = (np.empty(shape, np.int32) for shape in shapes)
        i = rows.start // self._tile
        for columns, (tops, lefts) in zip(strips, borders, strict=True):
            j = columns.start // self._tile
            self._tops[i : i + len(tops), columns.start : columns.stop + 1] = tops
            self._lefts[j : j + len(lefts), rows.start : rows.stop + 1] = lefts
        if rows.stop == len(pair.down):
            self.out.put(Alignment(number, pair, self._walker.path(pair, self._tops, self._lefts)))


class Collect(fr.Actor):
    out = fr.Out[list[Alignment]]()

    def __init__(self, count: int) -> None:
        self.alignments = [fr.In[Alignment]() for _ in range(count)]
        self._all: list[Alignment] = []

    @fr.action(each="alignments", give=0)
    def keep(self, alignments: Alignment) -> None:
        self._all.append(alignments)

    def finish(self) -> None:
        scores = [int(alignment.path[0, 2]) for alignment in self._all]
        many = f"{len(scores):,} pairs score {min(scores):,} to {max(scores):,}"
        fr.add_summary(many if len(scores) > 1 else f"The score is {scores[0]:,}")
        self.out.put(sorted(self._all, key=lambda alignment: alignment.number))


def aligner(
    pairs: Sequence[Pair], penalty: int, tile: int, parts: int | None, *, as_original: bool
) -> fr.Network:
    """Sends the alignments of `pairs`, in one list."""
    _check(pairs, penalty, tile)
    widest = max(len(pair.across) for pair in pairs)
    count = len(cut(widest, parts, least=_LEAST_COLUMNS, multiple=tile))
    strips = [Strip(at, penalty, tile).named(f"strip_{at}").on_lane(at) for at in range(count)]
    source = deal(pairs=pairs, strips=count, tile=tile).on_lane(0)
    walkers = min(count, len(pairs))
    net, collect = fr.Network(), Collect(walkers).on_lane(0)
    net.connect(source, *strips, capacity=_CAPACITY)
    for at, port in enumerate(collect.alignments):
        back = TraceBack(range(at, len(pairs), walkers), penalty, tile, as_original)
        net.connect(
            strips[-1], back.named(f"trace_back_{at}").on_lane(at), port, capacity=_CAPACITY
        )
    net.expose(out=collect.out)
    return net


def _check(pairs: Sequence[Pair], penalty: int, tile: int) -> None:
    within("--penalty", penalty, 0, GREATEST_PENALTY)
    if tile % LANES or not 0 < tile <= LARGEST_TILE:
        raise fr.InputError(f"--tile is a multiple of {LANES} up to {LARGEST_TILE}, not {tile}.")
    for down, across in pairs:
        if 8 * len(down) * len(across) // tile > _MOST_BORDER_BYTES:
            advice = "Align shorter ones" + (", or raise --tile." if tile < LARGEST_TILE else ".")
            raise fr.InputError(
                f"Sequences of {len(down):,} and {len(across):,} symbols would take more than "
                f"{_MOST_BORDER_BYTES:,} bytes. {advice}"
            )
