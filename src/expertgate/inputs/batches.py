"""Any number of pictures or clips as batches of pixels."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import replace
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from expertgate.errors import PictureError
from expertgate.inputs import Item
from expertgate.results.answers import Skipped
from expertgate.runtime import Done
from expertgate.runtime.devices import PIECE

BATCH = 32
MOST_WHOLE_BYTES = 50 * 10**6
_THREADS = 16
_FEW_THREADS = 4  # Where each result is a whole photo.


class Decoded(NamedTuple):
    entry: Item | Skipped
    pixels: Tensor | None = None
    """What the encoder is given: (3, size, size), and three more channels if it also takes a close-up."""
    whole: Tensor | None = None
    target: Tensor | None = None
    """The input at its own size, with three channels for each frame, and the right output if that is known."""


type Decode = Callable[[Item, int], Decoded]
"""Decodes an item whole, given the encoder's size. Raises `PictureError`."""


@dataclass(frozen=True)
class Batch:
    """Items in their order, each replaced by a `Skipped` if it was unreadable, and the pixels of the readable ones."""

    entries: list[Item | Skipped]
    pixels: Tensor
    wholes: list[Tensor]
    targets: list[Tensor]

    @property
    def items(self) -> list[Item]:
        return [entry for entry in self.entries if not isinstance(entry, Skipped)]

    @property
    def skipped(self) -> list[Skipped]:
        return [entry for entry in self.entries if isinstance(entry, Skipped)]


def decode_items(
    items: Iterable[Item], size: int, done: Done = lambda count: None, length: int = BATCH, whole: Decode | None = None
) -> Iterator[Batch]:
    """Decode in threads: squeezed to `size`, or by `whole`. `done` is told how many items the caller has dealt with."""

    def decode(item: Item) -> Decoded:
        try:
            if whole:
                return whole(item, size)
            picture = item.load(size)
            return Decoded(replace(item, taken=picture.info.get("taken")), as_tensor(picture))
        except PictureError as error:
            return Decoded(Skipped(item.name, str(error)))

    # All but one of the next batch are decoded while the caller works on this one, so batches of one are live.
    workers = min(_FEW_THREADS if whole else _THREADS, os.process_cpu_count() or 1)
    ahead = min(workers, length - 1) if whole else length - 1
    done(count := 0)
    with ThreadPoolExecutor(workers) as threads:
        for decoded in _grouped(threads.map(decode, items, buffersize=ahead) if ahead else map(decode, items), length):
            each = [one.permute(1, 2, 0) for one in _each("pixels", decoded)]  # As they lie in memory.
            pixels = torch.stack(each) if each else torch.empty(0, size, size, 3, dtype=torch.uint8)
            entries = [one.entry for one in decoded]
            yield Batch(entries, pixels.permute(0, 3, 1, 2), _each("whole", decoded), _each("target", decoded))
            done(count := count + len(entries))


def batch_length(device: torch.device) -> int:
    return BATCH if device.type == "cpu" else 4 * PIECE


def _grouped(decoded: Iterator[Decoded], length: int) -> Iterator[list[Decoded]]:
    group, held = [], 0
    for one in decoded:
        group.append(one)
        held += 0 if one.whole is None else one.whole.numel()
        if len(group) == length or held >= MOST_WHOLE_BYTES:
            yield group
            group, held = [], 0
    if group:
        yield group


def _each(field: str, decoded: list[Decoded]) -> list[Tensor]:
    return [tensor for one in decoded if (tensor := getattr(one, field)) is not None]


def as_tensor(picture: Image.Image) -> Tensor:
    return torch.from_numpy(np.array(picture)).permute(2, 0, 1)


def as_pictures(pixels: Tensor) -> tuple[Image.Image, ...]:
    """One for every three channels."""
    return tuple(Image.fromarray(one.permute(1, 2, 0).numpy()) for one in torch.split(pixels, 3))
