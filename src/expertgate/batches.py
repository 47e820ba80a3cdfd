"""Any number of pictures as batches of pixels."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch

from expertgate.errors import PictureError
from expertgate.inputs import Item
from expertgate.results import Skipped

BATCH = 32


@dataclass(frozen=True)
class Batch:
    """Items in their order, each replaced by a `Skipped` if it was unreadable, and the pixels of the readable ones."""

    entries: list[Item | Skipped]
    pixels: torch.Tensor

    @property
    def items(self) -> list[Item]:
        return [entry for entry in self.entries if isinstance(entry, Item)]

    @property
    def skipped(self) -> list[Skipped]:
        return [entry for entry in self.entries if isinstance(entry, Skipped)]


def decode_items(items: Iterable[Item], size: int, done: Callable[[int], None], length: int = BATCH) -> Iterator[Batch]:
    """Decode in threads. `done` is told how many items the caller has dealt with."""

    def decode(item: Item) -> np.ndarray | Skipped:
        try:
            return np.asarray(item.load(size))
        except PictureError as error:
            return Skipped(item.name, str(error))

    rest, count = iter(items), 0
    done(count)
    # Each thread may hold a whole photo, so there are few of them.
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as threads:
        while chunk := list(islice(rest, length)):
            decoded = list(threads.map(decode, chunk))
            pixels = np.array([found for found in decoded if not isinstance(found, Skipped)], dtype=np.uint8)
            entries = [
                found if isinstance(found, Skipped) else item for item, found in zip(chunk, decoded, strict=True)
            ]
            yield Batch(entries, torch.from_numpy(pixels).view(-1, size, size, 3).permute(0, 3, 1, 2))
            done(count := count + len(chunk))
