"""What keeps a process short, and that it costs the user nothing."""

import gc
import json
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from support.command import environment, flowrt, write_app

import flowrt as fr
from flowrt.cli import main
from flowrt.cli.main import COMMANDS
from flowrt.trace import assembly, events

UNNEEDED = {"PIL", "asyncio", "av", "docstring_parser", "numba", "rich", "scipy", "structlog"}

PLAIN = """
    from flowrt import actors

    def network(count: int = 3):
        '''Count.

        Args:
            count: How far.
        '''
        net = fr.Network()
        net.connect(actors.iterate(range(count)), actors.map(str), actors.collect())
        return net
"""


def python(source):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(source)],
        capture_output=True,
        text=True,
        env=environment(),
    )
    assert done.returncode == 0, done.stderr
    return done


def loaded_by(source):
    return set(python(f"{source}\nimport sys; print(*sys.modules)").stdout.split())


def loaded_by_command(*arguments):
    return loaded_by(f"from flowrt.cli import main; assert main({arguments}) == 0")


def test_a_plain_run_loads_no_other_command_and_no_library_that_it_does_not_use():
    loaded = loaded_by_command("run", str(write_app(PLAIN)), "--count", "2")
    assert "trio" in loaded
    assert not loaded & {*UNNEEDED, "multiprocessing", "flowrt.profile", "flowrt.diagram"}
    places = {f"flowrt.cli.{place.partition(':')[0]}" for _, place, _ in COMMANDS.values()}
    assert loaded & places == {"flowrt.cli.run"}


def test_a_run_from_python_loads_as_little_and_leaves_the_collector_alone():
    write_app(PLAIN)
    loaded = loaded_by(
        "import gc; before = gc.get_threshold(), gc.isenabled(), gc.get_freeze_count()\n"
        "import app, flowrt; flowrt.run(app.network())\n"
        "assert before == (gc.get_threshold(), gc.isenabled(), gc.get_freeze_count())"
    )
    assert "trio" in loaded
    assert not loaded & {*UNNEEDED, "cyclopts"}


def test_help_loads_no_engine():
    assert not loaded_by_command("--help") & {"numpy", "trio", "structlog"}


def test_every_public_name_is_there():
    assert all(getattr(fr, name).__name__ == name for name in fr.__all__)
    assert set(fr.__all__) <= set(dir(fr))
    assert not hasattr(fr, "Netwrok")


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_is_listed_as_its_own_help_begins(name, capsys):
    assert main([name, "--help"]) == 0
    summary = COMMANDS[name].summary.replace("`", "")
    assert summary in " ".join(capsys.readouterr().out.split())


def test_main_leaves_the_collector_of_a_program_that_calls_it(monkeypatch):
    monkeypatch.setattr(events, "default", None)  # The command sets it for the process.
    before = gc.get_threshold(), gc.get_freeze_count()
    assert main(["run", str(write_app(PLAIN))]) == 0
    assert (gc.get_threshold(), gc.get_freeze_count()) == before


@pytest.mark.parametrize(("choice", "threshold"), [("", None), ("gc.set_threshold(123)", 123)])
def test_actors_run_with_the_usual_collector_or_the_one_that_the_app_chose(choice, threshold):
    app = write_app(f"""
        import gc
        from flowrt import actors
        {choice}

        @fr.actor
        def tell(x) -> None:
            print(gc.isenabled(), gc.get_threshold()[0], gc.get_freeze_count() > 10_000)

        def network():
            net = fr.Network()
            net.connect(actors.iterate([0]), tell())
            return net
    """)
    usual = python("import gc; print(gc.get_threshold()[0])").stdout.strip()
    assert flowrt("run", app).stdout.split() == ["True", str(threshold or usual), "True"]


def test_a_plain_run_leaves_nothing_for_the_exit_to_search():
    write_app(PLAIN)
    told = python("""
        import atexit, gc, sys
        atexit.register(lambda: print(len(gc.get_objects())))
        from flowrt.cli import main
        sys.argv[1:] = "run", "app.py"
        main()
    """)
    assert int(told.stdout) < 100


def test_what_an_app_leaves_open_is_written_at_the_exit():
    app = write_app("""
        import atexit
        from flowrt import actors

        atexit.register(print, "handler")
        loose = open("loose.txt", "w")

        class Sink(fr.Actor):
            x = fr.In[str]()
            shared = open("shared.txt", "w")

            @fr.action
            def write(self, x):
                for file in loose, self.shared:
                    file.write(x)

        def network():
            net = fr.Network()
            net.connect(actors.iterate("abc"), Sink())
            return net
    """)
    assert flowrt("run", app).stdout == "handler\n"
    assert Path("loose.txt").read_text() == Path("shared.txt").read_text() == "abc"


@pytest.mark.parametrize("held", ["Last()", "waiting(); next(Last.held)"])
def test_a_finaliser_in_a_cycle_runs_at_the_exit(held):
    app = write_app(f"""{PLAIN}
    class Last:
        def __del__(self):
            print("finalised")

    def waiting():
        try:
            yield
        finally:
            print("finalised")

    Last.held = {held}
    """)
    assert flowrt("run", app).stdout == "finalised\n"


def test_structlog_reaches_the_trace_though_it_is_first_imported_in_a_firing():
    app = write_app("""
        import sys
        from flowrt import actors

        @fr.actor
        def tell(x) -> None:
            assert "structlog" not in sys.modules
            import structlog
            structlog.get_logger().warning("late", x=x)

        def network():
            net = fr.Network()
            net.connect(actors.iterate([7]), tell())
            return net
    """)
    done = flowrt("run", app, "--log-json", "--trace", "late.trace")
    shown = json.loads(done.stderr.splitlines()[0])
    assert done.stdout == ""
    assert shown == {"event": "late", "actor": "tell", "firing": 0, "x": 7, "level": "warning"}
    assert [event.event for event in assembly.load(Path("late.trace")).events] == ["late"]


def test_debug_events_are_shown_by_a_run_that_had_no_other_use_for_structlog():
    assert "debug" in flowrt("run", write_app(PLAIN), "--log-level", "debug").stderr
