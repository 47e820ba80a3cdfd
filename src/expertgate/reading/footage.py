"""Clips as a lesson. The expert gets their frames, and the gate gets varied views of them."""

import math
from array import array
from copy import replace

import torch
from torch import Tensor

from expertgate.batches import BATCH
from expertgate.encoders import Encoder
from expertgate.errors import DataError, PictureError
from expertgate.inputs import WINDOW, Clips
from expertgate.lesson import FOLDS, Lesson
from expertgate.pixels import as_tensor
from expertgate.progress import Progress
from expertgate.results import Skipped
from expertgate.spool import Spool
from expertgate.training import seeded

LEAST_WINDOWS = 12
VIEWS_A_FRAME, USUAL_VIEWS, MOST_VIEWS = 5, 600, 3000
# Held-back frames come from the same recordings as the rest, so new recordings have larger errors than they suggest.
SLACK = math.log(2)


def read_footage(clips: Clips, encoder: Encoder, progress: Progress) -> Lesson:
    """Raises `DataError`. A clip with a fault is left out whole."""
    frames, windows, kept, skipped = Spool(), array("q"), array("q"), []
    for clip in clips.clips:
        first = len(frames)
        try:
            for frame in clip.frames(WINDOW, encoder.spec.size):
                frames.append(as_tensor(frame)[None])
                progress("reading frames", len(frames), None)
        except PictureError as error:
            skipped.append(Skipped(clip.name, str(error)))
        else:
            kept.extend(range(first, len(frames)))
            windows.extend(range(first, len(frames) - WINDOW + 1))
    if len(windows) < LEAST_WINDOWS:
        if skipped:
            raise DataError(f"{clips.origin} has too little that can be read. {skipped[0].input}: {skipped[0].reason}")
        raise DataError(
            f"{clips.origin} is too short to learn from and to hold some back. "
            f"Give a clip of {LEAST_WINDOWS + WINDOW - 1} frames or more, or more clips."
        )
    lesson = _views(frames, torch.tensor(kept), encoder, progress)
    return replace(lesson, origin=clips.origin, skipped=skipped, footage=frames, windows=torch.tensor(windows))


def _views(frames: Spool, kept: Tensor, encoder: Encoder, progress: Progress) -> Lesson:
    """A domain is often taught from one recording, and its gate must not learn its framing and its light."""
    from torchvision.transforms import v2

    count = min(MOST_VIEWS, max(min(USUAL_VIEWS, VIEWS_A_FRAME * len(kept)), len(kept)))
    moments = torch.arange(count) * len(kept) // count
    vary = v2.Compose(
        [
            v2.RandomHorizontalFlip(),
            v2.RandomResizedCrop(encoder.spec.size, (0.5, 1), (0.8, 1.25)),
            v2.ColorJitter(brightness=0.3, contrast=0.3, saturation=0.4, hue=0.02),
        ]
    )
    lesson = Lesson(encoder, (), torch.zeros(count, dtype=torch.long), Spool(), Spool(), Spool(), progress=progress)
    for number, some in enumerate(torch.split(kept[moments], BATCH)):
        with seeded(number):
            lesson.pixels.append(views := torch.stack([vary(frame) for frame in frames[some]]))
        lesson.features.append(encoder.encode(views).features)
        progress("encoding", len(lesson.features), count)
    return replace(lesson, given_folds=moments * FOLDS // len(kept), examples=len(kept), slack=SLACK)
