"""An AM receiver: a tuner, a filter that keeps state, and a gain loop. It is retuned as it runs."""

import itertools
import time
from collections.abc import Iterator

import numpy as np

import flowrt as fr
from flowrt import actors

RATE, DECIMATION, BLOCK = 96_000, 12, 1920
#: By carrier frequency: each station's strength, and the tone that it plays.
STATIONS = {10_000: (1.0, 440), 30_000: (0.02, 1000)}


@fr.actor
def aerial() -> Iterator[np.ndarray]:
    for block in itertools.count():
        turns = 2 * np.pi * (block * BLOCK + np.arange(BLOCK)) / RATE
        yield sum(
            strength * (1 + 0.5 * np.sin(tone * turns)) * np.exp(1j * carrier * turns)
            for carrier, (strength, tone) in STATIONS.items()
        )


class Tuner(fr.Actor):
    """Shifts the carrier that `dial` names down to 0 Hz."""

    dial = fr.In[float](control=True)
    samples = fr.In[np.ndarray]()
    out = fr.Out[np.ndarray]()

    def __init__(self, carrier: float) -> None:
        self.carrier, self.phase = carrier, 0.0

    @fr.action(give=0)
    def retune(self, dial: float) -> None:
        self.carrier = dial

    @fr.action
    def mix(self, samples: np.ndarray) -> None:
        phases = self.phase - 2 * np.pi * self.carrier / RATE * np.arange(len(samples) + 1)
        self.phase = phases[-1] % (2 * np.pi)
        self.out.put(samples * np.exp(1j * phases[:-1]))


class LowPass(fr.Actor):
    """Filters and decimates. It keeps the end of each block, so that the seams do not show."""

    samples = fr.In[np.ndarray]()
    out = fr.Out[np.ndarray]()

    def __init__(self, cutoff: float, length: int = 129) -> None:
        taps = np.sinc(2 * cutoff / RATE * (np.arange(length) - length // 2)) * np.blackman(length)
        self.taps, self.history = taps / taps.sum(), np.zeros(length - 1)

    @fr.action
    def filter(self, samples: np.ndarray) -> None:
        joined = np.concatenate([self.history, samples])
        self.history = joined[-len(self.history) :]
        self.out.put(np.convolve(joined, self.taps, "valid")[::DECIMATION])


@fr.actor(pure=True)
def detect(samples: np.ndarray, gain: float) -> np.ndarray:
    return gain * np.abs(samples)


@fr.actor(pure=True)
def level(audio: np.ndarray, gain: float) -> float:
    """The next block's gain: halfway, in decibels, to the one that brings the mean to 1."""
    return min(1000.0, gain / np.sqrt(audio.mean() + 1e-9))


def receiver(carrier: float) -> fr.Network:
    """From `samples` to audio on `out`. A frequency sent to `dial` retunes it."""
    net, tuner, detector, leveller = fr.Network().named("radio"), Tuner(carrier), detect(), level()
    net.connect(tuner, LowPass(cutoff=2500), detector.samples)
    net.connect(detector, leveller.audio)
    net.connect(leveller, detector.gain, initial=[1.0])
    net.connect(leveller, leveller.gain, initial=[1.0])
    net.expose(dial=tuner.dial, samples=tuner.samples, out=detector.out)
    return net


@fr.actor
def listener(*, after: float, carrier: float) -> Iterator[float]:
    time.sleep(after)
    yield carrier


def describe(audio: np.ndarray) -> str:
    tone = np.abs(np.fft.rfft(audio - audio.mean())).argmax() * RATE / DECIMATION / len(audio)
    return f"{tone:.0f} Hz at level {audio.mean():.1f}"


def network(*, seconds: float = 2) -> fr.Network:
    """Listen to a strong station and then to a weak one, and say what is heard.

    Args:
        seconds: For how long in all.
    """
    net, radio, pace = fr.Network(), receiver(10_000), RATE / BLOCK
    net.connect(aerial(), actors.take(round(seconds * pace)), actors.throttle(pace), radio)
    net.connect(listener(after=seconds / 2, carrier=30_000), radio.dial)
    net.connect(radio, actors.rechunk(1600), actors.map(describe), actors.write_lines("-"))
    return net
