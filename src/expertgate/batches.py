"""Any number of pictures as batches of pixels."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from expertgate.crops import close_up
from expertgate.errors import PictureError
from expertgate.inputs import Item
from expertgate.results import Skipped

BATCH = 32
MOST_WHOLE_BYTES = 50 * 10**6
_THREADS = min(4, os.cpu_count() or 1)  # Each may hold a whole photo, so there are few of them.


class Mismatched(Skipped):
    """A pair whose pictures differ in size."""


@dataclass(frozen=True)
class Batch:
    """Items in their order, each replaced by a `Skipped` if it was unreadable, and the pixels of the readable ones."""

    entries: list[Item | Skipped]
    pixels: Tensor
    """(pictures, 3, size, size). If they were decoded whole, three more channels hold a close-up."""
    wholes: list[Tensor]
    """If they were decoded whole: (3, height, width) for each, and three more channels for a target."""

    @property
    def items(self) -> list[Item]:
        return [entry for entry in self.entries if isinstance(entry, Item)]

    @property
    def skipped(self) -> list[Skipped]:
        return [entry for entry in self.entries if isinstance(entry, Skipped)]


class _Decoded(NamedTuple):
    entry: Item | Skipped
    view: Tensor | None = None
    whole: Tensor | None = None


def decode_items(
    items: Iterable[Item], size: int, done: Callable[[int], None], length: int = BATCH, *, whole: bool = False
) -> Iterator[Batch]:
    """Decode in threads. `done` is told how many items the caller has dealt with."""

    def decode(item: Item) -> _Decoded:
        try:
            return _decode_whole(item, size) if whole else _Decoded(item, _tensor(item.load(size)))
        except PictureError as error:
            return _Decoded(Skipped(item.name, str(error)))

    rest, count = iter(items), 0
    done(count)
    with ThreadPoolExecutor(_THREADS) as threads:
        while decoded := list(threads.map(decode, islice(rest, _THREADS if whole else length))):
            while whole and len(decoded) < length and sum(map(torch.numel, _wholes(decoded))) < MOST_WHOLE_BYTES:
                if not (more := list(threads.map(decode, islice(rest, _THREADS)))):
                    break
                decoded += more
            views = [found.view for found in decoded if found.view is not None]
            pixels = torch.stack(views) if views else torch.empty(0, size, size, 3, dtype=torch.uint8)
            batch = Batch([found.entry for found in decoded], pixels.permute(0, 3, 1, 2), _wholes(decoded))
            del decoded, views
            yield batch
            done(count := count + len(batch.entries))


def _decode_whole(item: Item, size: int) -> _Decoded:
    picture = item.load()
    sides = [_tensor(picture)]
    if item.target:
        try:
            target = item.target.load()
        except PictureError as error:
            return _Decoded(Skipped(item.target.name, str(error)))
        if target.size != picture.size:
            reason = "{} x {}, but its target is {} x {}".format(*picture.size, *target.size)
            return _Decoded(Mismatched(item.name, reason))
        sides.append(_tensor(target))
    whole = torch.cat(sides, dim=2).permute(2, 0, 1)
    squeezed = _tensor(picture.resize((size, size), Image.Resampling.BICUBIC))
    return _Decoded(item, torch.cat([squeezed, close_up(whole[:3], size).permute(1, 2, 0)], dim=2), whole)


def _wholes(decoded: list[_Decoded]) -> list[Tensor]:
    return [found.whole for found in decoded if found.whole is not None]


def _tensor(picture: Image.Image) -> Tensor:
    return torch.from_numpy(np.array(picture))
