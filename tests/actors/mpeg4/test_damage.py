"""A damaged stream keeps the pictures that can be decoded, and says what it lost."""

import re

import pytest
from support.mpeg4_writer import layer
from support.video import VOP_START, decode, encode, ffmpeg_pictures, our_pictures

STREAM = encode(count=9, g=3)
EXPECTED = ffmpeg_pictures(STREAM)
VOPS = [match.start() for match in re.finditer(VOP_START, STREAM)]


@pytest.mark.parametrize("grain", ["picture", "row", "macroblock"])
def test_a_cut_picture_is_completed_from_the_one_before(grain, capfd):
    *whole, cut = our_pictures(STREAM[: (VOPS[8] + len(STREAM)) // 2], grain=grain)
    assert whole == EXPECTED[:8]
    assert cut[:16] == EXPECTED[8][:16]
    assert cut[-8:] == EXPECTED[7][-8:]
    assert "a picture is damaged" in capfd.readouterr().err


def test_decoding_recovers_at_the_next_intra_picture():
    at = VOPS[1] + 20
    pictures = our_pictures(STREAM[:at] + bytes(8) + STREAM[at + 8 :])
    assert pictures[0] == EXPECTED[0]
    assert pictures[1] != EXPECTED[1]
    assert pictures[3:] == EXPECTED[3:]


def test_vops_before_the_first_header_are_skipped(capfd):
    assert our_pictures(STREAM[VOPS[1] - 5 :]) == EXPECTED[3:]
    assert "skipped VOPs that had no header" in capfd.readouterr().err


@pytest.mark.parametrize("grain", ["picture", "macroblock"])
def test_a_missing_reference_is_reported(grain, capfd):
    pictures = our_pictures(STREAM[: VOPS[0]] + STREAM[VOPS[1] :], grain=grain)
    assert pictures[2:] == EXPECTED[3:]
    assert "reference is missing" in capfd.readouterr().err


def test_a_damaged_header_costs_only_its_picture(capfd):
    pictures = our_pictures(STREAM[: VOPS[8] + 5])
    assert pictures == EXPECTED[:8]
    assert "skipped a damaged header" in capfd.readouterr().err


def test_a_later_header_that_calls_for_another_tool_costs_only_its_pictures(capfd):
    pictures = our_pictures(STREAM[: VOPS[4]] + layer(64, 48, interlaced="1") + STREAM[VOPS[4] :])
    assert pictures == EXPECTED[:4] + EXPECTED[6:]
    assert "interlace" in capfd.readouterr().err


def test_a_ruined_stream_gives_few_warnings(capfd):
    assert len(decode(STREAM + STREAM[VOPS[8] : VOPS[8] + 12] * 50)) == 59
    warnings = capfd.readouterr().err
    assert warnings.count("a picture is damaged") == 3
    assert "faults=47" in warnings
