"""Frames to a video file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image

from expertgate.errors import DataError
from expertgate.extras import require
from expertgate.store.files import new_file

RATE = 15  # An Atari game's own pace, at four frames a step.
LEAST_SIDE = 320
_CODECS = {".mp4": "libx264", ".mov": "libx264", ".mkv": "libx264", ".webm": "libvpx-vp9"}


@contextmanager
def recording(file: Path) -> Iterator[Callable[[Image.Image], None]]:
    av = require("av", "play")
    if file.suffix.lower() not in _CODECS:
        raise DataError(f"cannot record to {file}. End its name with one of: {', '.join(_CODECS)}.")
    try:
        with new_file(file) as opened, av.open(opened, "w") as video:
            stream = video.add_stream(_CODECS[file.suffix.lower()], RATE)

            def write(frame: Image.Image) -> None:
                scale = 2 * -(-LEAST_SIDE // (2 * min(frame.size)))  # Even, as the codecs need.
                frame = frame.resize((scale * frame.width, scale * frame.height), Image.Resampling.NEAREST)
                if not stream.codec_context.is_open:
                    stream.codec_context.width, stream.codec_context.height = frame.size
                video.mux(stream.encode(av.VideoFrame.from_image(frame)))

            yield write
            video.mux(stream.encode())
    except (OSError, av.FFmpegError) as error:
        cause = "it exists already" if isinstance(error, FileExistsError) else error.strerror
        raise DataError(f"cannot record to {file}: {cause}. Choose another name or folder.") from error
