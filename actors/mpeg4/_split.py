"""Cutting a stream of bytes at its start codes."""

import flowrt as fr

_PREFIX = b"\x00\x00\x01"

# Several times the largest VOP that real footage gives at the greatest size.
MAX_UNIT_BYTES = 64 << 20


class Split(fr.Actor):
    """Sends what follows each start code prefix: the code's value, then a header and its data."""

    packet = fr.In[bytes]()
    out = fr.Out[bytes]()

    def __init__(self) -> None:
        self._parts: list[bytes] | None = None  # None until the first prefix
        self._size = 0
        self._tail = b""  # held back, in case a prefix begins in it

    @fr.action
    def cut(self, packet: bytes) -> None:
        *ended, rest = (self._tail + packet).split(_PREFIX)
        for part in ended:
            self._keep(part)
            self._send()
        self._keep(rest[:-2])
        self._tail = rest[-2:]

    def finish(self) -> None:
        self._keep(self._tail)
        self._send()

    def _keep(self, part: bytes) -> None:
        if self._parts is not None and self._size < MAX_UNIT_BYTES:
            self._parts.append(part)
            self._size += len(part)

    def _send(self) -> None:
        if self._parts and self._size:
            self.out.put(b"".join(self._parts))
        self._parts, self._size = [], 0
