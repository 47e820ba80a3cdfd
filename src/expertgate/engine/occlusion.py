"""Which regions of a picture spoke for its label, found by blanking them. It needs only the answers' probabilities."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import interpolate

SIDE = 7  # Regions.
TRIALS = 64
AT_ONCE = 16


def evidence(probabilities: Callable[[Tensor], Tensor], pixels: Tensor, label: int) -> Tensor:
    """(SIDE, SIDE): the label's mean log odds where a region is shown, less those where it is blanked.

    Each trial blanks about half of the regions. One at a time would show nothing where several say the same.
    """
    shown = _design()
    p = torch.cat([probabilities(blanked(pixels, 1 - some)) for some in shown.split(AT_ONCE)]).double()
    others = p.index_fill(1, torch.tensor(label), 0).sum(1)
    odds = (p[:, label].clamp(min=1e-30) / others.clamp(min=1e-30)).log().float()
    return torch.einsum("t,tyx->yx", odds - odds.mean(), 2 * shown - 1) / (TRIALS / 2)


def blanked(pixels: Tensor, regions: Tensor) -> Tensor:
    """A picture (3, size, size) with its mean colour in each set of `regions` (sets, rows, columns), softly edged."""
    cover = interpolate(regions[:, None], pixels.shape[1:], mode="bilinear").sub(0.5).mul(2).add(0.5).clamp(0, 1)
    return pixels.float().lerp(pixels.float().mean((1, 2), keepdim=True), cover).round().byte()


@cache
def _design() -> Tensor:
    """(TRIALS, SIDE, SIDE), 1 where a region is shown. Hadamard's columns pair any two regions in all ways equally."""
    from scipy.linalg import hadamard

    columns = 1 + torch.randperm(TRIALS - 1, generator=torch.Generator().manual_seed(0))[: SIDE**2]
    return torch.from_numpy(hadamard(TRIALS) > 0).float()[:, columns].view(TRIALS, SIDE, SIDE)
