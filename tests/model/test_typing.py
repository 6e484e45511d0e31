"""mypy flags the marked lines of a user's program, and no others."""

import re
import subprocess
import sys
from pathlib import Path

import flowrt as fr

PROGRAM = """
from collections.abc import Iterator
import flowrt as fr

@fr.actor
def numbers(*, count: int) -> Iterator[int]:
    yield from range(count)

@fr.actor(pure=True)
def mix(x: int, y: int, *, gain: float = 1) -> float:
    return gain * (x + y)

@fr.actor
def many(a: int, b: int, c: int, d: int, e: int, *, gain: float) -> None: ...

class Stage(fr.Actor):
    level = fr.In[float]()
    label = fr.In[str]()
    out = fr.Out[int]()

    def __init__(self, size: int) -> None: ...

    @fr.action
    def go(self, level: float) -> None:
        self.out.put(1)
        self.out.put("one")  # wrong

numbers(count="3")  # wrong
numbers()  # wrong
mix(gane=2)  # wrong
Stage(size="3")  # wrong
many(gain=2)
net, mixer = fr.Network(), mix(gain=2)
a, b = Stage(1), Stage(2).replicated(2).skipping(OSError).named("b")
net.connect(a.out, b.level, capacity=2)
net.connect(a.out, b.label)  # wrong
net.connect(b.level, a.out)  # wrong
net.connect(a, b, drop="old")  # wrong
net.connect(numbers(count=3), mixer.x)
net.connect(mixer.out, b.label)
net.connect(b.errors, a)
net.connect(a.out, *[mix() for _ in range(3)], b.level)
net.connect(*[mix() for _ in range(3)])
"""


def test_mypy_flags_mistakes(tmp_path):
    # An editable install is hidden from mypy. The rest of flowrt only makes the test slow.
    package = tmp_path / "flowrt"
    package.mkdir()
    source = Path(fr.__file__).parent
    for name in ("__init__.py", "model"):
        (package / name).symlink_to(source / name)
    (tmp_path / "program.py").write_text(PROGRAM)
    options = ["--strict", "--follow-imports=silent", "--no-site-packages", "program.py"]
    done = subprocess.run(
        [sys.executable, "-m", "mypy", *options], cwd=tmp_path, capture_output=True, text=True
    )
    flagged = set(map(int, re.findall(r"^program.py:(\d+): error", done.stdout, re.MULTILINE)))
    marked = {at for at, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# wrong")}
    assert flagged == marked, done.stdout + done.stderr
