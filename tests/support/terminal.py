"""The `flowrt` command on a terminal of its own."""

import contextlib
import os
import re
import select
import subprocess
import sys
import time

from support.command import COMMAND, environment

_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\r")
# A session leader takes the first terminal that it opens for its own, which makes Ctrl-C a signal.
# A shell ignores that signal in what it runs in the background, and children inherit that.
_LAUNCH = """
import os, signal, sys
os.open(os.ttyname(0), os.O_RDWR)
signal.signal(signal.SIGINT, signal.SIG_DFL)
os.execv(sys.argv[1], sys.argv[1:])
"""


class Terminal:
    def __init__(self, descriptor, process):
        self.descriptor, self.process, self._unread = descriptor, process, b""

    def type(self, text):
        os.write(self.descriptor, text.encode())

    def interrupt(self):
        """Press Ctrl-C until it is answered. Python misses one that comes as it starts to read."""
        for _ in range(60):
            self.type("\x03")
            if select.select([self.descriptor], [], [], 1)[0]:
                return

    def read_until(self, text):
        """What was written up to `text`, less escape sequences. None reads to the end."""
        deadline = time.monotonic() + 60
        while text is None or text.encode() not in self._unread:
            assert time.monotonic() < deadline, self._unread
            if select.select([self.descriptor], [], [], 1)[0]:
                try:
                    self._unread += os.read(self.descriptor, 1 << 16)
                except OSError:
                    assert text is None, self._unread
                    break
        end = self._unread.index(text.encode()) + len(text) if text else len(self._unread)
        read, self._unread = self._unread[:end], self._unread[end:]
        return _ESCAPES.sub("", read.decode(errors="replace"))


@contextlib.contextmanager
def on_terminal(*arguments):
    ours, theirs = os.openpty()
    process = subprocess.Popen(
        [sys.executable, "-c", _LAUNCH, *COMMAND, *map(str, arguments)],
        **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        env=environment() | {"TERM": "xterm", "COLUMNS": "80", "LINES": "24"},
        start_new_session=True,
    )
    os.close(theirs)
    try:
        yield Terminal(ours, process)
    finally:
        process.kill()
        process.wait()
        os.close(ours)
