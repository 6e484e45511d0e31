"""All that can be known of the path to a real card, without one."""

import ctypes
import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent

pytest.importorskip("numba_cuda", reason="the cuda extra is not installed")


def python(*arguments, **variables):
    paths = os.pathsep.join(map(str, [HERE, HERE.parent]))
    environment = os.environ | {"PYTHONPATH": paths, "NUMBA_ENABLE_CUDASIM": "0"} | variables
    done = subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.timeout(900)
def test_every_kernel_compiles_and_keeps_to_float32():
    assert "transform: ok" in python(HERE / "compile_kernels.py")


def test_that_check_finds_faults():
    Path("faulty.py").write_text("""if True:
        import compile_kernels
        from flowrt.kernels import gpu, writes
        @gpu.function
        def less(x):
            return x * 0.3
        @gpu.kernel(writes("f4"))
        def slips(a):
            a[0] = less(a[0])
        @gpu.kernel(writes("f4"))
        def allocates(a):
            a[0] = sorted([1, 2])[0]
        for kernel in slips, allocates:
            print(compile_kernels.fault_of(kernel)[:18])""")
    assert python("faulty.py") == "slips into float64\ndoes not compile: \n"


def test_the_oldest_and_newest_cards_get_a_cubin_and_a_later_one_gets_ptx():
    Path("cards.py").write_text("""if True:
        from flowrt.kernels.gpu import _parameters, _target
        from support.gpu_parts import transform
        source = _target.Source(transform._function, transform._parameters, False)
        for capability in (7, 5), (12, 0), (19, 0):
            binary = _target.cached_build(source, capability)
            _parameters.Parameters(source.types, binary.widths)
            print(binary.image[1:4] == b"ELF", binary.image == binary.ptx.encode() + bytes(1))""")
    assert python("cards.py").splitlines() == ["True False", "True False", "False True"]


def cuda_header():
    files = importlib.metadata.files("nvidia-cuda-runtime")
    return next(Path(file.locate()) for file in files if file.name == "cuda.h")


def test_our_prototypes_are_those_of_nvidias_header():
    from flowrt.kernels.gpu import _calls

    header = cuda_header().read_text()
    narrow = {"unsigned int": 4, "unsigned char": 1}  # The rest are pointers, handles and sizes.
    for name, ours in _calls.PROTOTYPES.items():
        parameters = re.search(rf"CUresult CUDAAPI {name}\(([^)]*)\)", header)[1].split(",")
        widths = [narrow.get(" ".join(each.split()[:-1]), 8) for each in parameters]
        assert list(map(ctypes.sizeof, ours)) == widths, name


@pytest.fixture
def mocked():
    """Runs program.py on the mock driver."""
    if sys.platform != "linux" or not (shutil.which("cc") or os.environ.get("CI")):
        pytest.skip("the mock driver needs Linux and a C compiler")
    build = ["cc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", "libcuda.so.1"]
    subprocess.run([*build, "-I", cuda_header().parent, HERE / "mock_driver.c"], check=True)
    return lambda: python("program.py", LD_LIBRARY_PATH=str(Path.cwd())).splitlines()


def test_our_calls_reach_the_driver(mocked):
    Path("program.py").write_text("""if True:
        import ctypes, struct, numpy as np, pytest
        import flowrt as fr
        from flowrt.kernels import gpu, reads
        from flowrt.trace import history
        from flowrt.trace import assembly
        from numba.cuda.descriptor import cuda_target
        from support.gpu_parts import scale, transform
        from support.parts import Collect, chain, emit

        model = cuda_target.target_context.data_model_manager[reads("f4", 2)]
        assert " ".join(model._fields) == "meminfo parent nitems itemsize data shape strides"
        a, b = gpu.asarray(np.arange(1000, dtype="f4")), gpu.zeros(1000, "f4")
        transform.compile()
        ctypes.CDLL("libcuda.so.1").cuCtxSetCurrent(None)  # As another library might.
        transform.over(1000)(a, b, 2, -0.5)
        arrays = [n for x in (a, b) for n in (0, 0, 1000, 4, x._region.address, 1000, 4)]
        floats = struct.unpack("II", struct.pack("ff", 2, -0.5))
        print(4, 1, 1, 256, 1, 1, *arrays, *floats, flush=True)

        assert gpu.fetch(a.copy())[7:9].tolist() == [7, 8]
        a[1:] = a[:-1]
        assert gpu.fetch(a)[7:9].tolist() == [6, 7]
        assert a.__dlpack_device__() == (2, 0)
        a.__dlpack__(stream=a.__cuda_array_interface__["stream"])
        with pytest.raises(MemoryError, match="GPU memory has run out"):
            gpu.empty(1 << 31, "u1")
        result = fr.run(chain(emit(items=[np.ones(4, "f4")]), scale(), Collect()), device="auto")
        trace = assembly.load(result.trace)
        assert (trace.header.machine.gpu, trace.header.machine.gpu_is_simulated) == ("Mock", False)
        assert [work.duration for work in trace.device_work] == [[250_000]] * 3""")
    received, expected, _ = mocked()
    assert received == expected


def test_the_drivers_refusals_are_explained(mocked):
    Path("program.py").write_text("""if True:
        import os, numpy as np, pytest, flowrt as fr
        from flowrt.engine.devices.choice import what_is_missing
        from flowrt.kernels import gpu
        from support.parts import Collect, chain, emit

        for name, value in {"MOCK_INIT": "100", "MOCK_VERSION": "12040", "MOCK_MAJOR": "6"}.items():
            os.environ[name] = value
            print(what_is_missing(), flush=True)
            del os.environ[name]

        @fr.actor
        def upload(row):
            return gpu.fetch(gpu.asarray(row))
        gpu.fetch(gpu.zeros(4, "f4"))
        with pytest.raises(fr.ActorError, match="forked after CUDA has started"):
            fr.run(chain(emit(items=[np.ones(4, "f4")]), upload().in_process(), Collect()))

        @fr.actor(devices=["cuda"])
        def clear(length):
            gpu.zeros(length, "f4")
        os.environ["MOCK_FAULT"] = "700"
        net = fr.Network()
        net.connect(emit(items=[4]), last := clear())
        net.discard(last.out)
        with pytest.raises(fr.ActorError, match="The GPU failed.*outside its arrays"):
            fr.run(net)""")
    no_card, old_driver, old_card = mocked()
    assert "No card is visible" in no_card
    assert "for CUDA 12.4, and 13.0 is needed" in old_driver
    assert "compute capability 6.0" in old_card
