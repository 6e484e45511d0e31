import sys

import pytest
from support.command import flowrt, write_app
from support.terminal import on_terminal

APP = """
    import sqlite3, time
    import structlog

    chatted = []

    @fr.actor
    def numbers():
        for n in range(3):
            while len(chatted) < 20:
                time.sleep(0.01)
            yield n

    class Inspect(fr.Actor):
        x = fr.In()

        def start(self):
            self.database = sqlite3.connect(":memory:")

        @fr.action
        def look(self, x):
            if x == 1:
                breakpoint()
                self.seen = x
            if x == 2:
                net.stop()

    @fr.actor
    def chatter() -> None:
        chatted.append(None)
        fr.progress("chatting", len(chatted))
        time.sleep(0.02)
        print("chat")
        structlog.get_logger().info("chat")

    net = fr.Network()

    def network():
        net.connect(numbers().on_lane(0), Inspect().on_lane(0))
        net.add(chatter().on_lane(1))
        return net
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_on_a_terminal_the_prompt_has_it_alone():
    with on_terminal("run", write_app(APP), "--lanes", "2") as terminal:
        assert "chatting" in terminal.read_until("(Pdb) ")
        terminal.type("!a = len(chatted); time.sleep(0.3); print(len(chatted) - a <= 1, 6 * 7)\n")
        assert terminal.read_until("(Pdb) ").endswith("7)\nTrue 42\n(Pdb) ")
        terminal.interrupt()
        assert "chat" not in terminal.read_until("KeyboardInterrupt")
        terminal.read_until("(Pdb) ")
        terminal.type("p self.database.execute('select 2 * 4').fetchone()\n")
        assert "(8,)" in terminal.read_until("(Pdb) ")
        terminal.type("continue\n")
        assert "firings in" in terminal.read_until(None)
        assert terminal.process.wait(60) == 0


@pytest.mark.parametrize(("typed", "status"), [("next\n" * 5, 0), ("quit\n", 130), ("", 130)])
def test_through_pipes(typed, status):
    commands = {"stdin": None, "input": "p 'x is', x\n" + typed}
    done = flowrt("run", write_app(APP), "--lanes", "2", status=status, **commands)
    assert "('x is', 1)" in done.stdout
    assert "Traceback" not in done.stderr
    assert "engine" not in done.stdout
