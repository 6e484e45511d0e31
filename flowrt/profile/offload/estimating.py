"""What each group of neighbouring actors would cost on a GPU, and the whole run with them there."""

from dataclasses import dataclass, field

import numpy as np

from flowrt.errors import InputError
from flowrt.profile.analyses import gpu
from flowrt.profile.analyses.usage import warming_s
from flowrt.profile.offload.devices import Description, Device, describe
from flowrt.profile.simulation.advice import GAIN
from flowrt.profile.simulation.change import Change
from flowrt.profile.simulation.simulator import simulator
from flowrt.profile.trace import Source, Trace, load
from flowrt.trace.history import ActorHistory, ChannelHistory, History

#: Assumptions, which docs/offload.md lists: the share of a data sheet's peaks that code reaches,
#: a core's traffic with memory, copying into pinned memory, and the engine's two actors that bring
#: a token back.
_OF_THE_PEAK, _CORE_BYTES_PER_S, _STAGING_BYTES_PER_S, _RETURN_S = 0.8, 20e9, 10e9, 150e-6
#: An actor with no kernel for the GPU is considered if it has this share of the work.
_WORTH_PORTING = 0.1


@dataclass(frozen=True)
class Group:
    actors: list[str]
    #: False for an actor that would first have to be written for the GPU.
    has_kernels: bool
    cpu_s: float
    #: On the GPU: the time on their lanes, in copies and in kernels, and the sum of those.
    calls_s: float
    transfer_s: float
    kernel_s: float
    gpu_s: float
    pays: bool
    #: The mean size of the largest arrays that it takes or gives; 0 if there are none.
    token_bytes: float
    #: From what multiple of the traced size it pays, and that in bytes. None if from none.
    pays_from: float | None
    pays_from_bytes: float | None


@dataclass(frozen=True)
class Estimate:
    gpu: Device
    groups: list[Group]
    #: The actors that have kernels, in groups that pay; and the whole run without and with that.
    offloaded: list[str]
    before_s: float
    wall_s: float
    change: Change = field(repr=False)


@dataclass(frozen=True)
class _Cost:
    """An actor's, in seconds. Only `calls` would stay as it is if the tokens grew."""

    cpu: float
    #: What its first firing took beyond any other, as for compiling. That is paid on either device.
    once: float
    calls: float
    staging: float
    upload: float
    download: float
    kernel: float


def estimate(trace: Source, gpu: Description) -> Estimate:
    """Whether actors that ran on the CPU would be faster on a GPU, and from what size.

    Args:
        trace: A trace or its path. None is the newest in `.flowrt/`.
        gpu: "t4", "l4", "rtx4090", "a100" or "h100", or a file that describes one.
    """
    gpu, trace = describe(gpu), load(trace)
    history, groups, moved = trace.history, [], dict[str, _Cost]()
    if history.header.machine.gpu:
        raise InputError("This run used a GPU already. Estimate from one with --device cpu.")
    replays = simulator(history)
    for members in _candidates(trace):
        costs = _costs(history, members, gpu)
        groups.append(group := _group(history, members, costs))
        if group.pays and group.has_kernels:
            moved |= dict(zip(group.actors, costs, strict=True))
    change = Change(
        on_gpu={
            name: (own.once + own.calls + own.staging, own.upload + own.kernel + own.download)
            for name, own in moved.items()
        }
    )
    # A replay lets actors await side by side, but they share the GPU and the way there and back.
    shared = np.sum([(own.upload, own.kernel, own.download) for own in moved.values()], axis=0)
    # A replay also spares them their waits for a core or a file, which no GPU would.
    spared = sum(own.cpu - own.calls - own.staging for own in moved.values())
    wall_s = max(replays.predict(change).wall_s, float(shared.max()), replays.before_s - spared)
    groups.sort(key=lambda group: -group.cpu_s)
    return Estimate(gpu, groups, list(moved), replays.before_s, wall_s, change)


