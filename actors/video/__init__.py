"""Video in and out: coded bytes from files, and pictures to them. See docs/mpeg4.md."""

from flowrt.actors.video._meter import Meter
from flowrt.actors.video._picture import Picture
from flowrt.actors.video._read import ReadMpeg4
from flowrt.actors.video._write import write_pictures

__all__ = ["Meter", "Picture", "ReadMpeg4", "write_pictures"]
