"""Clips, wherever a bank takes input. The expert gets their frames, and the gate augmented copies of them."""

from array import array
from collections.abc import Iterator
from copy import replace
from typing import Any, NamedTuple

import torch
from natsort import natsorted, ns
from torch import Tensor

from expertgate.errors import DataError, PictureError
from expertgate.inputs import Examples, Item
from expertgate.inputs.batches import BATCH, Decoded, as_tensor
from expertgate.inputs.items import Upload
from expertgate.inputs.labels import Labels
from expertgate.inputs.names import has_picture_suffix
from expertgate.inputs.pictures import is_picture_file, squeeze
from expertgate.inputs.splits import Split
from expertgate.kinds import Reader
from expertgate.kinds.forecast.clips import GIVEN, WINDOW, Clips, Frames
from expertgate.kinds.forecast.finding import find_clips, is_one_clip, live_windows, read_clips
from expertgate.results.answers import Skipped
from expertgate.results.summary import Summary
from expertgate.runtime.spool import Spool
from expertgate.runtime.threads import seeded
from expertgate.training.encoding import Encoding
from expertgate.training.folds import FOLDS
from expertgate.training.lesson import Context, Lesson


def _decode(item: Item, size: int) -> Decoded:
    """The gate sees the last given frame. Those after it are the target."""
    assert isinstance(item, Frames)
    frames = list(item.frames())
    given, later = ([as_tensor(frame) for frame in some] for some in (frames[:GIVEN], frames[GIVEN:]))
    pixels = as_tensor(squeeze(frames[GIVEN - 1], size))
    return Decoded(item, pixels, torch.cat(given), torch.cat(later) if later else None)


class ClipReader(Reader):
    frames = GIVEN
    whole = staticmethod(_decode)

    def read(self, data: Any, labels: Labels, split: Split) -> Clips:
        return read_clips(data, labels, split=split)

    def summarise(self, data: Clips) -> Summary:
        return Summary(data.origin, len(data.clips), "clip")

    def read_loosely(self, data: Any, labels: Labels) -> Clips:
        return self.read(data, labels, "train")

    def tests(self, data: Any) -> Examples:
        """Every run of six frames. Only decoding could count them."""
        found = self.read(data, None, "test")
        return Examples(found.origin, (), 0, lambda: (one for clip in found.clips for one in clip.windows(WINDOW)))

    def encode(self, data: Clips | Examples, context: Context) -> Lesson:
        return encode_footage(data, context) if isinstance(data, Clips) else super().encode(data, context)

    def questions(self, inputs: Any, live: bool = False) -> Iterator[Item]:
        return live_windows(inputs) if live else (Frames(clip.name, frames=clip.last) for clip in find_clips(inputs))

    def count(self, inputs: Any) -> None:
        return None

    def is_one(self, inputs: Any, names: list[str]) -> bool:
        return is_one_clip(inputs, names)

    def gather(self, files: list[Upload]) -> list[Upload]:
        """The pictures among `files` are one clip, which comes first. Every other file is taken for a video."""
        pictures = [file for file in files if isinstance(file.content, bytes) and is_picture_file(file.content)]
        frames = [file for file in files if file in pictures or has_picture_suffix(file.name)]
        if not frames:
            return files
        last = natsorted(frames, key=lambda frame: frame.name, alg=ns.IGNORECASE)[-GIVEN:]
        clip = Upload(last[-1].name, tuple(last))
        if broken := [frame.name for frame in last if frame not in pictures]:
            # The bank would take a list with such a file in it for several clips.
            clip = Upload(clip.name, b"", f"{broken[0]}: not a picture, or cut off before its pixels. Export it again.")
        return [clip, *(file for file in files if file not in frames)]


LEAST_WINDOWS = 12
COPIES_A_FRAME, USUAL_COPIES, MOST_COPIES = 5, 600, 3000


class Footage(NamedTuple):
    frames: Spool
    windows: Tensor
    """The frames at which a run of six within one clip starts."""


def encode_footage(clips: Clips, context: Context) -> Lesson[Footage]:
    """Raises `DataError`. A clip with a fault is left out whole."""
    frames, windows, kept, skipped = Spool(), array("q"), array("q"), []
    for clip in clips.clips:
        first = len(frames)
        try:
            for frame in clip.frames(WINDOW, context.encoder.spec.size):
                frames.append(as_tensor(frame)[None])
                context.progress("reading frames", len(frames), None)
        except PictureError as error:
            skipped.append(Skipped(clip.name, str(error)))
        else:
            kept.extend(range(first, len(frames)))
            windows.extend(range(first, len(frames) - WINDOW + 1))
    if len(windows) < LEAST_WINDOWS:
        if skipped:
            raise DataError(f"{clips.origin} has too little that can be read.", f"{skipped[0]}")
        cause = f"{clips.origin} is too short to train and to validate on."
        raise DataError(cause, f"Give a clip of {LEAST_WINDOWS + WINDOW - 1} frames or more, or more clips.")
    encoding = Encoding(context, clips.origin)
    groups = _add_augmented(encoding, frames, torch.tensor(kept), context)
    lesson = encoding.lesson(Footage(frames, torch.tensor(windows)), groups)
    return replace(lesson, examples=len(kept), skipped=tuple(skipped))


def _add_augmented(encoding: Encoding, frames: Spool, kept: Tensor, context: Context) -> Tensor:
    """A gate must not learn the framing and the light of what is often one recording. Gives groups, cut in time."""
    from torchvision.transforms import v2

    count = min(MOST_COPIES, max(min(USUAL_COPIES, COPIES_A_FRAME * len(kept)), len(kept)))
    moments = torch.arange(count) * len(kept) // count
    crop = v2.RandomResizedCrop(context.encoder.spec.size, (0.5, 1), (0.8, 1.25))
    jitter = v2.ColorJitter(brightness=0.3, contrast=0.3, saturation=0.4, hue=0.02)
    vary = v2.Compose([v2.RandomHorizontalFlip(), crop, jitter])
    for number, some in enumerate(torch.split(kept[moments], BATCH)):
        with seeded(number):
            varied = torch.stack([vary(frame) for frame in frames[some]])
        encoding.add(varied)
        context.progress("encoding", len(encoding.labels), count)
    return moments * FOLDS // len(kept)
