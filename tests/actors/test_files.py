"""Lines, arrays and images, from files and to them."""

import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.parts import chain, emit

import flowrt as fr
from flowrt import actors
from flowrt.actors import _lines
from flowrt.testing import feed

RED, BLUE, WHITE = [255, 0, 0], [0, 0, 255], [255, 255, 255]


def read(reader):
    return feed(reader)["out"]


def saved(data, name="input"):
    Path(name).write_bytes(data)
    return name


def files():
    return sorted(path.name for path in Path().iterdir() if path.name != ".flowrt")


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("has_last_ending", [True, False])
@pytest.mark.parametrize(
    ("written", "named"),
    [("utf-8", "utf-8"), ("utf-8-sig", "UTF8"), ("utf-16", "utf-16"), ("cp1252", "cp1252")],
)
def test_lines_as_people_save_them(ending, has_last_ending, written, named):
    lines = ["Zoë ", "", "a\fb"]
    data = (ending.join(lines) + ending * has_last_ending).encode(written)
    assert read(actors.read_lines(saved(data), encoding=named)) == lines


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 2), ("utf-16", 1), ("utf-16-le", 1)])
def test_text_in_another_encoding_is_not_misread(encoding, line):
    with pytest.raises(fr.InputError, match=f"not utf-8 text, at line {line}.*encoding="):
        read(actors.read_lines(saved("Ada\nZoë\n".encode(encoding))))


def test_a_line_has_a_limit(monkeypatch):
    monkeypatch.setattr(_lines, "LONGEST_LINE", 4)
    with pytest.raises(fr.InputError, match="over 4 characters in line 2"):
        read(actors.read_lines(saved(b"1234\n12345\n")))


def test_lines_pass_through_pipes_as_they_come():
    code = (
        "import flowrt as fr; from flowrt import actors as a; net = fr.Network();"
        "net.connect(a.read_lines('-'), a.map(str.upper), a.write_lines('-')); fr.run(net)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], bufsize=0, **pipes) as process:
        process.stdin.write(b"one\n")
        assert process.stdout.readline() == b"ONE\n"
    assert process.returncode == 0


@pytest.mark.parametrize("reader", [actors.read_lines, actors.read_arrays])
@pytest.mark.parametrize(("path", "cause"), [("absent", "No such file"), (".", "Is a directory")])
def test_input_that_cannot_be_opened(reader, path, cause):
    with pytest.raises(fr.InputError, match=cause):
        read(reader(path))


WRITERS = [
    (actors.write_lines, "old.txt", "old.txt"),
    (actors.write_arrays, "old.npy", "old.npy"),
    (actors.write_arrays, "old.raw", "old.raw"),
    (actors.write_arrays, "old-%d.npy", "old-1.npy"),
    (actors.write_images, "old.png", "old-0001.png"),
]


@pytest.mark.parametrize(("writer", "name", "first"), WRITERS)
def test_a_failed_run_changes_no_file(writer, name, first):
    def then_fail():
        yield from [np.zeros((2, 2), np.uint8)] * 5
        raise KeyError

    saved(b"old", first)
    with pytest.raises(fr.ActorError, match="KeyError"):
        fr.run(chain(emit(items=then_fail()), writer(name), capacity=1))
    assert files() == [first]
    assert Path(first).read_bytes() == b"old"


@pytest.mark.parametrize(("writer", "name", "first"), WRITERS)
def test_a_write_protected_file_stays(writer, name, first):
    Path(saved(b"old", first)).chmod(0o444)
    with pytest.raises(fr.OutputError, match="write-protected"):
        fr.run(chain(emit(items=[np.zeros((2, 2), np.uint8)]), writer(name)))
    assert files() == [first]
    assert Path(first).read_bytes() == b"old"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_a_full_disk():
    with pytest.raises(fr.OutputError, match="No space"):
        feed(actors.write_lines("/dev/full"), line=["a"])


def test_two_writers_of_one_file_are_refused():
    net = fr.Network()
    for name in "a.txt", "./a.txt":
        net.connect(actors.iterate([name]), actors.write_lines(name))
    with pytest.raises(fr.InputError, match=r"Two actors write 'a\.txt'"):
        fr.run(net)
    assert not list(Path().glob("*a.txt"))


def test_a_file_can_be_rewritten_from_itself():
    name = saved(b"a\nb\n")
    fr.run(chain(actors.read_lines(name), actors.map(str.upper), actors.write_lines(name)))
    assert Path(name).read_text() == "A\nB\n"


@pytest.mark.parametrize(
    "array",
    [
        np.arange(24_000, dtype=">i4").reshape(-1, 2),
        np.asfortranarray(np.arange(30.0).reshape(10, 3)),
        np.array([(1, 2.5), (3, 4.5)], dtype=[("n", "i2"), ("x", "f4")]),
    ],
    ids=["big-endian", "columns first", "records"],
)
def test_arrays_there_and_back(array):
    np.save("in.npy", array)
    fr.run(chain(actors.read_arrays("in.npy", 7), actors.write_arrays("out.npy")))
    np.testing.assert_array_equal(np.load("out.npy"), array, strict=True)


def test_no_arrays_make_an_empty_one():
    feed(actors.write_arrays("out.npy"), array=[])
    assert np.load("out.npy").shape == (0,)
    assert read(actors.read_arrays("out.npy")) == []


def test_bare_samples():
    samples = np.arange(5, dtype=np.complex64) * 1j
    feed(actors.write_arrays("iq"), array=[samples[:1], samples[1:]])
    assert Path("iq").read_bytes() == samples.tobytes()
    pieces = read(actors.read_arrays("iq", 3, dtype="complex64"))
    assert [piece.tolist() for piece in pieces] == [[0, 1j, 2j], [3j, 4j]]


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "dtype", "message"),
    [
        (npy(np.arange(9))[:-8], None, "cut short"),
        (npy(np.array([{}])), None, "Python objects"),
        (b"1,2\n", None, "not a .npy file"),
        (npy(np.arange(9)), "int64", "leave dtype out"),
        (b"12345", "int16", "ends within a sample"),
    ],
    ids=["cut", "pickled", "text", "has a header", "part of a sample"],
)
def test_bad_array_files(data, dtype, message):
    with pytest.raises(fr.InputError, match=message):
        read(actors.read_arrays(saved(data), dtype=dtype))


