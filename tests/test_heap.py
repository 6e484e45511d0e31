import sys
import threading
from pathlib import Path

from flowrt import heap


def test_it_finds_files_and_the_subclasses_of_a_thread_local():
    class Connections(threading.local):
        pass

    local = Connections()
    with Path("notes.txt").open("w") as file:
        assert {id(file), id(file.buffer), id(file.buffer.raw)} <= set(map(id, heap.files()))
    assert local in heap.thread_locals()
    assert all(isinstance(one, threading.local) for one in heap.thread_locals())


def test_no_other_thread_can_run_while_it_holds_a_tuple_that_is_being_built():
    """A thread may lose the GIL before any bytecode, so look at each."""
    bystander, counts = ([],), set()

    def count(frame, *_):
        frame.f_trace_opcodes = True
        counts.add(sys.getrefcount(bystander))
        return count

    tracer = sys.gettrace()
    sys.settrace(count)
    try:
        heap.files()
    finally:
        sys.settrace(tracer)
    assert len(counts) == 1
