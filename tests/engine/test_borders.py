"""A border is woken from any thread, while the sender goes on."""

from collections import deque
from types import SimpleNamespace

from flowrt.engine.processes.borders import FarReceiver


def test_what_is_sent_during_a_crossing_crosses_next_and_before_the_end():
    edge = SimpleNamespace(drop=None)
    channel = SimpleNamespace(index=0, edge=edge, tokens=deque(), ended=False, closed=False)
    posted = []

    def pack(tokens):
        if tokens == ["first"]:
            channel.tokens.append("last")
            channel.ended = True
        return tokens

    link = SimpleNamespace(pack=pack, post=lambda *message: posted.append(message[2:]))
    link.when_ready = lambda post: post()
    border = FarReceiver(channel, link, abort=posted.append)
    channel.tokens.append("first")
    border.wake()
    border.wake()
    assert posted == [(["first"], None, False), (["last"], None, True)]
