"""Taking coded video out of a container, with PyAV. None of its decoders is run."""

from collections.abc import Generator, Iterator
from typing import Any

import av
import structlog

import flowrt as fr
from flowrt.actors.video import _sniff
from flowrt.actors.video._source import Source

log = structlog.get_logger()

_CONTAINERS = "avi,mov,matroska,mpegts,mpeg,asf,ogg,flv,nut,rm,mxf,ivf"
_RAW_STREAMS = "h263,h264,hevc,mpegvideo,yuv4mpegpipe"

# Without these, a playlist disguised as a video makes FFmpeg open other files and addresses.
_SELF_CONTAINED = {"protocol_whitelist": "none", "codec_whitelist": "none"}


def opened(source: Source, label: str) -> Any:
    head = source.peek(_sniff.HEAD_BYTES)
    formats = _RAW_STREAMS if _sniff.other_raw_codec(head) else _CONTAINERS
    options = _SELF_CONTAINED | {"format_whitelist": formats}
    try:
        return av.open(source, "r", container_options=options, metadata_errors="ignore")
    except av.FFmpegError:
        raise fr.InputError(f"{label} {_sniff.why_unreadable(head)}.") from None


def video_tracks(container: Any, label: str) -> list[Any]:
    cover_art = av.stream.Disposition.attached_pic
    tracks = [track for track in container.streams.video if not track.disposition & cover_art]
    if not tracks:
        only = ", only sound" if container.streams.audio else ""
        raise fr.InputError(f"{label} holds no video{only}.")
    return tracks


def packets(container: Any, track: Any) -> Iterator[Any]:
    try:
        yield from container.demux(track)
    except av.FFmpegError as error:
        log.warning("the container is damaged, so the rest is lost", why=error.strerror)
    except IndexError:  # PyAV's last step fails if a track first appeared in mid-file.
        return


def mpeg4_packets(source: Source, label: str) -> Generator[bytes, None, None]:
    """The first MPEG-4 video track as an elementary stream: its headers, then its packets."""
    with opened(source, label) as container:
        track = _mpeg4_track(video_tracks(container, label), label)
        yield track.codec_context.extradata or b""
        yield from map(bytes, packets(container, track))


def _mpeg4_track(tracks: list[Any], label: str) -> Any:
    codecs = [track.codec_context.codec if track.codec_context else None for track in tracks]
    for track, codec in zip(tracks, codecs, strict=True):
        if codec and codec.name == "mpeg4":
            return track
    name = f"{codecs[0].name} ({codecs[0].long_name})" if codecs[0] else "an unknown codec"
    raise _sniff.OtherCodec(f"{label} holds video in {name}, and only MPEG-4 Part 2 is decoded.")
