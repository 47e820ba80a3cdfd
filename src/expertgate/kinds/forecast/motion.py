"""Motion between grey frames, (frames, 1, side, side), by Lucas and Kanade's least squares. Nothing here is learned."""

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, grid_sample, interpolate, pad

from expertgate.encoders.pooling import cell_centres

NEIGHBOURHOOD = 5
STIFFNESS = 3e-5  # Where the picture is flatter than this, a pixel moves with its neighbours.
_SHRINKS = (4, 2, 2, 1, 1)


def flow(earlier: Tensor, later: Tensor) -> Tensor:
    """(frames, 2, side, side): the x and y offsets, in pixels, at which `earlier` shows each pixel of `later`."""
    side = earlier.shape[-1]
    found = earlier.new_zeros(len(earlier), 2, side // _SHRINKS[0], side // _SHRINKS[0])
    for shrink in _SHRINKS:
        if found.shape[-1] != side // shrink:
            found = 2 * interpolate(found, side // shrink, mode="bilinear")
        found = _refine(avg_pool2d(earlier, shrink), avg_pool2d(later, shrink), found)
    return found


def _refine(earlier: Tensor, later: Tensor, guess: Tensor) -> Tensor:
    """Solve dx u + dy v = change over a window about each pixel."""
    moved = warp(earlier, guess)
    both = pad((moved + later) / 4, [1] * 4, mode="replicate")
    dx, dy = both[..., 1:-1, 2:] - both[..., 1:-1, :-2], both[..., 2:, 1:-1] - both[..., :-2, 1:-1]
    change = later - moved + dx * guess[:, :1] + dy * guess[:, 1:]
    sums = blur(blur(torch.cat([dx * dx, dy * dy, dx * dy, dx * change, dy * change], dim=1), NEIGHBOURHOOD), 3)
    xx, yy = (sums[:, :2] + STIFFNESS).unbind(1)
    xt, yt = (sums[:, 3:] + STIFFNESS * 0.9 * blur(guess, NEIGHBOURHOOD)).unbind(1)
    xy, most = sums[:, 2], earlier.shape[-1] / 8
    solved = torch.stack([yy * xt - xy * yt, xx * yt - xy * xt], dim=1) / (xx * yy - xy * xy)[:, None]
    return solved.clamp(-most, most)


def warp(frames: Tensor, offsets: Tensor) -> Tensor:
    """`frames` may be of any size. `offsets` are in their own pixels, and one set may serve all the frames."""
    grid = places(frames) + interpolate(offsets * 2 / offsets.shape[-1], frames.shape[2:], mode="bilinear")
    return grid_sample(frames, grid.permute(0, 2, 3, 1), padding_mode="border", align_corners=False)


def places(frames: Tensor) -> Tensor:
    """(frames, 2, height, width): each pixel's x and y, from -1 to 1."""
    y, x = (cell_centres(side, frames.device) for side in frames.shape[2:])
    return torch.stack(torch.meshgrid(x, y, indexing="xy")).expand(len(frames), -1, -1, -1)


def blur(frames: Tensor, width: int) -> Tensor:
    """The mean over a square. As two matrix products, it is many times as fast as pooling."""
    axis = torch.arange(frames.shape[-1], device=frames.device)
    near = ((axis - axis[:, None]).abs() <= width // 2).to(frames.dtype)
    near /= near.sum(dim=1, keepdim=True)
    return near @ frames @ near.T
