"""From feature maps to one vector a picture. Banks store statistics of these numbers: never change a recipe.

Each recipe gives three groups, from the shallowest to the deepest. A *view* is a group with all that follow it.
"""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from expertgate.encoders.depths import Depths

CENTRE_WIDTH = 0.4


def layered(depths: Depths) -> list[Tensor]:
    """Texture and layout; then what is in the middle of the picture; then the network's own summary."""
    middle, late = depths.maps[0].float(), depths.maps[1].float()
    y, x = (_positions(length).to(late.device) for length in late.shape[2:])
    y = y[:, None]
    layout = [(late * side.sign()).mean((2, 3)) * 2 for side in (y, x)]
    scale = late.mean((2, 3)).norm(dim=1, keepdim=True).clamp(min=1e-12)
    centre = (late * torch.exp(-(y**2 + x**2) / (2 * CENTRE_WIDTH**2))).mean((2, 3))
    return [
        torch.cat([normalize(middle.mean((2, 3))), *(difference / scale for difference in layout)], dim=1),
        normalize(centre),
        normalize(depths.summary.float()),
    ]


def light(depths: Depths) -> list[Tensor]:
    """The mean, spread and maximum of each channel of each stage."""
    return [
        torch.cat([normalize(pooled) for pooled in (found.mean(2), found.std(2), found.amax(2))], dim=1)
        for found in (stage.flatten(2) for stage in depths.maps)
    ]


def _positions(length: int) -> Tensor:
    """The centres of `length` cells that span -1 to 1."""
    return (torch.arange(length) * 2 + 1 - length) / length


POOLINGS = {"layered": layered, "light": light}
