"""Any number of pictures or clips as batches of pixels."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from expertgate.crops import close_up
from expertgate.devices import PIECE
from expertgate.errors import PictureError
from expertgate.inputs import GIVEN, Frames, Item, squeeze
from expertgate.pixels import as_tensor
from expertgate.results import Skipped

BATCH = 32
MOST_WHOLE_BYTES = 50 * 10**6
_THREADS = min(16, os.cpu_count() or 1)
_FEW_THREADS = min(4, _THREADS)  # Where each result is a whole photo.


class Mismatched(Skipped):
    """A pair whose pictures differ in size."""


@dataclass(frozen=True)
class Batch:
    """Items in their order, each replaced by a `Skipped` if it was unreadable, and the pixels of the readable ones."""

    entries: list[Item | Frames | Skipped]
    pixels: Tensor
    """(pictures, 3, size, size). Three more channels hold a close-up if a picture was decoded whole."""
    wholes: list[Tensor]
    """If they were decoded whole: (channels, height, width) for each, with three channels for each frame."""
    targets: list[Tensor]
    """The right answers to `wholes`, if they are known."""

    @property
    def items(self) -> list[Item | Frames]:
        return [entry for entry in self.entries if not isinstance(entry, Skipped)]

    @property
    def skipped(self) -> list[Skipped]:
        return [entry for entry in self.entries if isinstance(entry, Skipped)]


class _Decoded(NamedTuple):
    entry: Item | Frames | Skipped
    view: Tensor | None = None
    whole: Tensor | None = None
    target: Tensor | None = None


def decode_items(
    items: Iterable[Item | Frames], size: int, done: Callable[[int], None], length: int = BATCH, *, whole: bool = False
) -> Iterator[Batch]:
    """Decode in threads. `done` is told how many items the caller has dealt with."""

    def decode(item: Item | Frames) -> _Decoded:
        try:
            if isinstance(item, Frames):
                return _decode_frames(item, size)
            return _decode_whole(item, size) if whole else _Decoded(item, as_tensor(item.load(size)))
        except PictureError as error:
            return _Decoded(Skipped(item.name, str(error)))

    def read() -> Iterator[_Decoded]:
        """All but one of the next batch are decoded while the caller works on this one, so batches of one are live."""
        workers = _FEW_THREADS if whole else _THREADS
        ahead = min(workers, length - 1) if whole else length - 1
        with ThreadPoolExecutor(workers) as threads:
            waiting = deque[Future[_Decoded]]()
            for item in items:
                waiting.append(threads.submit(decode, item))
                if len(waiting) > ahead:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()

    done(count := 0)
    for decoded in _grouped(read(), length):
        views = [view.permute(1, 2, 0) for view in _each("view", decoded)]  # As they lie in memory.
        pixels = torch.stack(views) if views else torch.empty(0, size, size, 3, dtype=torch.uint8)
        entries = [one.entry for one in decoded]
        yield Batch(entries, pixels.permute(0, 3, 1, 2), _each("whole", decoded), _each("target", decoded))
        done(count := count + len(entries))


def _grouped(decoded: Iterator[_Decoded], length: int) -> Iterator[list[_Decoded]]:
    group, held = [], 0
    for one in decoded:
        group.append(one)
        held += 0 if one.whole is None else one.whole.numel()
        if len(group) == length or held >= MOST_WHOLE_BYTES:
            yield group
            group, held = [], 0
    if group:
        yield group


def batch_length(device: torch.device) -> int:
    return BATCH if device.type == "cpu" else 4 * PIECE


def _decode_whole(item: Item, size: int) -> _Decoded:
    picture, target = item.load(), None
    if item.target:
        try:
            target = item.target.load()
        except PictureError as error:
            return _Decoded(Skipped(item.target.name, str(error)))
        if target.size != picture.size:
            reason = "{} x {}, but its target is {} x {}".format(*picture.size, *target.size)
            return _Decoded(Mismatched(item.name, reason))
    whole = as_tensor(picture)
    view = torch.cat([as_tensor(squeeze(picture, size)), close_up(whole, size)])
    return _Decoded(item, view, whole, as_tensor(target) if target else None)


def _decode_frames(item: Frames, size: int) -> _Decoded:
    """Frames after the given ones are the target."""
    frames = list(item.load())
    given, later = ([as_tensor(frame) for frame in some] for some in (frames[:GIVEN], frames[GIVEN:]))
    view = as_tensor(squeeze(frames[GIVEN - 1], size))
    return _Decoded(item, view, torch.cat(given), torch.cat(later) if later else None)


def _each(field: str, decoded: list[_Decoded]) -> list[Tensor]:
    return [tensor for one in decoded if (tensor := getattr(one, field)) is not None]
