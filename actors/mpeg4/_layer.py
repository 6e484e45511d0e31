"""The headers that hold for many VOPs: the visual object's and its layer's (6.2.2, 6.2.3)."""

from dataclasses import dataclass

import numpy as np

from flowrt.actors.mpeg4 import _tables
from flowrt.actors.mpeg4._tokens import MAX_SIDE, VOP, Boxed

_STUDIO_OBJECTS = (14, 15)
_FINE_GRANULARITY_OBJECT = 18
_EXTENDED_ASPECT = 15
_ASPECTS = {2: (12, 11), 3: (10, 11), 4: (16, 11), 5: (40, 33)}
_VBV_PARAMETER_BITS = 79
_VIDEO_ID, _BT709 = 1, 1
_STATIC_SPRITE, _GLOBAL_MOTION = 1, 2

# The counts that a VOP may carry to estimate its complexity, group by group: the simplest type of
# VOP that has each, and its bits.
_I, _P, _B = (0, 8), (1, 8), (2, 8)
_ESTIMATES = (
    ([_I, _I, _I, _I, _I, _I], [_I, _P, _P, _I]),
    ([_I, _I, _I, (0, 4)], [_P, _P, _B, _P, _P, _P]),
)
_LATER_ESTIMATES = [_I, _P]

# By source_format, the size of pictures with a short video header.
_SHORT_SIZES = {1: (128, 96), 2: (176, 144), 3: (352, 288), 4: (704, 576), 5: (1408, 1152)}
_SHORT_OPTIONS = (
    "unrestricted vectors (annex D)",
    "arithmetic coding (annex E)",
    "advanced prediction (annex F)",
    "PB-frames (annex G)",
)


class DamagedError(Exception):
    """A header breaks the syntax."""


class UnsupportedError(Exception):
    """A header calls for something, named by the message, that this decoder does not do."""


class Bits:
    """Reads the fields of a header. Zeros follow it, as some encoders leave out its last flags."""

    LONGEST_HEADER = 256  # bytes

    def __init__(self, header: bytes) -> None:
        self._value = int.from_bytes(header.ljust(2 * self.LONGEST_HEADER, b"\0"))
        self._length = 8 * len(header)
        self.position = 0
        self.lacks_markers = False

    @property
    def left(self) -> int:
        return self._length - self.position

    def read(self, count: int = 1) -> int:
        self.position += count
        return self._value >> (16 * self.LONGEST_HEADER - self.position) & ((1 << count) - 1)

    def marker(self) -> bool:
        is_there = bool(self.read())
        self.lacks_markers |= not is_there
        return is_there

    def refuse(self, tool: str, *, count: int = 1) -> None:
        """Read a field that is zero unless `tool` is used."""
        if self.read(count):
            raise UnsupportedError(tool)


@dataclass
class Layer:
    """A video object layer's header."""

    vop: Boxed
    """With the fields that all of its VOPs share."""
    time_resolution: int
    object_type: int = 1
    low_delay: bool | None = True
    """None if it is not stated."""
    warping_points: int | None = None
    """None without global motion."""
    warping_accuracy: int = 0
    estimate_bits: tuple[int, ...] = (0, 0, 0)
    """What complexity estimation adds to an I-, a P- and a B-VOP's header."""


def uses_bt709(bits: Bits) -> bool:
    """Whether a visual object's header names that matrix for its colours."""
    if bits.read():  # is_visual_object_identifier
        bits.read(7)
    if bits.read(4) != _VIDEO_ID or not bits.read():  # video_signal_type
        return False
    bits.read(4)  # video_format and video_range
    return bool(bits.read()) and bits.read(24) & 0xFF == _BT709


def parse_layer(bits: Bits) -> Layer:
    bits.read()  # random_accessible_vol
    layer = Layer(np.zeros(1, VOP), time_resolution=0, object_type=bits.read(8))
    if layer.object_type in _STUDIO_OBJECTS:
        raise UnsupportedError("the studio profile")
    if layer.object_type == _FINE_GRANULARITY_OBJECT:
        raise UnsupportedError("fine granularity scalability")
    version = 1
    if bits.read():  # is_object_layer_identifier
        version = bits.read(4)
        bits.read(3)  # video_object_layer_priority
    layer.vop["aspect_width"], layer.vop["aspect_height"] = _parse_aspect(bits)
    layer.low_delay = _parse_control_parameters(bits)
    bits.refuse("shape coding", count=2)
    layer.time_resolution = _parse_timing(bits)
    _set_size(layer.vop, *_parse_size(bits))
    _parse_tools(bits, version, layer)
    return layer


def parse_short_layer(bits: Bits) -> Layer:
    """What a short video header (6.2.5.2) implies for the pictures of its format."""
    bits.read(22 + 8)  # The start marker and temporal_reference.
    is_header = bits.read(2) == 0b10
    bits.read(3)  # Hints for the display.
    source_format = bits.read(3)
    if is_header and source_format == 0b111:
        raise UnsupportedError("H.263+ (the extended picture type)")
    if not is_header or source_format not in _SHORT_SIZES:
        raise DamagedError("its picture format is invalid")
    bits.read()  # picture_coding_type
    for option in _SHORT_OPTIONS:
        bits.refuse(f"H.263 with {option}")
    bits.read(5)  # vop_quant
    bits.refuse("H.263 with continuous presence (annex C)")
    layer = Layer(np.zeros(1, VOP), time_resolution=30_000)
    _set_size(layer.vop, *_SHORT_SIZES[source_format])
    layer.vop["aspect_width"], layer.vop["aspect_height"] = _ASPECTS[2]
    layer.vop["short_header"] = True
    return layer


