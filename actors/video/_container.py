"""Taking MPEG-4 video out of a container, with PyAV. None of its decoders is run."""

import io
from collections.abc import Generator
from typing import Any

import av
import structlog

import flowrt as fr

log = structlog.get_logger()

# Without these, a playlist disguised as a video makes FFmpeg open other files and addresses.
_SELF_CONTAINED = {
    "protocol_whitelist": "none",
    "format_whitelist": "avi,mov,matroska,mpegts,mpeg,asf,ogg,flv,nut,rm,mxf,ivf",
    "codec_whitelist": "none",
}

_NOT_VIDEO = "is neither an MPEG-4 stream nor a video container that can be read"
_NO_INDEX = "is an MP4 or QuickTime file whose index is missing or damaged, as when it is cut short"


def container_packets(
    file: io.RawIOBase, label: str, *, iso_media: bool
) -> Generator[bytes, None, None]:
    """The first MPEG-4 video track as an elementary stream: its headers, then its packets."""
    try:
        container = av.open(file, "r", container_options=_SELF_CONTAINED, metadata_errors="ignore")
    except av.FFmpegError:
        cause = _NO_INDEX if iso_media else _NOT_VIDEO
        raise fr.InputError(f"{label} {cause}.") from None
    with container:
        track = _mpeg4_track(container, label)
        yield track.codec_context.extradata or b""
        try:
            for packet in container.demux(track):
                yield bytes(packet)
        except av.FFmpegError as error:
            log.warning("the container is damaged, so the rest is lost", why=error.strerror)
        except IndexError:  # PyAV's last step fails if a track first appeared in mid-file.
            return


def _mpeg4_track(container: Any, label: str) -> Any:
    cover_art = av.stream.Disposition.attached_pic
    tracks = [track for track in container.streams.video if not track.disposition & cover_art]
    if not tracks:
        raise fr.InputError(f"{label} holds no video.")
    codecs = [track.codec_context.codec if track.codec_context else None for track in tracks]
    for track, codec in zip(tracks, codecs, strict=True):
        if codec and codec.name == "mpeg4":
            return track
    name = f"{codecs[0].name} ({codecs[0].long_name})" if codecs[0] else "an unknown codec"
    raise fr.InputError(f"{label} holds video in {name}, and only MPEG-4 Part 2 is decoded.")
