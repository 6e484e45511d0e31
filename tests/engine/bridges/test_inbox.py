"""Sending into a network from other threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.parts import Collect, chain, same

import flowrt as fr


def test_many_threads_lose_nothing_and_each_keeps_its_order():
    inbox, sink = fr.Inbox(capacity=3), Collect()

    def send(thread):
        for n in range(200):
            inbox.send((thread, n))

    with ThreadPoolExecutor(5) as pool:
        run = pool.submit(fr.run, chain(inbox, sink, capacity=2))
        with inbox:
            list(pool.map(send, range(4)))
        run.result()
    for thread in range(4):
        assert [n for sender, n in sink.items if sender == thread] == list(range(200))


def test_it_is_bounded():
    inbox = fr.Inbox(capacity=2)
    assert [inbox.offer(token) for token in (None, 2, 3)] == [True, True, False]
    with pytest.raises(TimeoutError):
        inbox.send(4, timeout=0.001)
    inbox.close()
    with pytest.raises(fr.InboxClosed):
        inbox.send(5)
    assert list(fr.Stream(inbox)) == [None, 2]


def test_a_blocked_sender_learns_that_the_run_is_over():
    inbox = fr.Inbox(capacity=1)
    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(lambda: [inbox.send(n) for n in range(100)])
        fr.run(chain(inbox, Collect(limit=2), capacity=1))
        with pytest.raises(fr.InboxClosed):
            sending.result()


def test_stopping_loses_nothing_that_was_accepted():
    inbox, sink = fr.Inbox(), Collect()
    net = chain(inbox, sink, capacity=1)
    for n in range(5):
        inbox.send(n)
    net.stop()
    fr.run(net)
    assert sink.items == list(range(5))


def test_a_token_costs_one_firing_and_no_thread():
    inbox, before = fr.Inbox(), set(threading.enumerate())
    stream, threads = fr.Stream(inbox, same(), lanes=1), set()
    replies = iter(stream)
    for n in range(50):
        inbox.send(n)
        assert next(replies) == n
        threads |= set(threading.enumerate()) - before
    inbox.close()
    assert list(replies) == []
    assert stream.result.firings == 3 * 50 + 1
    assert len(threads) <= 2
