"""Coded video as it comes out of a container."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple


class Track(NamedTuple):
    """What a container says of its video."""

    tag: str = ""
    """The four characters that name the codec, and sometimes the encoder."""
    rate: Fraction | None = None
    aspect: Fraction | None = None
    is_bt709: bool = False
    has_display_times: bool = False
    """If not, a packet's time only marks its place in the order of decoding."""


class Packets(NamedTuple):
    """Consecutive packets of a track, joined."""

    data: bytes
    starts: Sequence[int] = (0,)
    times: Sequence[float] = (float("nan"),)
    """For each packet, in seconds from the track's start; NaN if it has none."""
    track: Track = Track()
    breaks_off: bool = False
    """Whether reading was stopped here, at a byte that need not end a picture."""
