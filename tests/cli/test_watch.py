import json
import re
import sys

import pytest
from support.command import spawn, write_app
from support.terminal import on_terminal

APP = """
    import itertools, time

    @fr.actor
    def numbers():
        yield from itertools.count()

    @fr.actor
    def same(x):
        return x

    @fr.actor
    def slow(x) -> None:
        time.sleep(0.02)

    def network(*, between: int = 0):
        net = fr.Network()
        stages = [same() for _ in range(between)]
        net.connect(numbers(), *stages, slow().named("[b]slow"), capacity=4)
        return net
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_the_table_fits_the_terminal():
    with on_terminal("run", write_app(APP), "--watch", "--between", "100") as terminal:
        terminal.read_until("of 102 actors")
        table = terminal.read_until("of 102 actors").splitlines()
        assert 20 <= len(table) <= 24
        assert max(map(len, table[:-1])) <= 80
        terminal.read_until("[b]slow")
        assert re.search(r"\d+% +[#.]{8} +[0-4]/4", terminal.read_until("\n"))
        terminal.type("\x03")
        assert "Interrupted." in terminal.read_until(None)


def test_with_no_terminal_it_writes_lines():
    with spawn("run", write_app(APP), "--watch", "--log-json") as process:
        try:
            event = next(e for e in map(json.loads, process.stderr) if e["event"] == "watch")
        finally:
            process.kill()
    slow, numbers = sorted(event["busiest"], key=lambda row: row["actor"])
    assert (slow["capacity"], numbers["capacity"]) == (4, None)
    assert slow["utilization"] > 0
    assert slow["firings_per_s"] == pytest.approx(slow["firings"] / event["time_s"])
