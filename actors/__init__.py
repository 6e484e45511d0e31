"""The everyday actors, named like their cousins in `itertools`. See docs/library.md.

Use them as `actors.map(...)`, after `from flowrt import actors`: some names are also built-ins.
Video is in `flowrt.actors.video`, and the MPEG-4 decoder in `flowrt.actors.mpeg4`.
"""

from flowrt.actors._arrays import read_arrays, write_arrays
from flowrt.actors._batches import batch, unbatch
from flowrt.actors._combine import join, latest, zip
from flowrt.actors._ends import collect, iterate
from flowrt.actors._functions import filter, map
from flowrt.actors._images import read_image, write_images
from flowrt.actors._limits import take, throttle
from flowrt.actors._lines import read_lines, write_lines
from flowrt.actors._routes import merge, select, switch
from flowrt.actors._windows import rechunk, window

__all__ = [
    "batch",
    "collect",
    "filter",
    "iterate",
    "join",
    "latest",
    "map",
    "merge",
    "read_arrays",
    "read_image",
    "read_lines",
    "rechunk",
    "select",
    "switch",
    "take",
    "throttle",
    "unbatch",
    "window",
    "write_arrays",
    "write_images",
    "write_lines",
    "zip",
]