def test_arrays_that_do_not_join():
    with pytest.raises(fr.ActorError, match=r"float64\[\] cannot follow rows of int8\[\]"):
        feed(actors.write_arrays("out.npy"), array=[np.zeros(1, np.int8), np.zeros(1)])
    assert files() == []


def encoded(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def decoded(file, **settings):
    return feed(actors.read_image(**settings), file=[file])["out"][0].tolist()


def test_images_are_read_as_a_viewer_shows_them():
    row = Image.fromarray(np.array([[RED, BLUE]], np.uint8))
    on_its_side = Image.Exif()
    on_its_side[0x0112] = 6  # To be turned clockwise.
    assert decoded(encoded(row, exif=on_its_side)) == [[RED], [BLUE]]
    assert decoded(encoded(row.quantize(), "GIF")) == [[RED, BLUE]]
    assert decoded(encoded(row.convert("CMYK"), "TIFF")) == [[RED, BLUE]]
    assert decoded(encoded(row, transparency=tuple(RED))) == [[WHITE, BLUE]]
    assert decoded(encoded(Image.new("RGBA", (1, 1))), mode="RGBA") == [[[0, 0, 0, 0]]]
    deep = Image.fromarray(np.array([[0x8080, 0xFFFF]], np.uint16))
    assert decoded(encoded(deep), mode="L") == [[0x80, 0xFF]]
    assert decoded(saved(encoded(row), "misnamed.jpg")) == [[RED, BLUE]]


def test_images_are_scaled():
    photo = encoded(Image.new("L", (64, 48), 80), "JPEG")
    assert decoded(photo, mode="L", size=(3, 2)) == [[80] * 3] * 2


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (b"", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 1 1\n", "not an image"),
        (encoded(Image.effect_noise((64, 64), 50))[:-900], "cannot be decoded.*truncated"),
        (b"P5 100000 100000 255 ", "cannot be decoded.*exceeds limit"),
        (os.devnull + "/a.png", "cannot be read"),
    ],
    ids=["empty", "PostScript", "cut", "vast", "absent"],
)
def test_bad_images(file, message):
    with pytest.raises(fr.InputError, match=message):
        decoded(file)


def test_images_are_written_by_number():
    feed(actors.write_images("%02d.png"), image=[np.array([[c]], np.uint8) for c in (RED, BLUE)])
    assert [decoded(name) for name in files()] == [[[RED]], [[BLUE]]]
    assert files() == ["01.png", "02.png"]
    with pytest.raises(fr.ActorError, match=r"not float64\[2, 2\]"):
        feed(actors.write_images("a.png"), image=[np.zeros((2, 2))])
