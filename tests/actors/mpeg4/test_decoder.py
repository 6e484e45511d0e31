"""The whole decoder against FFmpeg's."""

import random

import pytest
from support.mpeg4_writer import layer, not_coded_vop, random_stream, user_data
from support.video import (
    VOP_START,
    assert_same_pictures,
    decode,
    encode,
    feed,
    ffmpeg_pictures,
    our_pictures,
    run_chain,
)

import flowrt as fr
from flowrt.actors.mpeg4 import decoder

ENCODER_SETTINGS = {
    "plain": {},
    "intra only": {"g": 1},
    "four vectors": {"flags": "+mv4"},
    "ac prediction": {"flags": "+aic", "g": 2},
    "finest": {"qmin": 1, "qmax": 1, "flags": "+aic+mv4"},
    "coarsest": {"qmin": 31, "qmax": 31},
    "dquant": {"lumi_mask": 0.5, "scplx_mask": 0.5, "flags": "+aic", "b": 50_000},
    "video packets": {"ps": 50, "flags": "+aic+mv4"},
    "rate-distortion": {"mbd": "rd", "trellis": 1, "flags": "+aic+mv4", "mpv_flags": "+qp_rd"},
}


def assert_decodes_like_ffmpeg(stream, **settings):
    assert_same_pictures(our_pictures(stream, **settings), ffmpeg_pictures(stream))


@pytest.mark.parametrize("settings", ENCODER_SETTINGS.values(), ids=ENCODER_SETTINGS)
def test_encoder_settings(settings):
    assert_decodes_like_ffmpeg(encode(112, 80, 10, **settings))


@pytest.mark.parametrize("size", [(2, 2), (16, 16), (17, 33), (16, 96), (95, 15), (4096, 34)])
def test_sizes(size):
    assert_decodes_like_ffmpeg(encode(*size, flags="+mv4+aic"))


@pytest.mark.parametrize("seed", range(40))
def test_random_syntax(seed):
    rng = random.Random(seed)
    assert_decodes_like_ffmpeg(random_stream(seed, rng.randint(1, 90), rng.randint(1, 70)))


@pytest.mark.parametrize("lanes", [1, 2])
@pytest.mark.parametrize("grain", ["picture", "row", "macroblock"])
def test_every_grain_and_lane_count_gives_the_same_pictures(grain, lanes):
    assert_decodes_like_ffmpeg(random_stream(0, 70, 50), grain=grain, lanes=lanes)


def test_user_data_that_names_xvid_selects_its_idct():
    plain = encode(flags="+bitexact+mv4")
    named = plain.replace(VOP_START, user_data(b"XviD0064") + VOP_START, 1)
    assert ffmpeg_pictures(named) != ffmpeg_pictures(plain)
    assert_decodes_like_ffmpeg(named)


def test_a_vop_that_is_not_coded_gives_no_picture():
    before, start, last = random_stream(0, 48, 32, count=4).rpartition(VOP_START)
    stream = before + not_coded_vop(3) + start + last
    assert len(ffmpeg_pictures(stream)) == 4
    assert_decodes_like_ffmpeg(stream)


@pytest.mark.parametrize("grain", ["picture", "macroblock"])
def test_the_size_may_change(grain):
    first, second = encode(64, 48), encode(33, 80)
    expected = ffmpeg_pictures(first) + ffmpeg_pictures(second)
    assert_same_pictures(our_pictures(first + second, grain=grain), expected)


@pytest.mark.parametrize("size", [1, 2, 3, 7])
def test_packets_may_be_cut_anywhere(size):
    stream = encode(32, 16, 3)
    packets = [stream[at : at + size] for at in range(0, len(stream), size)]
    pictures = run_chain(feed(tokens=packets), decoder())
    assert_same_pictures([picture.tobytes() for picture in pictures], ffmpeg_pictures(stream))


def test_pictures_carry_their_time_and_aspect():
    pictures = decode(encode(16, 16, 30, rate=10, g=12, aspect="16/11"))
    assert [picture.time for picture in pictures] == pytest.approx([n / 10 for n in range(30)])
    assert pictures[0].aspect == (16, 11)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"video_object_type_indication": "00001110"}, "studio profile"),
        ({"video_object_layer_shape": "01"}, "shape coding"),
        ({"interlaced": "1"}, "interlace"),
        ({"sprite_enable": "01"}, "static sprites"),
        ({"sprite_enable": "10"}, "global motion"),
        ({"not_8_bit": "1"}, "8 bits"),
        ({"quant_type": "1"}, "MPEG quantisation"),
        ({"quarter_sample": "1"}, "quarter-pel"),
        ({"complexity_estimation_disable": "0"}, "complexity estimation"),
        ({"data_partitioned": "1"}, "data partitioning"),
        ({"newpred_enable": "1"}, "NEWPRED"),
        ({"reduced_resolution_vop_enable": "1"}, "reduced resolution"),
        ({"scalability": "1"}, "scalability"),
    ],
)
def test_other_tools_are_refused_by_name(changes, named):
    with pytest.raises(fr.InputError, match=named):
        decode(layer(32, 32, **changes))


def test_b_vops_are_refused_by_name():
    with pytest.raises(fr.InputError, match="B-VOPs"):
        decode(encode(bf=2))


def test_a_picture_above_the_size_limit_is_refused():
    with pytest.raises(fr.InputError, match=r"larger than 4096x4096 \(4097x16\), which"):
        decode(layer(4097, 16))


def test_a_stream_without_a_layer_header_is_refused():
    stream = encode()
    with pytest.raises(fr.InputError, match="VOL header"):
        decode(stream[stream.index(VOP_START) :])


def test_a_stream_without_pictures_is_refused():
    with pytest.raises(fr.InputError, match="no picture"):
        decode(layer(32, 32))
