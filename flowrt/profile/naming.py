"""What names say of actors: `x[0]` is a replica of `x`, which `x.deal` and `x.merge` serve.

A user's network `x` may well have an actor `deal` or `merge`, so no one name is enough to tell.
"""

import re
from collections.abc import Collection

from flowrt.errors import InputError, suggestion

_REPLICA = re.compile(r"(.*)\[\d+\]", re.DOTALL)


def helpers(name: str) -> tuple[str, str]:
    """The dealer and the merger that an actor has if it is replicated."""
    return f"{name}.deal", f"{name}.merge"


def is_replicated(name: str, names: Collection[str]) -> bool:
    return all(part in names for part in (*helpers(name), f"{name}[0]"))


def original(name: str, names: Collection[str]) -> str:
    """For a replica, the name of the actor that was replicated."""
    match = _REPLICA.fullmatch(name)
    return match[1] if match and is_replicated(match[1], names) else name


def served_by(name: str, names: Collection[str]) -> str | None:
    """For a dealer or a merger, the name of the actor that was replicated."""
    stem = name.rpartition(".")[0]
    return stem if name in helpers(stem) and is_replicated(stem, names) else None


def members(names: list[str], name: str) -> list[int]:
    """The positions of an actor, of its replicas, or of all in a network."""
    if name and name in names:
        return [names.index(name)]
    if is_replicated(name, known := set(names)):
        return [at for at, own in enumerate(names) if original(own, known) == name]
    if inside := [at for at, own in enumerate(names) if own.startswith(f"{name}.")]:
        return inside
    raise unknown("actor", name, list(filter(None, names)))


def unknown(kind: str, name: str, names: list[str]) -> InputError:
    _, merger = helpers(name)  # What a replicated actor sends comes from there.
    meant = merger if merger in names else name
    hint = suggestion(meant, names, if_many="`flowrt profile --json` lists them.")
    if kind == "channel" and "->" not in name:  # A shell takes the arrow for a redirection.
        hint += " In a shell, put it in quotes."
    return InputError(f"The trace has no {kind} {name!r}. {hint}")
