"""Several cameras share one slow model. It sees the newest frames, and the rest go by unseen."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

import flowrt as fr
from flowrt import actors


@dataclass(frozen=True)
class Frame:
    id: tuple[int, int]  # The camera, and the frame's number.
    pixels: np.ndarray


@dataclass(frozen=True)
class Sighting:
    id: tuple[int, int]
    column: int


@fr.actor
def camera(*, number: int, frames: int, rate: float) -> Iterator[Frame]:
    """Stands in for a driver that blocks: a bright bar drifts across the picture."""
    for n in range(frames):
        time.sleep(1 / rate)
        pixels = np.zeros((120, 160), np.uint8)
        pixels[:, (40 * number + n) % 160] = 255
        yield Frame((number, n), pixels)


@fr.actor
def model(frames: list[Frame], *, seconds: float) -> list[Sighting]:
    """Stands in for a neural network, which takes as long for a batch as for one frame."""
    time.sleep(seconds)
    columns = np.stack([frame.pixels for frame in frames]).sum(axis=1).argmax(axis=1)
    return [Sighting(frame.id, int(at)) for frame, at in zip(frames, columns, strict=True)]


@fr.actor
def show(pair: tuple[Frame | None, Sighting | None]) -> None:
    frame, sighting = pair
    if frame:  # Otherwise the join gave up on this sighting's frame, and it has been shown.
        print(*frame.id, sighting.column if sighting else "unseen")


def network(
    *, cameras: int = 3, frames: int = 60, rate: float = 30, batch: int = 4, seconds: float = 0.1
) -> fr.Network:
    """Print each frame's camera, its number, and where the model saw the bar.

    Args:
        cameras: How many there are.
        frames: How many each takes.
        rate: Frames a second from each.
        batch: The most frames that the model takes at once.
        seconds: How long the model takes.
    """
    merge, gather = actors.merge(cameras), actors.batch(batch, seconds=0.02)
    join = actors.join(key=lambda token: token.id, partial=True, ordered=True)
    net = fr.Network()
    for number, port in enumerate(merge.inputs):
        net.connect(camera(number=number, frames=frames, rate=rate), port)
    net.connect(merge, join.inputs[0])
    net.connect(merge, gather, capacity=batch, drop="oldest")
    # Little room, so that frames wait in the channel that keeps the newest.
    net.connect(gather, model(seconds=seconds), actors.unbatch(), join.inputs[1], capacity=1)
    net.connect(join, show())
    return net
