"""Giving each actor its device."""

import ctypes
import importlib.util
import os
import sys
from typing import TYPE_CHECKING, Literal

from flowrt.engine.lanes.placement import stays
from flowrt.errors import InputError
from flowrt.logs import Logger
from flowrt.model.graph import Graph, Vertex
from flowrt.model.origin import mistake
from flowrt.model.part import DeviceName

if TYPE_CHECKING:
    from flowrt.engine.cluster.session import Cluster

log = Logger(__name__)

Choice = Literal["auto", "cpu", "cuda"]

_DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"


def settle(graph: Graph, choice: Choice | None, cluster: "Cluster | None" = None) -> None:
    """Set each vertex's device, and add the actors that bring arrays back from the GPU."""
    for vertex in graph.vertices:
        vertex.device = _wanted(vertex, choice, is_on_ray=cluster is not None)
    on_gpu = [vertex for vertex in graph.vertices if vertex.device == "cuda"]
    if not on_gpu and choice in (None, "cpu"):
        return
    if lack := cluster.what_gpu_is_missing() if cluster else what_is_missing():
        bound = [v for v in on_gpu if v.wishes.device or "cpu" not in v.actor._part.devices]
        if choice == "cuda" or bound:
            who = "--device cuda" if choice == "cuda" else bound[0].name
            raise InputError(f"{who} needs a GPU, but {lack}")
        log.info("running on the CPU", reason=lack)
        for vertex in on_gpu:
            vertex.device = "cpu"
    elif on_gpu:
        from flowrt.engine.devices.downloads import add_downloads

        add_downloads(graph)
    else:
        log.info("running on the CPU", reason="no actor of this network is for the GPU.")


def what_is_missing() -> str | None:
    """Why no GPU can be used, and the remedy. The quick questions come first."""
    if os.environ.get("NUMBA_ENABLE_CUDASIM", "0") in ("", "0"):
        try:
            ctypes.CDLL(_DRIVER)
        except OSError:
            return (
                f"NVIDIA's driver ({_DRIVER}) is not installed. "
                "NUMBA_ENABLE_CUDASIM=1 simulates a GPU, very slowly."
            )
        if not importlib.util.find_spec("numba_cuda"):
            return "numba-cuda is not installed. Add the extra:  pip install 'flowrt[cuda]'"
    try:
        from flowrt.engine.devices import gpu

        gpu.card()
    except (ImportError, RuntimeError) as error:
        return f"CUDA does not start: {error}"
    return None


def _wanted(vertex: Vertex, choice: Choice | None, *, is_on_ray: bool) -> DeviceName:
    """What was asked for, or else its default: only its own wish, or one for the CPU, binds."""
    part = vertex.actor._part
    asked = vertex.wishes.device or ("cuda" if choice == "auto" else choice)
    obstacle = _what_keeps_off_the_gpu(vertex, is_on_ray)
    usable = [name for name in part.devices if name == "cpu" or not obstacle]
    if asked and asked in usable:
        return asked
    if usable and not part.device and asked != "cpu":
        return usable[0]
    if obstacle and "cuda" in part.devices and part.device != "cpu":
        raise mistake(f"{vertex.name} cannot use the GPU, as {obstacle}.", vertex.origin)
    raise mistake(f"{vertex.name} runs only on {part.devices[0]}, not on {asked}.", vertex.origin)


def _what_keeps_off_the_gpu(vertex: Vertex, is_on_ray: bool) -> str | None:
    """Compiled regions know nothing of devices, and a forked worker cannot use CUDA."""
    if vertex.actor._part.native:
        return "it is native"
    if is_on_ray:
        return "it stays with the caller unless it is in_process()" if stays(vertex) else None
    return None if vertex.wishes.process is None else "it is in a worker process"