def _candidates(trace: Trace) -> list[list[int]]:
    """Groups that have kernels for a GPU, and lone actors that work on arrays without the GIL."""
    history = trace.history
    computing = np.array([actor.spans.cpu.sum(dtype=float) for actor in history.actors])
    able = {at for at, own in enumerate(history.actors) if own.fired and "cuda" in own.info.devices}
    fed_arrays = {channel.info.receiver for channel in history.channels if _arrays(channel)}
    others = [
        [at]
        for at in sorted(fed_arrays - able)
        if computing[at] > _WORTH_PORTING * computing.sum()
        and history.actors[at].info.outputs
        and not trace.summary.actors[history.actors[at].info.name].holds_gil
    ]
    return [*gpu.neighbours(history.header, able), *others]


def _costs(history: History, members: list[int], gpu: Device) -> list[_Cost]:
    reach, inside = 1 if gpu.measured else _OF_THE_PEAK, set(members)
    # A trace does not say whether arithmetic or memory held the core back. Take the lesser gain.
    slowness = max(
        gpu.core_float32_per_s / gpu.float32_per_s,
        _CORE_BYTES_PER_S / gpu.memory_bytes_per_s,
    )
    carriers, costs = _carriers(history, members), []
    for at in members:
        inputs = [own for own in carriers if own.info.receiver == at]
        outputs = [own for own in carriers if own.info.sender == at]
        uploads = [own for own in inputs if own.info.sender not in inside]
        downloads = _once_a_port([own for own in outputs if own.info.receiver not in inside])
        up, down, touched = (
            sum(own.bytes for own in channels)
            for channels in (uploads, downloads, [*inputs, *_once_a_port(outputs)])
        )
        copies = sum(own.sent * _arrays(own) for own in (*uploads, *downloads))
        returns = sum(own.sent for own in downloads)
        (cpu, once), fired = _cpu_s(history.actors[at]), history.actors[at].fired
        costs.append(
            _Cost(
                cpu=cpu,
                once=once,
                calls=fired * gpu.launch_s + copies * gpu.copy_s + returns * _RETURN_S,
                staging=up / _STAGING_BYTES_PER_S,
                upload=up / gpu.upload_bytes_per_s / reach,
                download=down / gpu.download_bytes_per_s / reach,
                kernel=max(cpu * slowness, touched / gpu.memory_bytes_per_s) / reach,
            )
        )
    return costs


def _cpu_s(actor: ActorHistory) -> tuple[float, float]:
    """Its steady share, and what the first firing took beyond any other."""
    rows, cpu = actor.rows, float(actor.spans.cpu.sum(dtype=float)) / 1e9
    once = cpu * float(1e9 * warming_s(actor) / max((rows.end - rows.start).sum(), 1))
    return cpu - once, once


def _group(history: History, members: list[int], costs: list[_Cost]) -> Group:
    total = _Cost(*np.sum([list(vars(own).values()) for own in costs], axis=0).tolist())
    transfer = total.upload + total.download
    gained = total.cpu - total.staging - transfer - total.kernel
    pays_from = total.calls / gained if gained > 0 else None
    sizes = (own.bytes / own.sent for own in _carriers(history, members))
    token_bytes, gpu_s = max(sizes, default=0.0), total.cpu - gained + total.calls
    return Group(
        actors=[history.actors[at].info.name for at in members],
        has_kernels="cuda" in history.actors[members[0]].info.devices,
        cpu_s=total.cpu,
        calls_s=total.calls + total.staging,
        transfer_s=transfer,
        kernel_s=total.kernel,
        gpu_s=gpu_s,
        pays=gpu_s < (1 - GAIN) * total.cpu,
        token_bytes=token_bytes,
        pays_from=pays_from,
        pays_from_bytes=pays_from and pays_from * token_bytes,
    )


def _carriers(history: History, members: list[int]) -> list[ChannelHistory]:
    """Their channels that carry arrays."""
    inside = set(members)
    near = (own for own in history.channels if not inside.isdisjoint(_ends(own)))
    return [own for own in near if own.sent and _arrays(own)]


def _ends(channel: ChannelHistory) -> tuple[int, int]:
    return channel.info.sender, channel.info.receiver


def _once_a_port(channels: list[ChannelHistory]) -> list[ChannelHistory]:
    return list({channel.info.output: channel for channel in channels}.values())


def _arrays(channel: ChannelHistory) -> float:
    """In a token."""
    samples = channel.sender.samples[channel.info.output]
    return sum(sample.get("arrays", 0) for sample in samples) / max(len(samples), 1)
