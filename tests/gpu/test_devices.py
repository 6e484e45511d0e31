"""Which actor runs where, and what happens at the borders."""

import collections
import dataclasses
import subprocess
import sys

import numpy as np
import pytest
from support.gpu_parts import scale, transform
from support.parts import Collect, chain, emit

import flowrt as fr
from flowrt.engine.devices import choice, loading
from flowrt.kernels import gpu, kernel, scalar
from flowrt.trace import assembly

ROWS = [np.arange(3, dtype=np.float32) + number for number in range(4)]


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setenv("NUMBA_ENABLE_CUDASIM", "0")
    monkeypatch.setattr(choice, "_DRIVER", "libabsent.so")


def where(*devices):
    @fr.actor(devices=devices)
    def probe(names):
        return (*names, fr.device().name)

    return probe()


def places(*parts, **options):
    sink = Collect()
    fr.run(chain(emit(items=[()]), *parts, sink), trace=False, **options)
    return " ".join(sink.items[0])


@pytest.mark.cuda
@pytest.mark.parametrize(
    ("device", "expected"),
    [
        (None, "cpu cpu cuda cpu cuda"),
        ("cpu", "cpu cpu cpu cpu cuda"),
        ("cuda", "cpu cuda cuda cpu cuda"),
        ("auto", "cpu cuda cuda cpu cuda"),
    ],
)
def test_an_actors_own_choice_wins_then_the_runs_then_its_first(device, expected):
    fixed = [where("cpu", "cuda").on_device(name) for name in ("cpu", "cuda")]
    parts = where("cpu"), where("cpu", "cuda"), where("cuda", "cpu"), *fixed
    assert places(*parts, device=device) == expected


@pytest.mark.cuda
def test_a_network_asks_those_of_its_actors_that_can():
    first, last = where("cpu"), where("cpu", "cuda")
    inner = chain(first, last).on_device("cuda")
    inner.expose(names=first.names, out=last.out)
    assert places(inner) == "cpu cuda"


@pytest.mark.cuda
def test_a_worker_process_keeps_to_the_cpu():
    parts = where("cpu", "cuda").in_process(), where("cpu", "cuda")
    assert places(*parts, device="cuda") == "cpu cuda"


@pytest.mark.parametrize(
    ("make", "device", "message"),
    [
        (lambda: where("cuda"), "cpu", "probe runs only on cuda, not on cpu"),
        (lambda: where("cpu").on_device("cuda"), None, "probe runs only on cpu, not on cuda"),
        (lambda: where("cuda").in_process(), None, "it is in a worker process"),
        (lambda: where("gpu"), None, "no device called 'gpu'"),
        (lambda: where("cpu"), "cdua", "Did you mean 'cuda'"),
    ],
)
def test_what_cannot_be_is_refused(make, device, message):
    with pytest.raises(fr.NetworkError, match=message):
        places(make(), device=device)


def test_without_a_gpu_auto_falls_back_and_says_so(no_gpu, capsys):
    assert places(where("cpu", "cuda"), device="auto") == "cpu"
    assert "running on the CPU" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("devices", "device", "who"),
    [(["cpu"], "cuda", "--device cuda"), (["cuda"], "auto", "probe"), (["cuda"], None, "probe")],
)
def test_without_a_gpu_what_needs_one_is_refused(no_gpu, devices, device, who):
    with pytest.raises(fr.InputError, match=f"^{who} needs a GPU, but NVIDIA's driver") as refusal:
        places(where(*devices), device=device)
    assert refusal.value.exit_status == 2


