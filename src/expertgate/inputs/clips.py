"""A clip's frames, decoded only when asked."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from PIL import Image

from expertgate.errors import PictureError
from expertgate.inputs.items import Frames, Item
from expertgate.inputs.pictures import squeeze
from expertgate.inputs.video import video_frames

GIVEN = FORECAST = 3
"""Three frames in, and the next three out."""
MAX_FRAMES = 2_000_000


@dataclass(frozen=True)
class Clip:
    name: str
    source: str | bytes | Iterable[Item] | PictureError
    """A video file or its bytes, the frames, or why there are none."""

    def frames(self, least: int, size: int | None = None) -> Iterator[Image.Image]:
        """Every frame; with `size`, squeezed to that square. Raises `PictureError`, at the end if they are too few."""
        found = 0
        for found, frame in enumerate(_of_one_size(self.read(size)), start=1):
            if found > MAX_FRAMES:
                raise PictureError(f"the clip has more than {MAX_FRAMES:,} frames. Cut it into shorter ones.")
            yield frame if size is None else squeeze(frame, size)
        if found < least:
            raise PictureError(f"a clip needs {least} frames, and this has {found}. Give a longer video or folder.")

    def last(self) -> Sequence[Image.Image]:
        """The frames that a forecast starts from. A long clip costs no more than a short one."""
        if isinstance(self.source, Iterable) and not isinstance(self.source, str | bytes):
            return list(Clip(self.name, deque(self.source, GIVEN)).frames(GIVEN))
        ending = list(_of_one_size(self.read(last=GIVEN)))
        return ending if len(ending) == GIVEN else deque(self.frames(GIVEN), GIVEN)

    def windows(self, length: int) -> Iterator[Frames]:
        """Every run of `length` frames, each as soon as its last frame has come. A fault ends the clip."""
        recent = deque[Image.Image](maxlen=length)
        try:
            for number, frame in enumerate(self.frames(length)):
                recent.append(frame)
                if len(recent) == length:
                    yield Frames(f"{self.name}, frame {number}", tuple(recent).__iter__)
        except PictureError as error:
            yield Frames(self.name, Clip(self.name, error).last)

    def read(self, size: int | None = None, *, last: int | None = None) -> Iterator[tuple[str, Image.Image]]:
        """Each frame and its name, unchecked."""
        if isinstance(self.source, PictureError):
            raise self.source
        if isinstance(self.source, str | bytes):
            yield from (("a frame", frame) for frame in video_frames(self.source, size, last=last))
            return
        for item in self.source:
            try:
                yield item.name, item.load()
            except PictureError as error:
                raise PictureError(f"{item.name}: {error}") from error


@dataclass(frozen=True)
class Clips:
    """Clips to learn from or evaluate on."""

    origin: str
    clips: Sequence[Clip]


def _of_one_size(frames: Iterable[tuple[str, Image.Image]]) -> Iterator[Image.Image]:
    first = None
    for name, frame in frames:
        if frame.size != (first := first or frame.size):
            sizes = "{} x {}, but the frames before it are {} x {}".format(*frame.size, *first)
            raise PictureError(f"{name} is {sizes}. Give a clip frames of one size.")
        yield frame
