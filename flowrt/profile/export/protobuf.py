"""Writing the fields of a Protocol Buffers message, which is all of them laid end to end."""

from flowrt.text import printable

_VARINT, _FIXED_64, _DELIMITED = 0, 1, 2
_ONE_BYTE = [bytes([value]) for value in range(0x80)]


def integer(field: int, value: int) -> bytes:
    return _varint(field << 3 | _VARINT) + _varint(value)


def fixed64(field: int, value: int) -> bytes:
    return _varint(field << 3 | _FIXED_64) + value.to_bytes(8, "little")


def message(field: int, content: bytes) -> bytes:
    return _varint(field << 3 | _DELIMITED) + _varint(len(content)) + content


def string(field: int, text: str) -> bytes:
    return message(field, printable(text).encode())


def _varint(value: int) -> bytes:
    if 0 <= value < 0x80:
        return _ONE_BYTE[value]
    value &= 2**64 - 1
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)
