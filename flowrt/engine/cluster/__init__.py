"""Lanes that are Ray actors: another kind of the workers in `processes`. See docs/ray.md.

Importing this loads no Ray. The other modules do, once a run asks for it.
"""

import contextlib
import importlib.util
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from flowrt.errors import InputError, NetworkError

if TYPE_CHECKING:
    from flowrt.engine.cluster.session import Cluster

#: The address of a Ray that is started for one run.
LOCAL = "local"


def connected(ray: bool | str) -> AbstractContextManager["Cluster | None"]:
    """The cluster that the argument `ray` of a run names, for the length of a block."""
    if not isinstance(ray, bool | str):
        raise NetworkError(f"ray is True, False or an address such as 'head:6379', not {ray!r}.")
    if ray is False:
        return contextlib.nullcontext()
    if not importlib.util.find_spec("ray"):
        raise InputError("Ray is not installed. Add the extra:  pip install 'flowrt[ray]'")
    from flowrt.engine.cluster import session

    return session.opened(LOCAL if ray is True else ray)
