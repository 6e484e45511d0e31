"""Plans that move actors between the CPU and the GPU, by an estimate or only to try."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from flowrt.plans import Plan
from flowrt.profile.naming import original
from flowrt.profile.offload import Device, estimate
from flowrt.profile.offload.devices import DATA_SHEETS
from flowrt.profile.trace import Trace
from flowrt.profile.tuning.proposals import Proposal
from flowrt.text import few
from flowrt.trace.records import Header

#: Stands for a card that is not known. The real run decides in any case.
_MIDDLING = "l4"


def has_choice(header: Header) -> bool:
    return any(len(actor.devices) > 1 for actor in header.actors)


def like(card: str) -> Device:
    squashed = "".join(filter(str.isalnum, card.lower()))
    return DATA_SHEETS[next((key for key in DATA_SHEETS if key in squashed), _MIDDLING)]


def proposals(trace: Trace, gpu: Device, before: Plan) -> Iterator[Proposal]:
    """Placement is left to the program, as a GPU changes what each lane does."""
    header = trace.history.header
    names = {actor.name for actor in header.actors}
    able = [original(actor.name, names) for actor in header.actors if len(actor.devices) > 1]

    def with_on_gpu(actors: Iterable[str]) -> Plan:
        device = dict.fromkeys(able, "cpu") | dict.fromkeys(actors, "cuda")
        return replace(before, device=device, placement={})

    if header.machine.gpu:
        yield Proposal("on the CPU", with_on_gpu([]))
        return
    guess = estimate(trace, gpu)
    paying = list(dict.fromkeys(original(name, names) for name in guess.offloaded))
    if paying:
        yield Proposal(f"{few(paying, 2)} on the GPU", with_on_gpu(paying), None, guess.wall_s)
    if set(paying) != set(able):
        yield Proposal("all that can on the GPU", with_on_gpu(able))
