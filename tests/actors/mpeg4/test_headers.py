"""Headers as encoders really wrote them, and those that are refused."""

import re

import pytest
from support.mpeg4_headers import field, layer, not_coded_vop, unit, vop_time
from support.mpeg4_writer import random_short_stream, random_stream
from support.video import (
    VOP_START,
    assert_same_pictures,
    decode,
    decode_file,
    encode,
    ffmpeg_pictures,
    mux,
    our_pictures,
    vops,
)

import flowrt as fr

SIGNATURES = [
    b"XviD0001",
    b"XviD0012",
    b"XviD0064",
    b"DivX400b1",
    b"DivX501b481",
    b"DivX503b1393",
    b"DivX609Build1896",
    b"FFmpeg0.4.8b4660",
]


def signed(stream, signature):
    return re.sub(rb"(?<=\0\0\x01\xb2)Lavc[\d.]+", signature, stream)


def with_layer(stream, **changes):
    """A stream of our writer's, of 48x32, with another layer's header."""
    return layer(48, 32, **changes) + stream[stream.index(VOP_START) :]


@pytest.mark.parametrize("tool", ["quarter_sample", "interlaced"])
@pytest.mark.parametrize("signature", SIGNATURES)
def test_the_habits_of_an_encoder_that_signs_are_shared(signature, tool):
    tools = {"b_vops": True, "longest_fcode": 2, tool: True}
    stream = random_stream(1, 72, 56, signature=signature, **tools)
    assert_same_pictures(our_pictures(stream), ffmpeg_pictures(stream))


@pytest.mark.parametrize("signed", [False, True])
def test_the_containers_tag_counts_only_without_a_signature(signed):
    flags = "+mv4+qpel" + "+bitexact" * (not signed)
    plain, tagged = (encode(container="avi", tag=tag, flags=flags) for tag in ("FMP4", "XVID"))
    assert (ffmpeg_pictures(tagged, "avi") == ffmpeg_pictures(plain, "avi")) == signed
    assert_same_pictures(decode_file(tagged), ffmpeg_pictures(tagged, "avi"))


def packed(groups):
    """The packets of an I-VOP, and of so many references with two B-VOPs each."""
    stream = encode(count=1 + 3 * groups, bf=2, g=100, sc_threshold=1 << 30)
    first, *rest = vops(signed(stream, b"DivX503b1393p"))
    packets = [first]
    for at in range(0, len(rest), 3):
        reference, early, late = rest[at : at + 3]
        packets += [reference + early, late, not_coded_vop(at + 3)]
    return packets


@pytest.mark.parametrize("container", ["avi", "matroska"])
def test_packed_b_vops_come_in_order_and_on_time(container):
    data = mux(packed(3), container)
    pictures = decode_file(data, strict=True)
    assert_same_pictures(pictures, ffmpeg_pictures(data, None))
    assert [each.time for each in pictures] == pytest.approx([n / 25 for n in range(10)])


def test_a_placeholder_may_be_coded():
    *packets, _ = packed(1)
    skipping_all = unit(0xB6, "01" + vop_time(3) + "1" + "0" + "000" + "00100" + "001" + "1" * 12)
    data = mux([*packets, skipping_all], "avi")
    assert_same_pictures(decode_file(data, strict=True), ffmpeg_pictures(data, None))


@pytest.mark.parametrize("missing", [1, 2])
@pytest.mark.parametrize("container", ["avi", "matroska", "mp4", "m4v"])
def test_a_packed_track_may_end_before_its_placeholder(container, missing):
    data = mux(packed(2)[:-missing], container)
    assert_same_pictures(decode_file(data, strict=True), ffmpeg_pictures(data, None))


def test_frames_that_only_an_avi_knows_were_dropped_delay_the_rest():
    pictures = decode_file(mux(packed(3), "avi", times=[0, 1, 2, 3, 14, 15, 16, 17, 18, 19]))
    assert [round(25 * each.time) for each in pictures] == [0, 1, 2, 3, 14, 15, 16, 17, 18, 19]


def test_a_vop_that_is_not_coded_gives_no_picture():
    before, start, last = random_stream(0, 48, 32, count=4).rpartition(VOP_START)
    stream = before + not_coded_vop(10) + start + last
    assert len(ffmpeg_pictures(stream)) == 4
    assert_same_pictures(our_pictures(stream, strict=True), ffmpeg_pictures(stream))


@pytest.mark.parametrize("parameters", ["0", "1" + "01" + "1" + "0"], ids=["unstated", "wrong"])
def test_b_vops_are_reordered_whatever_the_low_delay_flag(parameters):
    stream = random_stream(0, 48, 32, b_vops=True)
    ours = our_pictures(with_layer(stream, vol_control_parameters=parameters), strict=True)
    assert_same_pictures(ours, ffmpeg_pictures(stream))


@pytest.mark.parametrize("resolution", [3, 15, 60, 30_000])
def test_a_wrong_width_of_the_time_increment_is_found_out(resolution):
    right, wrong = (encode(count=30, rate=rate, g=100, bf=0) for rate in (30, resolution))
    stream = wrong[: wrong.index(VOP_START)] + right[right.index(VOP_START) :]
    assert_same_pictures(our_pictures(stream, strict=True), ffmpeg_pictures(right))


def test_the_matrix_for_colours_is_passed_on():
    visual_object = unit(0xB5, "0" + "0001" + "1" + "101" + "0" + "1" + field(1, 8) * 3)
    stream = random_stream(0, 48, 32, 1)
    assert [decode(each)[0].matrix for each in (stream, visual_object + stream)] == [
        "bt601",
        "bt709",
    ]


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"video_object_type_indication": "00001110"}, "studio profile"),
        ({"video_object_layer_shape": "01"}, "shape coding"),
        ({"sprite_enable": "01"}, "static sprites"),
        ({"sprite_enable": "10" + field(4, 6) + "110"}, "more than three warping points"),
        ({"not_8_bit": "1" + field(5, 4) + field(10, 4)}, "8 bits"),
        ({"newpred_enable": "1"}, "NEWPRED"),
        ({"reduced_resolution_vop_enable": "1"}, "reduced resolution"),
        ({"scalability": "1" + "000000" + "00001" * 4 + "0"}, "scalability"),
    ],
)
def test_other_tools_are_refused_by_name(changes, named):
    with pytest.raises(fr.InputError, match=named):
        decode(layer(32, 32, **changes))


def test_an_option_of_h263_is_refused_by_name():
    stream = bytearray(random_short_stream(0, 1))
    stream[5] |= 0x40
    with pytest.raises(fr.InputError, match="advanced prediction"):
        decode(bytes(stream))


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
