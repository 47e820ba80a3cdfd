"""Parts of a picture at its own scale. Pictures here are uint8, (channels, height, width)."""

from collections.abc import Callable
from itertools import batched, product

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from expertgate.encoders.pooling import PATCH

CROP = 64
_OVERLAP = 16
_TILES_AT_ONCE = 16


def close_up(picture: Tensor, size: int) -> Tensor:
    """A square of small patches from all over the picture, unscaled. Shrinking would erase its noise and its blur."""
    picture = _at_least(picture, PATCH)
    starts = (torch.linspace(0, length - PATCH, -(-size // PATCH)).round().long() for length in picture.shape[1:])
    rows, columns = ((start[:, None] + torch.arange(PATCH)).flatten() for start in starts)
    return picture[:, rows[:size]][:, :, columns[:size]]


def training_crops(pair: Tensor, most: int, random: torch.Generator) -> Tensor:
    """(crops, 6, CROP, CROP) of an input and its target. Half are placed by the damage, which may be one small spot."""
    pair = _at_least(pair, CROP)
    height, width = pair.shape[1:]
    count = min(most, 1 + 4 * (height * width // CROP**2 - 1))
    step = max(1, max(height, width) // 1024)
    given, wanted = pair[:, ::step, ::step].split(3)
    damage = avg_pool2d((given.float() - wanted).square(), 4, ceil_mode=True).sum(0)
    cells = torch.multinomial((damage + damage.mean() + 1e-6).flatten(), count, replacement=True, generator=random)
    spots = torch.stack(torch.unravel_index(cells, damage.shape), dim=1) * 4 * step
    corners = (spots - torch.randint(CROP, (count, 2), generator=random)).clamp(min=0)
    corners = corners.minimum(torch.tensor([height - CROP, width - CROP]))
    return torch.stack([pair[:, y : y + CROP, x : x + CROP] for y, x in corners.tolist()])


def in_tiles(run: Callable[[Tensor], Tensor], picture: Tensor) -> Tensor:
    """Apply `run`, which takes crops to pixel values, to a picture of any size. Overlapping tiles fade into each other.

    A network that only ever saw crops is at its best on them, and its memory stays that of a few tiles.
    """
    padded = _at_least(picture, CROP)
    tops, lefts = ([*range(0, length - CROP, CROP - _OVERLAP), length - CROP] for length in padded.shape[1:])
    ramp = torch.arange(1.0, CROP + 1).minimum(torch.arange(CROP, 0.0, -1)).clamp(max=_OVERLAP)
    output = torch.zeros(padded.shape)
    for some in batched(product(tops, lefts), _TILES_AT_ONCE, strict=False):
        tiles = run(torch.stack([padded[:, y : y + CROP, x : x + CROP] for y, x in some])) * ramp.outer(ramp)
        for (y, x), tile in zip(some, tiles, strict=True):
            output[:, y : y + CROP, x : x + CROP] += tile
    for axis, starts in (1, tops), (2, lefts):
        weights = torch.zeros(padded.shape[axis])
        for start in starts:
            weights[start : start + CROP] += ramp
        output.movedim(axis, -1).div_(weights)
    return output[:, : picture.shape[1], : picture.shape[2]].round_().clamp_(0, 255).byte()


def _at_least(picture: Tensor, side: int) -> Tensor:
    """Mirrored at its far edges, as often as it takes."""
    for axis in 1, 2:
        while picture.shape[axis] < side:
            doubled = torch.cat([picture, picture.flip(axis)], dim=axis)
            picture = doubled.narrow(axis, 0, min(side, doubled.shape[axis]))
    return picture
