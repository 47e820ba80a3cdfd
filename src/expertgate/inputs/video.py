"""The frames of a video file, upright, one at a time."""

import io
from collections.abc import Iterator
from typing import IO, Any

from PIL import Image

from expertgate.errors import PictureError
from expertgate.extras import require
from expertgate.inputs.pictures import check_pixels, open_file

_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".webm", ".mkv")
# Left to itself, FFmpeg also takes playlists, which name other files and addresses.
_OPTIONS = {"format_whitelist": "mov,avi,matroska", "protocol_whitelist": "none"}
_CUT_OFF = "the video is cut off or damaged. Copy or export it again."
_SLACK = 0.25  # Seconds by which a whole file may end before its header says.


def has_video_suffix(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES)


def video_frames(video: str | bytes, size: int | None = None, *, ending: bool = False) -> Iterator[Image.Image]:
    """With `size`, large frames come shrunk towards it. With `ending`, all but the last seconds may be passed over.

    Raises `PictureError`, whose message leaves it to the caller to name the file.
    """
    av = require("av", "video")
    with open_file(video) if isinstance(video, str) else io.BytesIO(video) as file:
        try:
            for frame in _decode(av, file, ending):
                check_pixels(frame.width, frame.height)
                width, height = (min(side, 4 * size) if size else side for side in (frame.width, frame.height))
                picture = frame.to_image(width=width, height=height, interpolation="AREA")
                yield picture.rotate(frame.rotation, expand=True) if frame.rotation else picture
        except (av.FFmpegError, OSError) as error:
            raise PictureError("not a video, or cut off or damaged. Use a whole MP4, MOV, AVI or WebM file.") from error


def _decode(av: Any, file: IO[bytes], ending: bool) -> Iterator[Any]:
    with av.open(file, "r", container_options=_OPTIONS) as container:
        if (stream := container.streams.best("video")) is None or stream.codec_context is None:
            raise PictureError("the file is cut off, or holds no video that can be decoded. Export it again.")
        stream.codec_context.thread_type = "AUTO"
        # FFmpeg shortens a cut-off AVI file's duration to fit, but leaves its count of frames.
        is_avi = container.format.name == "avi"
        promised = float(stream.frames * stream.time_base if is_avi else (container.duration or 0) / av.time_base)
        if ending and promised > 10:
            container.seek(int((promised - 5) * av.time_base))
        reached = 0.0
        for packet in container.demux():
            if packet.is_corrupt:
                raise PictureError(_CUT_OFF)
            if (moment := packet.dts if packet.pts is None else packet.pts) is not None:
                reached = max(reached, float((moment + (packet.duration or 0)) * packet.time_base))
            if packet.stream is stream:
                yield from packet.decode()
        if reached < promised - _SLACK - float(1 / (stream.average_rate or 1)):
            raise PictureError(_CUT_OFF)
