"""An ordered stream of messages between two processes, and counts of those sent and received.

Messages gather until `flush`, so that a burst costs one write. The thread that reads never writes,
so two processes cannot block each other. Pickle is safe here: both ends are forks of one program.
"""

import contextlib
import contextvars
import multiprocessing
import pickle
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from flowrt.engine.processes.arena import SMALLEST, Arena, Place

Message = tuple[Any, ...]
Parcel = tuple[bytes, list[Place]]


class Link:
    def __init__(self, connection: Connection, outgoing: Arena, incoming: Arena) -> None:
        #: Messages that can wake an actor. The run is not quiet while one is on its way.
        self.sent = self.received = 0
        self.on_post: Callable[[], None] = lambda: None
        self._connection, self._outgoing, self._incoming = connection, outgoing, incoming
        self._waking: list[Message] = []
        self._reports: list[Message] = []
        self._lock, self._writing = threading.Lock(), threading.Lock()

    @classmethod
    def pair(cls) -> tuple["Link", "Link"]:
        (here, there), arenas = multiprocessing.Pipe(), (Arena(), Arena())
        return cls(here, *arenas), cls(there, *arenas[::-1])

    def post(self, *message: Any) -> None:
        with self._lock:
            self._waking.append(message)
            self.sent += 1
        self.on_post()

    def report(self, *message: Any) -> None:
        """Post a message that wakes nobody, and so is not counted."""
        with self._lock:
            self._reports.append(message)

    def flush(self) -> None:
        if not (self._waking or self._reports or self._incoming.released):
            return
        with self._writing:
            with self._lock:
                waking, reports, self._waking, self._reports = self._waking, self._reports, [], []
            released = self._incoming.released
            places = [released.popleft() for _ in range(len(released))]
            with contextlib.suppress(OSError):  # The reader learns that the other side is gone.
                self._connection.send_bytes(pickle.dumps((waking, reports, places)))

    def listen(
        self, handle: Callable[[Message], None], on_end: Callable[[], None]
    ) -> threading.Thread:
        def read() -> None:
            while True:
                try:
                    waking, reports, places = pickle.loads(self._connection.recv_bytes())
                except (EOFError, OSError):
                    return on_end()
                with self._lock:
                    for place in places:
                        self._outgoing.recycle(place)
                for message in waking:
                    handle(message)
                    self.received += 1  # Only now, when whoever it woke counts as awake.
                for message in reports:
                    handle(message)

        context = contextvars.copy_context()
        thread = threading.Thread(target=context.run, args=(read,), name="flowrt link", daemon=True)
        thread.start()
        return thread

    def close(self) -> None:
        self._connection.close()

    def pack(self, token: object) -> Parcel:
        places: list[Place] = []

        def stays_inline(buffer: pickle.PickleBuffer) -> bool:
            data = buffer.raw()
            with self._lock:
                place = self._outgoing.store(data) if len(data) >= SMALLEST else None
            places.extend([place] if place else [])
            return place is None

        return pickle.dumps(token, protocol=5, buffer_callback=stays_inline), places

    def unpack(self, parcel: Parcel) -> Any:
        return pickle.loads(parcel[0], buffers=map(self._incoming.view, parcel[1]))
