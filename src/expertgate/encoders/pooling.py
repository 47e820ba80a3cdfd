"""From feature maps to one vector a picture. Banks store statistics of these numbers: never change a recipe.

Each recipe gives three layer groups, from the shallowest to the deepest.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, normalize

CENTRE_WIDTH = 0.4


class Depths(NamedTuple):
    """Feature maps (pictures, channels, height, width), shallowest first, and a summary (pictures, channels).

    `trunk` is what a vision transformer's last blocks take in: (pictures, tokens, channels).
    """

    maps: list[Tensor]
    summary: Tensor
    trunk: Tensor | None = None


def ends(blocks: int) -> tuple[int, int, int]:
    """A vision transformer is read at a half, three quarters and all of its depth."""
    return blocks // 2, blocks * 3 // 4, blocks


def layered(depths: Depths) -> list[Tensor]:
    """Texture and layout; then what is in the middle of the picture; then the network's own summary."""
    middle, late = depths.maps[0].float(), depths.maps[1].float()
    y, x = (cell_centres(length, late.device) for length in late.shape[2:])
    y = y[:, None]
    layout = [(late * side.sign()).mean((2, 3)) * 2 for side in (y, x)]
    scale = late.mean((2, 3)).norm(dim=1, keepdim=True).clamp(min=1e-12)
    centre = (late * torch.exp(-(y**2 + x**2) / (2 * CENTRE_WIDTH**2))).mean((2, 3))
    texture = torch.cat([normalize(middle.mean((2, 3))), *(difference / scale for difference in layout)], dim=1)
    return [texture, normalize(centre), normalize(depths.summary.float())]


def light(depths: Depths) -> list[Tensor]:
    """The mean, spread and maximum of each channel of each stage."""
    stages = (stage.flatten(2) for stage in depths.maps)
    return [torch.cat([normalize(x.mean(2)), normalize(x.std(2)), normalize(x.amax(2))], dim=1) for x in stages]


def cell_centres(length: int, device: torch.device) -> Tensor:
    """The centres of `length` cells that span -1 to 1."""
    return (torch.arange(length, device=device) * 2 + 1 - length) / length


POOLINGS = {"layered": layered, "light": light}

PATCH = 16
WEIGHT = 0.03  # Beside the network's features, which come in groups of length 1.


def details(pixels: Tensor) -> Tensor:
    """(pictures, 90): plain statistics of the squeezed picture and its close-up's patches, (pictures, 6, size, size).

    A network learns to overlook noise, blur and lost colour, which mark a damage.
    """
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
