"""What a user is free to change: which actors may be replicated, and which channels resized."""

from flowrt.profile.naming import original, served_by
from flowrt.trace.records import Header


def why_not_replicable(header: Header, actor: int) -> str | None:
    """As far as a trace shows: it does not record guards."""
    info = header.actors[actor]
    own = [action for action in info.actions if not action.resumes]
    if any(actor in region for region in header.plan.regions):
        return "it is native"
    if len(own) != 1:
        return "which of its actions fires depends on its state"
    if not any(own[0].takes):
        return "it has no input to share out"
    if any(channel.control and channel.receiver == actor for channel in header.channels):
        return "a token on its control input would reach only one replica"
    if served_by(info.name, [own.name for own in header.actors]):
        return "it is a part of an actor that is replicated already"
    return None


def settable(header: Header) -> list[int]:
    """The lossless channels that the user connected, and not those among replicas."""
    names = [actor.name for actor in header.actors]
    known = set(names)
    is_replica = [original(name, known) != name for name in names]
    return [
        at
        for at, channel in enumerate(header.channels)
        if not (channel.drop or is_replica[channel.sender] or is_replica[channel.receiver])
        and not (channel.control and served_by(names[channel.receiver], known))
    ]


def least_capacity(header: Header, index: int) -> int:
    channel = header.channels[index]
    takes = [action.takes[channel.input] for action in header.actors[channel.receiver].actions]
    gives = [action.gives[channel.output] for action in header.actors[channel.sender].actions]
    return max(channel.initial, *takes, *gives)
