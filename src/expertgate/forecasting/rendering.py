"""From the network's small forecast to frames of any size. Frames are (frames, channels, height, width), 0 to 1."""

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, interpolate

from expertgate.forecasting.filtering import mean_offsets
from expertgate.forecasting.motion import blur, warp
from expertgate.forecasting.network import SIZE, DynamicFilterNetwork

REGION = 15
EXPLAINED = 0.2  # Where its motion explains this share of the past change, the forecast is trusted fully.


@torch.no_grad()
def forecast(network: DynamicFilterNetwork, given: Tensor) -> Tensor:
    """The frames that follow those of one clip."""
    found = network(resized(given)[None].to(network.to_logits.device))
    offsets, last = mean_offsets(torch.cat(found.filters)).cpu(), given[-1:]
    trust = _trust(given, offsets[:1]) if network.guided else 1.0
    frames = []
    for frame, offset in zip(found.frames[0].cpu()[:, None], offsets[:, None], strict=True):
        # The network never sees finer detail than its own size has. That moves as the filters move the rest.
        moved = warp(last, offset)
        frames.append(last.lerp(moved + resized(frame - resized(moved), *last.shape[2:]), trust))
    return torch.cat(frames).clamp_(0, 1)


def _trust(given: Tensor, step: Tensor) -> Tensor:
    """(1, 1, height, width): whether the motion of one `step` would have foretold the given frames.

    Where it would not, the scene stands still or moves by fits, and a forecast would only blur the last frame.
    """
    grey = given.mean(dim=1, keepdim=True)
    staying, moving = (
        blur(adaptive_avg_pool2d((guess - grey[1:]).abs().mean(dim=0, keepdim=True), SIZE), REGION)
        for guess in (grey[:-1], warp(grey[:-1], step))
    )
    explained = (staying - moving) / (staying + 1e-6)
    trust: Tensor = interpolate((explained / EXPLAINED).clamp(0, 1), given.shape[2:], mode="bilinear")
    return trust


def resized(frames: Tensor, height: int = SIZE, width: int = SIZE) -> Tensor:
    found: Tensor = interpolate(frames, (height, width), mode="bicubic", antialias=True)
    return found