def test_a_run_on_the_cpu_loads_no_numba():
    program = """if True:
        import sys, flowrt as fr
        @fr.actor(devices=("cpu", "cuda"))
        def once():
            yield fr.device().zeros(3, int)
        net = fr.Network()
        net.discard(once())
        fr.run(net, trace=False)
        assert "numba" not in sys.modules"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.cuda
def test_tokens_stay_on_the_device_and_all_work_is_traced():
    second, sinks = scale(plus=1), [Collect(), Collect()]
    net = chain(emit(items=ROWS), scale(), second, sinks[0])
    net.connect(second, sinks[1])
    trace = assembly.load(fr.run(net, device="cuda").trace)

    for sink in sinks:
        np.testing.assert_array_equal(sink.items, np.multiply(ROWS, 4) + 1)
    sizes = collections.defaultdict(list)
    for work in trace.device_work:
        sizes[trace.header.actors[work.actor].name, work.kind] += work.size
        assert all(
            0 < a <= b <= trace.end.time for a, b in zip(work.queued, work.start, strict=True)
        )
    assert sizes == {
        ("scale", "upload"): [12] * 4,
        ("scale", "kernel"): [24] * 4,
        ("scale_2", "kernel"): [24] * 4,
        ("scale_2", "download"): [12] * 4,
    }
    on_gpu = [actor.name for actor in trace.header.actors if actor.device == "cuda"]
    assert on_gpu == ["scale", "scale_2"]
    assert trace.header.machine.gpu
    assert {channel.bytes for channel in trace.channels} == {48}


@dataclasses.dataclass(frozen=True)
class Parcel:
    label: str
    parts: dict


@pytest.mark.cuda
def test_arrays_inside_a_token_come_back():
    @fr.actor(devices=["cuda"])
    def wrap(row):
        return Parcel("row", {"both": (gpu.asarray(row), row), "list": [gpu.zeros(2, int)]})

    sink = Collect()
    fr.run(chain(emit(items=ROWS[:1]), wrap(), sink), trace=False)
    (parcel,) = sink.items
    assert parcel.label == "row"
    assert parcel.parts["list"][0].tolist() == [0, 0]
    assert [row.tolist() for row in parcel.parts["both"]] == [[0, 1, 2]] * 2
    assert not parcel.parts["both"][0].flags.writeable


@pytest.mark.cuda
def test_a_sent_array_is_read_only_and_a_writer_gets_its_own():
    def negate(row):
        transform.over(len(row))(row, row, -1, 0)
        return row

    source, changed, kept = scale(), Collect(), Collect()
    net = chain(
        emit(items=ROWS), source, fr.actor(devices=["cuda"], writes="row")(negate)(), changed
    )
    net.connect(source, kept)
    fr.run(net, device="cuda", trace=False)
    np.testing.assert_array_equal(kept.items, np.multiply(ROWS, 2))
    np.testing.assert_array_equal(changed.items, np.multiply(ROWS, -2))

    net = chain(emit(items=ROWS), scale(), fr.actor(devices=["cuda"])(negate)(), Collect())
    with pytest.raises(fr.ActorError, match="say that the input writes"):
        fr.run(net, device="cuda", trace=False)


@pytest.mark.cuda
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_loop_through_the_border_keeps_its_initial_token(device):
    @fr.actor
    def add(row, total):
        return row + total

    adder, double, sink, net = add(), scale(), Collect(), fr.Network()
    net.connect(emit(items=ROWS), adder.row)
    net.connect(adder, double, sink)
    net.connect(double, adder.total, initial=[ROWS[0] * 0], capacity=1)
    result = fr.run(net, device=device, trace=False)
    assert [row[0] for row in sink.items] == [0, 2, 8, 22]
    assert not result.leftovers


@pytest.mark.cuda
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_class_keeps_its_state_on_its_device(device):
    class Latest(fr.Actor, devices=("cpu", "cuda")):
        row, out = fr.In(), fr.Out()

        def start(self):
            self.rows = fr.device().copy(np.zeros((2, 3), np.float32))

        @fr.action
        def keep(self, row):
            self.rows[0] = self.rows[1]
            self.rows[1] = row

        def finish(self):
            self.out.put(self.rows)

    sink = Collect()
    fr.run(chain(emit(items=ROWS), Latest(), sink), device=device, trace=False)
    np.testing.assert_array_equal(sink.items, [ROWS[2:]])


def test_compiling_is_announced_once_with_a_count(capsys, monkeypatch):
    monkeypatch.setattr(loading, "_loaded", set())
    scope = {}
    exec("def first(x): pass\ndef second(x): pass", scope)  # With no file, they are never cached.
    first, second = (kernel(scalar(int))(scope[name]) for name in ("first", "second"))

    @fr.actor
    def prepare(token):
        fr.device().compile(first, among=[second])
        return token

    fr.run(chain(emit(items=[1, 2]), prepare(), Collect()), trace=False)
    assert capsys.readouterr().err.count("compiling first (1 of 2), on its first use only") == 1


def test_the_cpus_large_arrays_start_on_a_cache_line():
    source = np.arange(300_000, dtype=np.float32).reshape(-1, 3).T
    copy, zeros = fr.device().copy(source), fr.device().zeros(100_000, "f8")
    np.testing.assert_array_equal(copy, source, strict=True)
    assert not zeros.any()
    assert all(a.flags.c_contiguous and a.ctypes.data % 64 == 0 for a in (copy, zeros))
