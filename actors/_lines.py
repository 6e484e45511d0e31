"""Lines of text, from files and to them."""

import codecs
import io
import itertools
import re
from collections.abc import Iterator

import flowrt as fr
from flowrt.actors._input import PathName, Reader
from flowrt.actors._output import StreamWriter

LONGEST_LINE = 1 << 28

# What `surrogateescape` makes of a byte that is not in the encoding, and what UTF-16 is full of.
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


class read_lines(Reader[str]):
    r"""Sends each line of `path` without its ending, of whichever system. `-` is standard input.

    >>> _ = Path("names.txt").write_bytes(b"\xef\xbb\xbfAda\r\n\r\nGrace")
    >>> list(fr.Stream(read_lines("names.txt")))
    ['Ada', '', 'Grace']
    """

    def __init__(self, path: PathName, *, encoding: str = "utf-8") -> None:
        super().__init__(path)
        self._encoding = _known(encoding)

    def _tokens(self, file: io.FileIO) -> Iterator[str]:
        encoding = "utf-8-sig" if self._encoding == "utf-8" else self._encoding
        with io.TextIOWrapper(file, encoding, errors="surrogateescape") as text:
            for number in itertools.count(1):
                try:
                    line = text.readline(LONGEST_LINE + 1)
                except UnicodeError:
                    raise self._not_text(number) from None
                if not line:
                    return
                if ("\0" in line or not line.isascii()) and _NOT_TEXT.search(line):
                    raise self._not_text(number)
                if len(line := line.removesuffix("\n")) > LONGEST_LINE:
                    raise fr.InputError(
                        f"{self._label} has over {LONGEST_LINE:,} characters in line {number:,}."
                    )
                yield line

    def _not_text(self, line: int) -> fr.InputError:
        return fr.InputError(
            f"{self._label} is not {self._encoding} text, at line {line:,}. Save it as that, or "
            'name its encoding, as in read_lines(..., encoding="utf-16") or "cp1252".'
        )


class write_lines(StreamWriter):
    r"""Writes `str(line)` and a line feed for each token. `-` is standard output.

    >>> _ = feed(write_lines("counts.txt"), line=[1, 2])
    >>> Path("counts.txt").read_text()
    '1\n2\n'
    """

    line = fr.In[object]()

    def __init__(self, path: PathName, *, encoding: str = "utf-8") -> None:
        super().__init__(path)
        self._encoder = codecs.getincrementalencoder(_known(encoding))()

    @fr.action
    def write(self, line: object) -> None:
        if isinstance(line, bytes):
            raise TypeError("write_lines takes text. Decode first:  actors.map(bytes.decode)")
        self._send([self._encoder.encode(f"{line!s}\n")])


def _known(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except LookupError:
        raise fr.NetworkError(f"There is no text encoding {encoding!r}. Try utf-8.") from None
    return codecs.lookup(encoding).name
