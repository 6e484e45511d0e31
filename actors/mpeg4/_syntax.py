"""The syntax of the headers: video object layer, group of VOPs, and VOP (6.2.3 to 6.2.5)."""

from dataclasses import dataclass

from flowrt.actors.mpeg4._tokens import B_VOP, I_VOP, MAX_SIDE, P_VOP, S_VOP, Vop

_SIMPLE_OBJECT = 1
_STUDIO_OBJECTS = (14, 15)
_FINE_GRANULARITY_OBJECT = 18
_EXTENDED_ASPECT = 15
_ASPECTS = {2: (12, 11), 3: (10, 11), 4: (16, 11), 5: (40, 33)}
_VBV_PARAMETER_BITS = 79


class DamagedError(Exception):
    """A header breaks the syntax."""


class UnsupportedError(Exception):
    """A header calls for something, named by the message, that this decoder does not do."""


class Bits:
    """Reads the fields of a header."""

    _LONGEST_HEADER = 256  # bytes

    def __init__(self, data: bytes, first_byte: int) -> None:
        head = data[: self._LONGEST_HEADER]
        self._value = int.from_bytes(head)
        self._end = 8 * len(head)
        self.position = 8 * first_byte

    def read(self, count: int = 1) -> int:
        self.position += count
        if self.position > self._end:
            raise DamagedError("it is cut short")
        return (self._value >> (self._end - self.position)) & ((1 << count) - 1)

    def marker(self) -> None:
        if not self.read():
            raise DamagedError("a marker bit is missing")

    def refuse(self, tool: str, *, unless: int = 0, count: int = 1) -> None:
        """Read a field for which only one value is supported."""
        if self.read(count) != unless:
            raise UnsupportedError(tool)


@dataclass(frozen=True)
class Layer:
    """A video object layer's header."""

    vop: Vop  # with the fields that all of its VOPs share
    rules_out_b_vops: bool


def parse_layer(bits: Bits) -> Layer:
    vop = Vop()
    bits.read()  # random_accessible_vol
    object_type = bits.read(8)
    if object_type in _STUDIO_OBJECTS:
        raise UnsupportedError("the studio profile")
    if object_type == _FINE_GRANULARITY_OBJECT:
        raise UnsupportedError("fine granularity scalability")
    version = 1
    if bits.read():  # is_object_layer_identifier
        version = bits.read(4)
        bits.read(3)  # video_object_layer_priority
    vop.aspect_width, vop.aspect_height = _parse_aspect(bits)
    low_delay = _parse_control_parameters(bits)
    bits.refuse("shape coding", count=2)
    _parse_timing(bits, vop)
    _parse_size(bits, vop)
    _parse_tools(bits, version, vop)
    return Layer(vop, rules_out_b_vops=low_delay and object_type == _SIMPLE_OBJECT)


def _parse_aspect(bits: Bits) -> tuple[int, int]:
    aspect_ratio_info = bits.read(4)
    if aspect_ratio_info != _EXTENDED_ASPECT:
        return _ASPECTS.get(aspect_ratio_info, (1, 1))
    width, height = bits.read(8), bits.read(8)
    return (width, height) if width and height else (1, 1)


def _parse_control_parameters(bits: Bits) -> bool:
    """Whether low_delay is stated and set."""
    if not bits.read():  # vol_control_parameters
        return False
    bits.read(2)  # chroma_format, which is always 4:2:0
    low_delay = bits.read()
    if bits.read():
        bits.read(_VBV_PARAMETER_BITS)
    return bool(low_delay)


def _parse_timing(bits: Bits, vop: Vop) -> None:
    bits.marker()
    resolution = bits.read(16)
    if not resolution:
        raise DamagedError("its time resolution is zero")
    bits.marker()
    increment_bits = max((resolution - 1).bit_length(), 1)
    if bits.read():  # fixed_vop_rate
        bits.read(increment_bits)
    vop.time_resolution, vop.time_increment_bits = resolution, increment_bits


def _parse_size(bits: Bits, vop: Vop) -> None:
    bits.marker()
    width = bits.read(13)
    bits.marker()
    height = bits.read(13)
    bits.marker()
    if not width or not height:
        raise DamagedError("its pictures have no size")
    if max(width, height) > MAX_SIDE:
        raise UnsupportedError(f"pictures larger than {MAX_SIDE}x{MAX_SIDE} ({width}x{height})")
    vop.width, vop.height = width, height
    vop.columns, vop.rows = (width + 15) // 16, (height + 15) // 16


def _parse_tools(bits: Bits, version: int, vop: Vop) -> None:
    bits.refuse("interlace")
    bits.read()  # obmc_disable: no profile has that tool, and some encoders get the flag wrong.
    sprite_enable = bits.read(1 if version == 1 else 2)
    if sprite_enable:
        static = sprite_enable == 1
        raise UnsupportedError("static sprites" if static else "global motion compensation")
    bits.refuse("samples of other than 8 bits")
    bits.refuse("MPEG quantisation")
    if version != 1:
        bits.refuse("quarter-pel motion")
    bits.refuse("complexity estimation headers", unless=1)
    vop.resync_markers = not bits.read()
    bits.refuse("data partitioning")
    if version != 1:
        bits.refuse("NEWPRED")
        bits.refuse("reduced resolution VOPs")
    bits.refuse("scalability")


def parse_time_code(bits: Bits) -> int:
    """The seconds in the header of a group of VOPs."""
    hours, minutes = bits.read(5), bits.read(6)
    bits.read()  # marker_bit
    return 3600 * hours + 60 * minutes + bits.read(6)


def parse_vop(bits: Bits, layer: Layer, seconds: int) -> tuple[Vop | None, int]:
    """A VOP's header, or None if it is not coded; and the whole seconds moved on to its time."""
    coding_type = bits.read(2)
    if coding_type == S_VOP or (coding_type == B_VOP and layer.rules_out_b_vops):
        raise DamagedError("its layer has no VOPs of that type")
    if coding_type == B_VOP:
        raise UnsupportedError("B-VOPs (B-frames)")
    while bits.read():  # modulo_time_base
        seconds += 1
    vop = Vop.from_buffer_copy(layer.vop)
    bits.marker()
    increment = bits.read(vop.time_increment_bits)
    bits.marker()
    if not bits.read():  # vop_coded
        return None, seconds

    vop.time = seconds * vop.time_resolution + increment
    vop.coding_type = coding_type
    vop.rounding_type = bits.read() if coding_type == P_VOP else 0
    vop.intra_dc_vlc_thr = bits.read(3)
    vop.quantiser = bits.read(5)
    vop.fcode_forward = 1 if coding_type == I_VOP else bits.read(3)
    if not vop.quantiser or not vop.fcode_forward:
        raise DamagedError("its quantiser or vector range is zero")
    vop.position = bits.position
    return vop, seconds
