"""The two ends of the stream: its chunks, and the centres that they leave."""

import copy
import gzip
import io
import itertools
import zlib
from collections.abc import Iterator

import numpy as np

import flowrt as fr
from flowrt.actors._input import PathName, Reader, label_of
from flowrt.actors._numbers.formatting import formatted
from flowrt.actors._numbers.reading import parse_numbers, read_bytes
from flowrt.actors._rodinia.dense.panels import Floats
from flowrt.actors._rodinia.dense.reading import is_raw, raw_points, table_points
from flowrt.actors._rodinia.randomness import Lrand48
from flowrt.actors._rodinia.streamcluster.tokens import Points

_GZIP = b"\x1f\x8b\x08"


def _chunk(values: Floats, first: int, random: Lrand48) -> Points:
    return Points(values, np.ones(len(values)), first + np.arange(len(values)), random)


def generated_chunk(room: Floats, first: int, random: Lrand48) -> Points:
    random = copy.copy(random)
    random.uniform(room.size, out=room.reshape(-1))
    return _chunk(room, first, random)


class Generate(fr.Actor):
    """Draws each chunk from where the search of the one before left the generator."""

    random = fr.In[Lrand48]()
    out = fr.Out[Points]()

    def __init__(self, count: int, dimensions: int, chunk: int) -> None:
        self._count, self._dimensions, self._chunk = count, dimensions, chunk
        self._sent, self._pool = 0, fr.Pool()

    @fr.action
    def generate(self, random: Lrand48) -> None:
        count = min(self._chunk, self._count - self._sent)
        room = self._pool.empty((count, self._dimensions), np.float32)
        self.out.put(generated_chunk(room, self._sent, random))
        self._sent += count
        if self._sent == self._count:
            self.stop()


class Number(fr.Actor):
    """Numbers the points of a file's chunks, and hands the generator on with each."""

    values = fr.In[Floats]()
    random = fr.In[Lrand48]()
    out = fr.Out[Points]()

    def __init__(self) -> None:
        self._sent = 0

    @fr.action
    def number(self, values: Floats, random: Lrand48) -> None:
        self.out.put(_chunk(values, self._sent, random))
        self._sent += len(values)


class ReadRaw(Reader[Floats]):
    """Chunks of float32 rows, from a file of any length, which may be gzip."""

    def __init__(self, path: PathName, dimensions: int, chunk: int) -> None:
        super().__init__(path)
        self._dimensions, self._chunk = dimensions, chunk

    def _tokens(self, file: io.FileIO) -> Iterator[Floats]:
        stream: io.BufferedIOBase = (buffered := io.BufferedReader(file))
        if buffered.peek().startswith(_GZIP):
            stream = gzip.GzipFile(fileobj=buffered)
        pool = fr.Pool()
        for first in itertools.count(0, self._chunk):
            room = pool.empty(4 * self._dimensions * self._chunk, np.uint8).data
            try:
                data = room[: stream.readinto(room)]
            except (gzip.BadGzipFile, EOFError, zlib.error):
                raise fr.InputError(f"{self._label} is cut short or damaged gzip.") from None
            if not first and not is_raw(data):
                advice = "For text or .npy, leave out --features."
                raise fr.InputError(f"{self._label} holds no raw float32. {advice}")
            if not data:
                return
            yield raw_points(data, self._dimensions, self._label, first=first)


@fr.actor
def read_table(*, path: PathName, chunk: int) -> Iterator[Floats]:
    """Chunks of the rows of text or `.npy`, which is read whole."""
    if (data := read_bytes(path)) and is_raw(data):
        advice = "For raw float32, give --features."
        raise fr.InputError(f"{label_of(path)} is neither text nor .npy. {advice}")
    points = table_points(parse_numbers(data, path, np.float32))
    del data
    for first in range(0, len(points), chunk):
        yield points[first : first + chunk]


class Collect(fr.Actor):
    """Keeps the centres of all chunks, and sends them as one when the stream ends."""

    centres = fr.In[Points]()
    out = fr.Out[Points]()

    def __init__(self) -> None:
        self._all: list[Points] = []

    @fr.action(give=0)
    def keep(self, centres: Points) -> None:
        self._all.append(centres)

    def finish(self) -> None:
        if self._all:
            self.out.put(joined(self._all))


def joined(chunks: list[Points]) -> Points:
    *arrays, randoms = zip(*chunks, strict=True)
    values, weights, ids = map(np.concatenate, arrays)
    return Points(values, weights, ids, randoms[-1])


@fr.actor
def summarise(centres: Points) -> None:
    count, dimensions = centres.values.shape
    points = centres.weights.sum()
    fr.add_summary(f"Centres found for {points:,.0f} x {dimensions:,} points: {count:,}")


def centres_text(centres: Points) -> Iterator[bytes]:
    template = "%d\n%f\n" + "%f " * centres.values.shape[1] + "\n\n"
    return formatted(template, centres.ids, centres.weights, centres.values)


def centres_array(centres: Points) -> np.ndarray:
    return np.column_stack([centres.ids, centres.weights, centres.values])
