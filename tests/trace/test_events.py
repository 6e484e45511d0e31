import numpy as np
import pytest
import structlog
from support.parts import Collect, chain, dumped, emit

import flowrt as fr

log = structlog.get_logger()


@fr.actor
def tell(x) -> None:
    if x is not None and x != "quiet":
        log.warning("seen", value=x)
        log.debug("in detail")


def test_an_actors_event_reaches_the_trace_and_the_console_with_its_actor_and_firing(capsys):
    trace = fr.run(chain(emit(items=["quiet", "quiet", 7]), tell())).trace
    (event,) = dumped(trace, "seen")
    assert event.items() >= {"actor": "tell", "firing": 2, "value": 7, "level": "warning"}.items()
    assert not dumped(trace, "in detail")
    out, err = capsys.readouterr()
    assert (out, err) == ("", "[warning  ] seen actor=tell firing=2 value=7\n")


def test_an_events_own_keys_neither_replace_the_dumps_nor_are_lost():
    @fr.actor
    def credit(x) -> None:
        log.info("token", actor="Garbo", time_s="noon", time_s_=1)

    (event,) = (e for e in dumped(fr.run(chain(emit(items=[1]), credit())).trace) if "level" in e)
    assert (event["actor"], event["actor_"]) == ("credit", "Garbo")
    assert (type(event["time_s"]), event["time_s_"], event["time_s__"]) == (float, "noon", 1)


def test_the_level_quietens_the_console_and_not_the_trace(capsys):
    trace = fr.run(chain(emit(items=[7]), tell()), log_level="error").trace
    assert len(dumped(trace, "seen")) == 1
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("value", "recorded"),
    [
        (np.float32(0.5), 0.5),
        (2**70, str(2**70)),
        (float("nan"), "nan"),
        ({1: (2, b"x")}, {"1": [2, "b'x'"]}),
        ([np.zeros(1000, np.uint8)], ["uint8[1000](0, 0, 0, 0, ...)"]),
        ("\udc80", "\\udc80"),
    ],
)
def test_any_value_can_be_logged(value, recorded):
    (event,) = dumped(fr.run(chain(emit(items=[value]), tell())).trace, "seen")
    assert event["value"] == recorded


def test_text_cannot_act_on_the_terminal(capsys):
    fr.run(chain(emit(items=["\x1b[2J\r"]), tell().named("\x1b]0;x\x07")))
    assert capsys.readouterr().err.rstrip("\n").isprintable()


def test_a_programs_own_configuration_keeps_the_console(capsys):
    captured = structlog.testing.LogCapture()
    structlog.configure(processors=[captured])
    try:
        trace = fr.run(chain(emit(items=[7]), tell())).trace
        log.info("afterwards")
    finally:
        structlog.reset_defaults()
    assert [(e["event"], e.get("actor")) for e in captured.entries] == [
        *(("seen", "tell"), ("in detail", "tell"), ("afterwards", None))
    ]
    assert len(dumped(trace, "seen")) == 1
    assert capsys.readouterr().err == ""


def test_summary_lines_reach_the_result():
    class Counting(Collect):
        def finish(self):
            fr.add_summary(f"{len(self.items)} items")

    assert fr.run(chain(emit(items=[1, 2]), Counting())).summary == ("2 items",)
