"""A clip's frames, decoded only when asked."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from PIL import Image

from expertgate.errors import PictureError
from expertgate.inputs import Item, Picture
from expertgate.inputs.pictures import squeeze
from expertgate.kinds.forecast.video import video_frames

GIVEN, WINDOW = 3, 6
"""Three frames are given, and with the next three they make a window to learn from."""
MAX_FRAMES = 2_000_000


@dataclass(frozen=True, kw_only=True)
class Frames(Item):
    """A few frames in a row, the oldest first, not yet decoded. `frames` raises `PictureError`."""

    picture: Picture = b""
    frames: Callable[[], Iterable[Image.Image]]


@dataclass(frozen=True)
class Clip:
    name: str
    source: str | bytes | Iterable[Item] | PictureError
    """A video file or its bytes, the frames, or why there are none."""

    def frames(self, least: int, size: int | None = None) -> Iterator[Image.Image]:
        """Every frame; with `size`, squeezed to that square. Raises `PictureError`, at the end if they are too few."""
        for frame in _checked(self._read(size), least):
            yield frame if size is None else squeeze(frame, size)

    def last(self) -> Sequence[Image.Image]:
        """The frames that a forecast starts from. A long clip costs no more than a short one."""
        return list(_checked(self._read(last=GIVEN), GIVEN))

    def windows(self, length: int) -> Iterator[Frames]:
        """Every run of `length` frames, each as soon as its last frame has come. A fault ends the clip."""
        recent = deque[Image.Image](maxlen=length)
        try:
            for number, frame in enumerate(self.frames(length)):
                recent.append(frame)
                if len(recent) == length:
                    yield Frames(f"{self.name}, frame {number}", frames=tuple(recent).__iter__)
        except PictureError as error:
            yield Frames(self.name, frames=Clip(self.name, error).last)

    def _read(self, size: int | None = None, *, last: int | None = None) -> Iterator[tuple[str, Image.Image]]:
        """Each frame and its name, unchecked."""
        if isinstance(self.source, PictureError):
            raise self.source
        if isinstance(self.source, str | bytes):
            yield from (("a frame", frame) for frame in video_frames(self.source, size, last=last))
            return
        for item in deque(self.source, last) if last else self.source:
            try:
                yield item.name, item.load()
            except PictureError as error:
                raise error.about(item.name) from error


@dataclass(frozen=True)
class Clips:
    """Clips to learn from or evaluate on."""

    origin: str
    clips: Sequence[Clip]


def _checked(frames: Iterable[tuple[str, Image.Image]], least: int) -> Iterator[Image.Image]:
    first, found = None, 0
    for found, (name, frame) in enumerate(frames, start=1):
        if found > MAX_FRAMES:
            raise PictureError(f"the clip has more than {MAX_FRAMES:,} frames.", "Cut it into shorter ones.")
        if frame.size != (first := first or frame.size):
            sizes = "{} x {}, but the frames before it are {} x {}".format(*frame.size, *first)
            raise PictureError(f"{name} is {sizes}.", "Give a clip frames of one size.")
        yield frame
    if found < least:
        raise PictureError(f"a clip needs {least} frames, and this has {found}.", "Give a longer video or folder.")
