"""Running an app again and again for `flowrt tune`, each time in a process of its own."""

import contextlib
import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from flowrt import plans
from flowrt.errors import InputError
from flowrt.profile.tuning.tuner import Ran, RunFailed
from flowrt.trace import assembly, reader, records

#: A run is stopped after so many times the usual, and so many seconds in which it may compile.
_PATIENCE, _COMPILING_S = 4, 10
#: The first run may compile before it fires. Between these times, the clock is stopped for that.
_USUAL_START_S, _LONGEST_START_S = 5, 300
#: A run ends this soon after SIGTERM, or is killed.
_GRACE_S = 3
_BLOCK_BYTES, _MOST_MESSAGE_BYTES = 1 << 16, 1 << 16


class FreshRuns:
    def __init__(
        self,
        app: str,
        options: Sequence[str],
        arguments: Sequence[str],
        folder: Path,
        deadline: float,
    ) -> None:
        self._command = [sys.executable, "-P", "-m", "flowrt", "run", app, *options]
        self._arguments, self._folder, self.deadline = arguments, folder, deadline
        self._input = folder / "input"
        self._lengths: list[float] = []
        self._count = 0

    def run(self, plan: plans.Plan) -> Ran | None:
        self._count += 1
        began, trace = time.monotonic(), self._folder / f"{self._count}.trace"
        options = [*self._following(plan), "--trace", str(trace), "--log-level", "error"]
        options += ["--trace-limit", "1TB"]
        with (self._folder / "errors").open("w+b") as errors:
            status = self._wait([*self._command, *options, "--", *self._arguments], errors, trace)
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - _MOST_MESSAGE_BYTES))
            message = errors.read().decode(errors="replace").strip()
        if status is None:
            return None
        if status:
            message = message.removesuffix(f"Trace: {trace}").rstrip()  # That is not kept.
            raise RunFailed(message or f"The app ended with status {status}.", max(status, 1))
        first, last = assembly.load_whole(trace).extent
        self._lengths.append(time.monotonic() - began)
        return Ran((last - first) / 1e9, trace)

    def runs_left(self) -> int:
        return int((self.deadline - time.monotonic()) / self._usual_s)

    def _following(self, plan: plans.Plan) -> list[str]:
        """The user's own file is passed on as it is, so that a mistake is told by its line."""
        file = Path(plan.source.name)
        if not (plan.source.lines and file.is_file()):
            file = self._folder / "plan.toml"
            file.write_text(plans.as_toml(plan), encoding="utf-8")
        return [f"--plan={file}", *[f"--lanes={plan.lanes}"] * bool(plan.lanes)]

    @property
    def _usual_s(self) -> float:
        return statistics.median_low(self._lengths)

    def _wait(self, command: list[str], errors: IO[bytes], trace: Path) -> int | None:
        is_first = not self._input.exists()
        self._input.touch()
        with self._input.open("rb") as kept:
            stdin = subprocess.PIPE if is_first else kept
            child = subprocess.Popen(command, stdin=stdin, stdout=subprocess.DEVNULL, stderr=errors)
        try:
            if child.stdin:
                threading.Thread(target=self._pass_on, args=(child.stdin,), daemon=True).start()
                self._wait_for_a_firing(child, trace)
            limit = self.deadline - time.monotonic()
            if self._lengths:
                patience = _PATIENCE * max(self._lengths[-2:]) + _COMPILING_S
                limit = min(limit + self._usual_s, patience)
            return child.wait(max(limit, 0))
        except subprocess.TimeoutExpired:
            return None
        finally:
            _stop(child)

    def _wait_for_a_firing(self, child: "subprocess.Popen[bytes]", trace: Path) -> None:
        for second in range(_LONGEST_START_S):
            if child.poll() is not None or time.monotonic() > self.deadline or _has_fired(trace):
                return
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(1)
            self.deadline += second >= _USUAL_START_S

    def _pass_on(self, pipe: IO[bytes]) -> None:
        """Keep what the first run is given of standard input, so that the others get it too."""
        with contextlib.suppress(OSError), pipe, self._input.open("ab", buffering=0) as kept:
            while not os.isatty(0) and (block := os.read(0, _BLOCK_BYTES)):
                kept.write(block)
                pipe.write(block)
                pipe.flush()


def _has_fired(trace: Path) -> bool:
    try:
        return any(isinstance(record, records.Chunk) for record in reader.read(trace))
    except (InputError, ValueError):  # It has not been begun.
        return False


def _stop(child: "subprocess.Popen[bytes]") -> None:
    child.terminate()
    try:
        child.wait(_GRACE_S)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()
