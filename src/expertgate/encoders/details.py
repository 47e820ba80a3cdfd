"""Plain statistics of the pixels. A network learns to overlook noise, blur and lost colour, which mark a damage.

Banks store statistics of these numbers: never change the recipe.
"""

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from expertgate.crops import PATCH

WEIGHT = 0.03  # Beside the network's features, which come in groups of length 1.


def details(pixels: Tensor) -> Tensor:
    """(pictures, 90), from (pictures, 6, size, size): the squeezed picture, and the patches of its close-up."""
    squeezed, close = pixels.float().split(3, dim=1)
    patches = close.unfold(2, PATCH, PATCH).unfold(3, PATCH, PATCH).flatten(2, 3).transpose(1, 2)
    return WEIGHT * torch.cat([_extremes(squeezed[:, None]), _extremes(patches)], dim=1)


def _extremes(x: Tensor) -> Tensor:
    """The least, mean and most of five measures at three scales, in logs. `x` is (pictures, parts, 3, side, side)."""
    light = x.mean(dim=2)
    across, down = x.diff(dim=-1), x.diff(dim=-2)
    colour = (x - light[:, :, None]).abs().mean(dim=2)
    grain = across.diff(dim=-2).abs().mean(dim=2)
    edges = (across[..., 1:, :].abs() + down[..., 1:].abs()).mean(dim=2)
    found = []
    for measure in light, 255 - light, colour, grain, edges:
        for side in 2, 4, 8:
            logs = avg_pool2d(measure, side, stride=1).add(0.1).log().flatten(1)
            found += [logs.amin(dim=1), logs.mean(dim=1), logs.amax(dim=1)]
    return torch.stack(found, dim=1)
