"""Measuring the description of a card that `flowrt profile --gpu` reads."""

from flowrt.bench.study._cpu import Core
from flowrt.bench.study._cuda import Card
from flowrt.bench.study.rates import rates
from flowrt.bench.study.sweeps import Scale
from flowrt.bench.study.work import Shade
from flowrt.profile.offload import Device

#: Four times the largest copy of the study, so as not to fit in a card's cache.
_BEYOND_THE_CACHE = 4
_ROUNDS = 7


def measure(name: str, scale: Scale) -> Device:
    card, large, steps = Card(), scale.copies[-1], scale.steps[-1]
    jobs = [
        card.copy(_BEYOND_THE_CACHE * large, "kernel"),
        card.copy(large, "upload"),
        card.copy(large, "download"),
        card.kernel(Shade(scale.batch, steps=steps)),
        card.kernel(Shade((1, 1))),
        card.copy(1, "upload"),
        Core().kernel(Shade(scale.picture, steps=steps)),
    ]
    across, up, down, pixels, launches, copies, on_core = (
        rate.median for rate in rates(jobs, _ROUNDS, scale.seconds)
    )
    return Device(
        name=name,
        measured=True,
        memory_bytes_per_s=2 * across,  # Each byte is read and written.
        upload_bytes_per_s=up,
        download_bytes_per_s=down,
        float32_per_s=2 * steps * pixels,
        launch_s=1 / launches,
        copy_s=1 / copies,
        core_float32_per_s=2 * steps * on_core,
    )
