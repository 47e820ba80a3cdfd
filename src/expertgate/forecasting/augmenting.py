"""Variations of training windows. A few seconds of video show one speed, one light and one side of the road."""

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample

STILL = 0.15  # The share of windows that become one frame, as when the car has stopped.
MOVED = 0.2  # The share of the others that are filmed again by a moving camera, as the still ones are.


def varied(windows: Tensor, random: torch.Generator) -> Tensor:
    """From (clips, 6, 3, side, side) to (clips, 6, 1, side, side). One channel teaches as much as three."""

    def uniform(*shape: int) -> Tensor:
        return torch.rand(len(windows), *shape or (1, 1, 1, 1), generator=random)

    mix = 0.3 + uniform(1, 3, 1, 1)
    x = (windows * mix).sum(dim=2, keepdim=True) / mix.sum(dim=2, keepdim=True)
    x = torch.where(uniform() < 0.5, x.flip(-1), x)
    still = uniform() < STILL
    x = torch.where(still, x[:, 2:3], x)
    if (moved := (still | (uniform() < MOVED)).flatten()).any():
        x[moved] = _filmed(x[moved], random)
    x += still * uniform() * 0.006 * torch.randn(x.shape, generator=random)
    return (x - 0.45) * (0.7 * uniform() - 0.35).exp() + 0.35 + 0.2 * uniform()


def _filmed(x: Tensor, random: torch.Generator) -> Tensor:
    """A steady zoom, pan and shear, of anything from nothing to about two pixels a frame."""
    clips, length, identity = len(x), x.shape[1], torch.eye(2, 3)
    pace, moves = torch.rand(2, clips, 1, 1, 1, generator=random)
    speed = (4.5 * pace - 4).exp() / 32 * (moves > 0.15)
    velocity = torch.randn(clips, 1, 2, 3, generator=random) * torch.tensor([0.25, 0.25, 0.75])
    velocity += torch.randn(clips, 1, 1, 1, generator=random) * identity
    views, frames = identity + speed * velocity * torch.arange(-2, length - 2)[:, None, None], x.flatten(0, 1)
    grid = affine_grid(views.flatten(0, 1), list(frames.shape), align_corners=False)
    return grid_sample(frames, grid, "bicubic", "reflection", align_corners=False).view_as(x)
