"""A damaged stream keeps the pictures that can be decoded, and says what it lost."""

import re

import numpy as np
import pytest
from support.mpeg4_headers import layer
from support.video import VOP_START, decode, encode, ffmpeg_pictures, our_pictures, vops

import flowrt as fr

STREAM = encode(count=9, g=3)
EXPECTED = ffmpeg_pictures(STREAM)
VOPS = [match.start() for match in re.finditer(VOP_START, STREAM)]


def ruined(data, at):
    return data[:at] + b"\0\x01\0\x01" + data[at + 4 :]


def changed_macroblocks(picture, other):
    differs = (picture.y != other.y).reshape(-1, 16, picture.width // 16, 16).any(axis=(1, 3))
    return np.flatnonzero(differs)


@pytest.mark.parametrize("grain", ["batch", "row", "macroblock"])
def test_a_cut_picture_is_completed_from_the_one_before(grain, capfd):
    stream = encode(128, 96, 3)
    expected, last = ffmpeg_pictures(stream), stream.rindex(VOP_START)
    *whole, cut = our_pictures(stream[: (last + 3 * len(stream)) // 4], grain=grain)
    assert whole == expected[:2]
    assert cut[:16] == expected[2][:16]
    assert cut[-8:] == expected[1][-8:]
    assert "picture 2 is damaged" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("settings", "marker"),
    [
        ({}, rb"\0\0[\x02-\xff]"),
        ({"bf": 1}, rb"\0\0[\x02-\xff]"),
        ({"data_partitioning": 1}, rb"\0\0[\x02-\xff]"),
        ({"codec": "h263", "container": "h263"}, rb"\0\0[\x84-\xff]"),
    ],
    ids=["P", "B", "partitioned", "H.263"],
)
def test_decoding_goes_on_at_the_next_packet(settings, marker):
    stream = encode(176, 144, 3, ps=100, qmax=4, **settings)
    at = [match.start() for match in re.finditer(marker, stream)][-6] + 12
    shown = 1 if "bf" in settings else 2
    changed = changed_macroblocks(decode(ruined(stream, at))[shown], decode(stream)[shown])
    assert 0 < len(changed) <= changed[-1] - changed[0] + 1 <= 33
    assert changed[-1] < 98


def test_a_packet_whose_blocks_are_damaged_keeps_its_motion():
    stream = encode(176, 144, 2, data_partitioning=1, qmax=4)
    (first, second), (_, concealed) = decode(stream), decode(ruined(stream, len(stream) - 200))
    copy_error, our_error = (abs(it.y - second.y.astype(int)).mean() for it in (first, concealed))
    assert 0 < our_error < copy_error / 2


def test_decoding_recovers_at_the_next_intra_picture():
    pictures = our_pictures(ruined(STREAM, VOPS[1] + 20))
    assert pictures[0] == EXPECTED[0]
    assert pictures[1] != EXPECTED[1]
    assert pictures[3:] == EXPECTED[3:]


@pytest.mark.parametrize("grain", ["batch", "macroblock"])
def test_a_stream_that_starts_in_mid_sequence_is_decoded_from_grey(grain, capfd):
    late = STREAM[VOPS[1] :]
    pictures = our_pictures(b"junk" + late, grain=grain)
    assert pictures == ffmpeg_pictures(STREAM[: VOPS[0]] + late)
    assert pictures[2:] == EXPECTED[3:]
    assert "builds on is missing" in capfd.readouterr().err


@pytest.mark.parametrize("first", range(1, 8))
def test_b_vops_whose_references_came_before_the_start_are_dropped(first):
    packets = vops(encode(count=14, bf=2, g=6))
    stream = packets[0][: packets[0].index(VOP_START)] + b"".join(packets[first:])
    # FFmpeg also shows the grey picture that stands in for a missing reference.
    expected = [each for each in ffmpeg_pictures(stream) if set(each) != {128}]
    assert our_pictures(stream) == expected


def test_a_damaged_header_costs_only_its_picture(capfd):
    assert our_pictures(STREAM[: VOPS[8] + 5]) == EXPECTED[:8]
    assert "picture 8 is damaged" in capfd.readouterr().err


def test_a_damaged_repeat_of_the_layer_costs_nothing(capfd):
    broken = layer(64, 48, size="0" * 29)
    assert our_pictures(STREAM[: VOPS[4]] + broken + STREAM[VOPS[4] :]) == EXPECTED
    assert "a header before it is skipped" in capfd.readouterr().err


def test_a_later_header_that_calls_for_another_tool_costs_only_its_pictures(capfd):
    other = layer(64, 48, video_object_layer_shape="01")
    assert (
        our_pictures(STREAM[: VOPS[4]] + other + STREAM[VOPS[4] :]) == EXPECTED[:4] + EXPECTED[6:]
    )
    assert "shape coding" in capfd.readouterr().err


def test_a_ruined_stream_gives_one_warning(capfd):
    assert len(decode(STREAM + STREAM[VOPS[8] : VOPS[8] + 12] * 50)) == 59
    assert capfd.readouterr().err.count("damaged") == 1


@pytest.mark.parametrize(("coded", "shown"), [(0, 0), (1, 3), (2, 1), (3, 2)])
def test_strictness_names_the_picture_by_its_place_in_display(coded, shown):
    packets = vops(encode(count=4, bf=2, qmax=3))
    packets[coded] = packets[coded][:-40]
    with pytest.raises(fr.InputError, match=f"Picture {shown} is damaged") as raised:
        decode(b"".join(packets), strict=True)
    assert raised.value.exit_status == 1
