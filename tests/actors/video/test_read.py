"""Reading raw streams and containers, and refusing everything else."""

import io
import itertools
import os
import random
import threading
import wave

import pytest
from support.parts import Collect
from support.video import (
    VOP_START,
    assert_same_pictures,
    encode,
    ffmpeg_pictures,
    our_pictures,
    run_chain,
)

import flowrt as fr
from flowrt.actors.mpeg4 import decoder
from flowrt.actors.video import _read, read_mpeg4

CONTAINERS = ["m4v", "mp4", "mov", "avi", "matroska", "mpegts", "vob", "asf", "nut"]


def joined(pieces):
    return b"".join(getattr(piece, "data", piece) for piece in pieces)


@pytest.fixture
def read(tmp_path):
    def read(data, name="misleading.txt"):
        (tmp_path / name).write_bytes(data)
        return joined(run_chain(read_mpeg4(tmp_path / name)))

    return read


@pytest.mark.parametrize("container", CONTAINERS)
def test_the_content_tells_the_container(read, container):
    data = encode(container=container)
    assert_same_pictures(our_pictures(read(data)), ffmpeg_pictures(data, None))


@pytest.mark.parametrize("container", ["m4v", "mp4", "avi", "matroska", "mpegts"])
def test_a_pipe_reads_like_a_file(read, tmp_path, container):
    data, pipe = encode(320, 240, 20, container=container, qmax=2), tmp_path / "pipe"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=[data], daemon=True).start()
    assert joined(run_chain(read_mpeg4(pipe))) == read(data)


@pytest.mark.parametrize("kind", [*CONTAINERS, "h263"])
def test_a_drain_gives_only_whole_pictures(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(_read, "_CHUNK_BYTES", 3001)
    data = encode(176, 144, 30, container=kind, codec="h263" if kind == "h263" else "mpeg4", qmax=2)
    (tmp_path / "video").write_bytes(data)
    net, sink, seen = fr.Network(), Collect(), itertools.count()

    @fr.actor
    def stop_soon(piece):
        if next(seen) == 6:
            net.stop()
        return piece

    stop, decode = stop_soon(), decoder(strict=True)
    net.connect(read_mpeg4(tmp_path / "video"), stop, capacity=1)
    net.connect(stop, decode, sink)
    fr.run(net, trace=False)
    assert 0 < len(sink.items) < 30
    assert_same_pictures(sink.items, ffmpeg_pictures(data, None)[: len(sink.items)])


def test_a_raw_stream_may_begin_anywhere(read):
    stream = encode(g=2)
    cut = stream[stream.index(VOP_START) + 10 :]
    assert read(cut) == cut


@pytest.mark.parametrize("container", ["avi", "matroska", "mpegts"])
def test_a_cut_container_keeps_its_first_pictures(read, container):
    data = encode(count=30, container=container)
    assert our_pictures(read(data[: len(data) * 3 // 4]))[:10] == ffmpeg_pictures(data, None)[:10]


@pytest.mark.parametrize("container", CONTAINERS[1:])
def test_a_damaged_container_is_read_or_refused(read, container):
    rng, data, readable = random.Random(0), encode(16, 16, container=container), 0
    for _ in range(25):
        damaged = bytearray(data)
        for _ in range(6):
            damaged[rng.randrange(len(data))] = rng.choice([0, 255, rng.randrange(256)])
        try:
            readable += bool(read(damaged))
        except fr.InputError:
            continue
    assert readable


@pytest.mark.parametrize(
    ("codec", "container", "named"),
    [
        ("mpeg2video", "mpeg2video", "MPEG-2"),
        ("mpeg2video", "mpegts", "mpeg2video"),
        ("h263p", "avi", "H.263 with optional modes"),
        ("msmpeg4", "avi", "Microsoft"),
    ],
)
def test_another_codec_is_refused_by_name(read, codec, container, named):
    with pytest.raises(fr.InputError, match=named):
        read(encode(128, 96, 2, codec=codec, container=container))


def test_raw_h263_beyond_the_baseline_is_refused_by_name(read):
    with pytest.raises(fr.InputError, match=r"H\.263 with optional modes"):
        read(encode(128, 96, 2, codec="h263", container="h263", obmc=1))


def silence():
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(1000))
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"Dear diary\n", "is text"),
        (silence(), "only sound"),
        (b"ID3\4" + bytes(500), "only sound"),
        (b"\x89PNG\r\n\x1a\n" + bytes(500), "still image"),
        (bytes(5000), "neither an MPEG-4 stream nor a video container"),
        (random.Random(0).randbytes(5000), "neither an MPEG-4 stream nor a video container"),
    ],
    ids=["text", "WAV", "MP3", "PNG", "zeros", "noise"],
)
def test_what_is_not_video_is_refused(read, data, cause):
    with pytest.raises(fr.InputError, match=cause):
        read(data)


def test_a_cut_mp4_is_refused_as_such(read):
    with pytest.raises(fr.InputError, match="index is missing"):
        read(encode(container="mp4")[:1000])


def test_an_empty_file_is_refused(read):
    with pytest.raises(fr.InputError, match="is empty"):
        read(b"")


@pytest.mark.parametrize(("name", "cause"), [("absent", "No such file"), (".", "Is a directory")])
def test_an_unreadable_path_is_refused(tmp_path, name, cause):
    with pytest.raises(fr.InputError, match=cause):
        run_chain(read_mpeg4(tmp_path / name))


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile other.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{folder}/other.ts\n#EXT-X-ENDLIST\n",
    ],
    ids=["concat", "hls"],
)
@pytest.mark.parametrize("name", ["list.avi", "list.m3u8"])
def test_a_playlist_is_not_followed(read, tmp_path, monkeypatch, playlist, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.ts").write_bytes(encode(container="mpegts"))
    with pytest.raises(fr.InputError, match="is a playlist"):
        read(playlist.format(folder=tmp_path).encode(), name)
