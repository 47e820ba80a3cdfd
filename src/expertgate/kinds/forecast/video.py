"""The frames of a video file, upright, one at a time."""

import errno
import io
import math
import struct
from collections import deque
from collections.abc import Iterator, Sequence
from typing import IO, Any

from PIL import Image

from expertgate.errors import PictureError
from expertgate.inputs.pictures import check_pixels, open_file
from expertgate.runtime.importing import require

# Left to itself, FFmpeg also takes playlists, which name other files and addresses.
_OPTIONS = {"format_whitelist": "mov,avi,matroska", "protocol_whitelist": "none"}
_CUT_OFF = "the video is cut off or damaged.", "Copy or export it again."
# Those that FFmpeg decodes but does not convert, by their numbers in ITU-T H.273.
_COLOUR_SPACES = {
    8: "YCgCo",
    10: "BT.2020 constant luminance",
    11: "SMPTE ST 2085",
    12: "chromaticity-derived non-constant luminance",
    13: "chromaticity-derived constant luminance",
    14: "ICtCp",
}
_SHORT_BY = 0.25  # Seconds by which a whole file may end before its header says.


def video_frames(video: str | bytes, size: int | None = None, *, last: int | None = None) -> Iterator[Image.Image]:
    """With `size`, large frames come shrunk towards it. With `last`, only so many come, from the end.

    Raises `PictureError`, whose message leaves it to the caller to name the file.
    """
    av = require("av", "video")
    with open_file(video) if isinstance(video, str) else io.BytesIO(video) as file:
        try:
            for frame in _last(av, file, last) if last else _decode(av, file):
                width, height = (min(side, 4 * size) if size else side for side in (frame.width, frame.height))
                yield _upright(_in_rgb(frame, width, height), frame)
        except (av.FFmpegError, OSError) as error:
            cause = "not a video, or cut off or damaged."
            raise PictureError(cause, "Use a whole MP4, MOV, AVI or WebM file.") from error


def _in_rgb(frame: Any, width: int, height: int) -> Image.Image:
    try:
        picture: Image.Image = frame.to_image(width=width, height=height, interpolation="AREA")
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        name = _COLOUR_SPACES.get(frame.colorspace, f"{frame.format.name} with the matrix {frame.colorspace}")
        cause = f"the video's colour space is {name}, which cannot be converted to RGB."
        raise PictureError(cause, "Export it again in BT.709.") from error
    return picture


def _upright(picture: Image.Image, frame: Any) -> Image.Image:
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return picture
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    if a * d < b * c:  # A mirror image, as from a front camera. The angle alone would stand it on its head.
        picture = picture.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
    return picture.rotate(round(-math.degrees(math.atan2(b, a))), expand=True)


def _last(av: Any, file: IO[bytes], count: int) -> Sequence[Any]:
    frames = deque(_decode(av, file, math.inf), count)
    if 0 < len(frames) < count and frames[0].time:  # The last key frame is too near the end.
        frames = deque(_decode(av, file, frames[0].time - 2), count)
    return frames if len(frames) == count else deque(_decode(av, file), count)


def _decode(av: Any, file: IO[bytes], since: float = 0) -> Iterator[Any]:
    """A long video starts at a key frame before the time `since`, or before its last second."""
    file.seek(0)
    with av.open(file, "r", container_options=_OPTIONS) as container:
        if (stream := container.streams.best("video")) is None or stream.codec_context is None:
            raise PictureError("the file is cut off, or holds no video that can be decoded.", "Export it again.")
        stream.codec_context.thread_type = "AUTO"
        # FFmpeg shortens a cut-off AVI file's duration to fit, but leaves its count of frames.
        is_avi = container.format.name == "avi"
        promised = float(stream.frames * stream.time_base if is_avi else (container.duration or 0) / av.time_base)
        if since > 0 and promised > 10:
            container.seek(int(min(since, (container.start_time or 0) / av.time_base + promised - 1) * av.time_base))
        reached = 0.0
        for packet in container.demux():
            if packet.is_corrupt:
                raise PictureError(*_CUT_OFF)
            if (moment := packet.dts if packet.pts is None else packet.pts) is not None:
                reached = max(reached, float((moment + (packet.duration or 0)) * packet.time_base))
            for frame in packet.decode() if packet.stream is stream else ():
                check_pixels(frame.width, frame.height)
                yield frame
        if reached < promised - _SHORT_BY - float(1 / (stream.average_rate or 1)):
            raise PictureError(*_CUT_OFF)
