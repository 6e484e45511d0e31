"""Writing pictures as compressed video."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

import flowrt as fr
from flowrt.actors._images import pixels
from flowrt.actors._input import PathName
from flowrt.actors._output import StreamWriter
from flowrt.actors._settings import positive
from flowrt.actors.video._picture import Picture

if TYPE_CHECKING:
    from flowrt.actors.video._ffmpeg import Encoder

#: The container and the usual codec, by a name's ending.
_KINDS = {
    ".mkv": ("matroska", "h264"),
    ".mov": ("mov", "h264"),
    ".mp4": ("mp4", "h264"),
    ".webm": ("webm", "libvpx-vp9"),
}
VIDEO_SUFFIXES = tuple(_KINDS)
_USUAL_RATE = 25


class write_video(StreamWriter):
    """Encodes each `Picture`, or each `uint8` array of grey or RGB, by PyAV.

    The file appears only if the run ends well.

    Args:
        path: A .mkv, .mov, .mp4 or .webm file.
        rate: Pictures a second. By default a `Picture` keeps its time, and arrays have 25.
        codec: The name of one of FFmpeg's encoders. By default H.264, or VP9 for WebM.
        protect: A file never to write over, under whatever name: the input.
    """

    picture = fr.In[Picture | NDArray[np.uint8]]()

    def __init__(
        self,
        path: PathName,
        *,
        rate: float | None = None,
        codec: str | None = None,
        protect: PathName | None = None,
    ) -> None:
        super().__init__(path, protect)
        if self._path.suffix.lower() not in _KINDS:
            raise fr.InputError(
                f"{str(path)!r} must end in one of {', '.join(_KINDS)}. "
                "For .yuv, .y4m and .png, use write_pictures."
            )
        self._container, usual = _KINDS[self._path.suffix.lower()]
        self._codec = codec or usual
        self._rate = None if rate is None else positive("The rate of a video", rate)
        self._count = 0
        self._encoder: Encoder | None = None

    def start(self) -> None:
        from flowrt.actors.video._ffmpeg import Encoder  # Loads PyAV.

        super().start()
        self._encoder = Encoder(self._file, self._container, self._codec, self._rate or _USUAL_RATE)

    @fr.action
    def write(self, picture: Picture | NDArray[np.uint8]) -> None:
        assert self._encoder is not None
        time = self._count / (self._rate or _USUAL_RATE)
        if not isinstance(picture, Picture):
            picture = pixels(picture)
        elif self._rate is None:
            time = picture.time
        self._count += 1
        with self._reporting_errors():
            self._encoder.encode(picture, time)

    def finish(self) -> None:
        assert self._encoder is not None
        if not self._count:
            raise fr.OutputError(f"{str(self._path)!r} is not written, as no picture came.")
        with self._reporting_errors():
            self._encoder.finish()
        super().finish()

    def close(self) -> None:
        if self._encoder:
            self._encoder.abandon()
            self._encoder = None  # Its threads end now. A later fork that freed it would crash.
        super().close()