def _parse_aspect(bits: Bits) -> tuple[int, int]:
    aspect_ratio_info = bits.read(4)
    if aspect_ratio_info != _EXTENDED_ASPECT:
        return _ASPECTS.get(aspect_ratio_info, (1, 1))
    width, height = bits.read(8), bits.read(8)
    return (width, height) if width and height else (1, 1)


def _parse_control_parameters(bits: Bits) -> bool | None:
    """low_delay, if it is stated."""
    if not bits.read():  # vol_control_parameters
        return None
    bits.read(2)  # chroma_format, which is always 4:2:0
    low_delay = bits.read()
    if bits.read():
        bits.read(_VBV_PARAMETER_BITS)
    return bool(low_delay)


def time_increment_bits(resolution: int) -> int:
    return max((resolution - 1).bit_length(), 1)


def _parse_timing(bits: Bits) -> int:
    bits.marker()
    resolution = bits.read(16)
    if not resolution:
        raise DamagedError("its time resolution is zero")
    bits.marker()
    if bits.read():  # fixed_vop_rate
        bits.read(time_increment_bits(resolution))
    return resolution


def _parse_size(bits: Bits) -> tuple[int, int]:
    bits.marker()
    width = bits.read(13)
    bits.marker()
    height = bits.read(13)
    bits.marker()
    if not width or not height:
        raise DamagedError("its pictures have no size")
    if max(width, height) > MAX_SIDE:
        raise UnsupportedError(f"pictures larger than {MAX_SIDE}x{MAX_SIDE} ({width}x{height})")
    return width, height


def _set_size(vop: Boxed, width: int, height: int) -> None:
    vop["width"], vop["height"] = width, height
    vop["columns"], vop["rows"] = (width + 15) // 16, (height + 15) // 16


def _parse_tools(bits: Bits, version: int, layer: Layer) -> None:
    vop = layer.vop
    vop["interlaced"] = bits.read()
    bits.read()  # obmc_disable: no profile has that tool, and some encoders get the flag wrong.
    _parse_sprite(bits, version, layer)
    if bits.read() and (bits.read(4), bits.read(4)) != (5, 8):  # not_8_bit, and the precisions
        raise UnsupportedError("samples of other than 8 bits")
    if bits.read():  # quant_type
        vop["mpeg_quantisation"] = True
        vop["intra_matrix"] = _parse_matrix(bits, _tables.DEFAULT_INTRA_MATRIX)
        vop["inter_matrix"] = _parse_matrix(bits, _tables.DEFAULT_INTER_MATRIX)
    vop["quarter_sample"] = version != 1 and bits.read()
    if bits.left < 4:
        raise DamagedError("it is cut short")
    if not bits.read():  # complexity_estimation_disable
        layer.estimate_bits = _parse_estimation(bits)
    bits.read()  # resync_marker_disable: markers cannot be mistaken, so they are always heeded.
    if bits.read():
        vop["data_partitioned"], vop["reversible_vlc"] = True, bits.read()
    if version != 1:
        bits.refuse("NEWPRED")
        bits.refuse("reduced resolution VOPs")
    if bits.read() and _has_sampling_factors(bits):
        raise UnsupportedError("scalability")


def _parse_sprite(bits: Bits, version: int, layer: Layer) -> None:
    sprite_enable = bits.read(1 if version == 1 else 2)
    if sprite_enable == _STATIC_SPRITE:
        raise UnsupportedError("static sprites")
    if sprite_enable == _GLOBAL_MOTION:
        layer.warping_points, layer.warping_accuracy = bits.read(6), bits.read(2)
        if layer.warping_points > 3:
            raise UnsupportedError("global motion with more than three warping points")
        bits.refuse("global motion with a change of brightness")


def _parse_matrix(bits: Bits, default: tuple[int, ...]) -> list[int]:
    """Row by row. A zero ends the values that are sent, and the last stands for the rest."""
    if not bits.read():
        return list(default)
    values: list[int] = []
    while len(values) < 64 and (value := bits.read(8)):
        values.append(value)
    values += (values[-1:] or [0]) * (64 - len(values))
    return [values[index] for row in _tables.ZIGZAG_SCAN for index in row]


def _parse_estimation(bits: Bits) -> tuple[int, ...]:
    """The bits that each type of VOP will spend on estimates. A broken header means none."""
    start, method = bits.position, bits.read(2)
    if method > 1:
        return 0, 0, 0
    counts = []
    for groups in _ESTIMATES:
        for group in groups:
            counts += [] if bits.read() else [count for count in group if bits.read()]
        if not bits.read():  # marker_bit
            bits.position = start
            return 0, 0, 0
    if method == 1:
        counts += [count for count in _LATER_ESTIMATES if bits.read()]
    return tuple(sum(size for first, size in counts if first <= kind) for kind in range(3))


def _has_sampling_factors(bits: Bits) -> bool:
    """Whether the flag for scalability is meant, and is not just the stuffing of a short header."""
    bits.read(6)  # hierarchy_type, and the reference layer
    return all(bits.read(5) for _ in range(4))
