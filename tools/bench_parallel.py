"""Work that can use two cores: flowrt, traced, beside its peers. Needs the `bench` extra.

Each figure runs from building the pipeline to its end: starting threads and processes, finding the
placement and closing the trace are all included.
"""

import functools
import hashlib
import io
import multiprocessing
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from _contest import Contest, hold, seconds_for
from PIL import Image

import flowrt as fr
from flowrt import actors

BLOCK = bytes(300_000)
HASHES, SUMS, IMAGES, EPOCHS = 5_000, 1_500, 100, 8
SIDE = 224


def digest(x: int) -> int:
    """About 200 µs with the GIL released."""
    hashlib.sha256(BLOCK).digest()
    return x


def add_squares(x: int) -> int:
    """About 2 ms of plain Python."""
    total = 0
    for number in range(30_000):
        total += number * number
    return x


def count_through(items: Iterable, *stages: fr.Actor, lanes: int | None = None) -> int:
    seen = 0

    @fr.actor
    def count(x: object) -> None:
        nonlocal seen
        seen += 1

    net = fr.Network()
    net.connect(actors.iterate(items), *stages, count())
    fr.run(net, lanes=lanes)
    return seen


def microseconds_each(work: Callable[[], int], count: int) -> Callable[[], float]:
    return lambda: seconds_for(work, count) / count * 1e6


def two_stages(lanes: int | None) -> int:
    return count_through(range(HASHES), fr.actor(digest)(), fr.actor(digest)(), lanes=lanes)


def on_one_lane() -> int:
    return count_through(range(SUMS), fr.actor(add_squares)(), lanes=1)


def on_two_processes() -> int:
    return count_through(range(SUMS), fr.actor(add_squares, pure=True)().replicated(2).in_process())


def with_pool() -> int:
    with multiprocessing.get_context("fork").Pool(2) as pool:
        return sum(1 for _ in pool.imap(add_squares, range(SUMS)))


def in_two_halves() -> int:
    """Two processes that exchange nothing: the most that this machine's cores can give."""
    with multiprocessing.get_context("fork").Pool(2) as pool:
        return len(pool.map(add_squares, range(SUMS), chunksize=SUMS // 2))


def make_images() -> None:
    """Smooth shapes with some grain, of the size and weight of a photograph for training."""
    chance = np.random.default_rng(0)
    for number in range(IMAGES):
        shapes = Image.fromarray(chance.integers(0, 256, (24, 32, 3), np.uint8))
        grainy = np.asarray(shapes.resize((640, 480), Image.BICUBIC)) + chance.normal(
            0, 6, (480, 640, 3)
        )
        Image.fromarray(grainy.clip(0, 255).astype(np.uint8)).save(f"{number}.jpg", quality=90)


def paths() -> list[Path]:
    return [Path(f"{number}.jpg") for number in range(IMAGES)] * EPOCHS


def normalise(pixels: np.ndarray) -> np.ndarray:
    return (pixels.astype(np.float32) - 115) * np.float32(1 / 58)


def load(path: Path) -> np.ndarray:
    with Image.open(io.BytesIO(path.read_bytes())) as image:
        return normalise(np.asarray(image.resize((SIDE, SIDE), Image.BILINEAR)))


def images_with_flowrt() -> int:
    return count_through(paths(), fr.actor(load, pure=True)().replicated(2))


def images_with_own_reader() -> int:
    """`read_image` lets JPEG skip detail that the resize would lose, so pixels differ a little."""
    read = actors.read_image(size=(SIDE, SIDE)).replicated(2)
    return count_through(paths(), read, actors.map(normalise))


def images_with_threads(threads: int) -> int:
    with ThreadPoolExecutor(threads) as pool:
        return sum(1 for _ in pool.map(load, paths()))


def images_with_spdl(*, own_decoder: bool) -> Callable[[], float]:
    def measure() -> float:
        import spdl.io
        from spdl.pipeline import PipelineBuilder

        scale = spdl.io.get_video_filter_desc(
            scale_width=SIDE, scale_height=SIDE, scale_algo="bilinear", scale_mode=None
        )

        def load_with_ffmpeg(path: Path) -> np.ndarray:
            return normalise(spdl.io.to_numpy(spdl.io.load_image(str(path), filter_desc=scale)))

        def work() -> int:
            stage = load_with_ffmpeg if own_decoder else load
            builder = PipelineBuilder().add_source(paths())
            builder = builder.pipe(stage, concurrency=4, output_order="input").add_sink(16)
            with (pipeline := builder.build(num_threads=4)).auto_stop():
                return sum(1 for _ in pipeline)

        return microseconds_each(work, IMAGES * EPOCHS)()

    return measure


CONTESTS = {
    "threads": Contest(
        "Two undeclared stages that release the GIL",
        "µs an item",
        {
            "default flags": microseconds_each(functools.partial(two_stages, None), HASHES),
            "one lane": microseconds_each(functools.partial(two_stages, 1), HASHES),
        },
        against="one lane",
    ),
    "processes": Contest(
        "A stage of plain Python",
        "µs an item",
        {
            "flowrt, two processes": microseconds_each(on_two_processes, SUMS),
            "multiprocessing.Pool.imap": microseconds_each(with_pool, SUMS),
            "two halves, no pipeline": microseconds_each(in_two_halves, SUMS),
            "one lane": microseconds_each(on_one_lane, SUMS),
        },
        against="one lane",
    ),
    "images": Contest(
        "Read, resize and normalise 640x480 JPEGs",
        "µs an image",
        {
            "flowrt, two replicas": microseconds_each(images_with_flowrt, IMAGES * EPOCHS),
            "flowrt, its own reader": microseconds_each(images_with_own_reader, IMAGES * EPOCHS),
            "a pool of 2 threads": microseconds_each(
                lambda: images_with_threads(2), IMAGES * EPOCHS
            ),
            "a pool of 4 threads": microseconds_each(
                lambda: images_with_threads(4), IMAGES * EPOCHS
            ),
            "SPDL, the same function": images_with_spdl(own_decoder=False),
            "SPDL, its own decoder": images_with_spdl(own_decoder=True),
        },
        against="a pool of 2 threads",
        prepare=make_images,
        peers=("spdl", "pillow"),
    ),
}

if __name__ == "__main__":
    hold(CONTESTS, __doc__)
