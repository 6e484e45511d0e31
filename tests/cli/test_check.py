import json

from support.command import example, flowrt, write_app


def test_the_figures_of_the_resampler():
    found = json.loads(flowrt("check", example("resample"), "--json").stdout)
    assert list(found["repetitions"].values()) == [147, 147, 98, 28, 32, 160]
    assert list(found["min_capacity"].values()) == [1, 4, 8, 14, 5]


def test_a_capacity_that_is_too_small():
    done = flowrt("check", example("resample"), "--capacity", 13, status=2)
    assert "by_8_7.out->by_5_7.window has a capacity of 13" in done.stderr
    assert "capacity=14" in done.stderr
    assert "1 error, 0 warnings." in done.stdout


def test_nothing_runs_or_compiles_and_the_json_stays_clean():
    app = write_app("""
        import atexit, sys
        atexit.register(lambda: print("numba" in sys.modules, file=sys.stderr))

        @fr.actor(native=True)
        def one() -> int:
            return 1

        class Fail(fr.Actor):
            x = fr.In[int]()
            def start(self): raise SystemExit(9)
            @fr.action
            def take(self, x): ...

        def network():
            print("building")
            net = fr.Network()
            net.connect(one(), Fail())
            return net
    """)
    done = flowrt("check", app, "--json")
    assert json.loads(done.stdout)["repetitions"] == {"one": 1, "fail": 1}
    assert done.stderr.split() == ["building", "False"]
