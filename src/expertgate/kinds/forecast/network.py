"""The Dynamic Filter Network, and from its small forecast to frames of any size."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, interpolate, leaky_relu, relu, softplus

from expertgate.kinds.forecast.filtering import filter_locally, mean_offsets
from expertgate.kinds.forecast.motion import blur, flow, places, warp

SIZE = 64
REACH = 5  # The filters are 11 x 11.
AHEAD = 3
FULL, HALF, QUARTER = 16, 32, 64  # The channels at each size.


class Forecast(NamedTuple):
    frames: Tensor
    """(clips, 3, channels, 64, 64)"""
    filters: list[Tensor]
    """For each frame: (clips, 64, 11, 11, 64)."""


class DynamicFilterNetwork(nn.Module):
    """If `guided`, it is also shown the measured motion, and its filters start as the shift which continues that.

    A few hundred frames cannot teach a network to measure motion, but they can teach it when to trust a measurement.
    """

    def __init__(self, guided: bool) -> None:
        super().__init__()
        self.guided = guided
        self.to_full, self.to_half, self.to_quarter = _layer(8, FULL), _layer(FULL, HALF, 2), _layer(HALF, QUARTER, 2)
        self.remember = nn.Conv2d(2 * QUARTER, 2 * QUARTER, 3, padding=1)
        self.context = nn.Sequential(_layer(QUARTER, QUARTER, dilation=2), _layer(QUARTER, QUARTER, dilation=4))
        self.advance = _layer(QUARTER, QUARTER)
        self.from_quarter, self.from_half = _layer(QUARTER + HALF, HALF), nn.ConvTranspose2d(HALF, FULL, 2, 2)
        self.skip, self.last = nn.Conv2d(2 * FULL, FULL, 1), _layer(FULL + 4, FULL)
        self.to_logits = nn.Parameter(torch.zeros((2 * REACH + 1) ** 2, FULL))
        self.to_controls = nn.Conv2d(FULL, 7, 1)
        for weight in self.to_controls.parameters():
            nn.init.zeros_(weight)
        self.to(memory_format=torch.channels_last)

    def forward(self, given: Tensor) -> Forecast:
        """`given` is (clips, 3, channels, 64, 64), from 0 to 1, the oldest frame first. All channels share a filter."""
        with torch.autocast(given.device.type, enabled=False):
            grey = given.mean(dim=2, keepdim=True)
            earlier, later = grey[:, :-1].flatten(0, 1), grey[:, 1:].flatten(0, 1)
            motion = flow(earlier, later) if self.guided else torch.zeros_like(places(later))
            cues = [3 * (later - 0.45), _cues(later, earlier, motion), _soft(30 * (later - warp(earlier, motion)))]
        full = self.to_full(_joined(*cues, places(later)))
        half = self.to_half(full)
        full, half, quarter, motion = (x.unflatten(0, (-1, 2)) for x in (full, half, self.to_quarter(half), motion))
        memory = torch.zeros_like(quarter[:, 0])
        for seen in quarter.unbind(1):
            update, candidate = self.remember(_joined(seen, memory)).chunk(2, dim=1)
            memory = torch.lerp(memory, candidate, update.sigmoid())
        memory, skipped = memory + self.context(memory), self.skip(_joined(*full.unbind(1)))

        frames, filters = [], []
        for step in range(1, AHEAD + 1):
            memory = memory + self.advance(memory) / 2
            x = self.from_half(self.from_quarter(_joined(interpolate(memory, scale_factor=2), half[:, 1])))
            with torch.autocast(given.device.type, enabled=False):
                hints = _cues(warp(grey[:, -1], step * motion[:, 1]), grey[:, -1], step * motion[:, 1])
            x = self.last(_joined(leaky_relu(x + skipped, 0.1), hints.to(x.dtype)))
            controls = self.to_controls(x).float().contiguous()
            frame, own = filter_locally(given[:, -1], self._logits(x, controls, step * motion, step))
            frames.append(frame + 0.1 * controls[:, 6:])
            filters.append(own)
        return Forecast(torch.stack(frames, dim=1), filters)

    def _logits(self, x: Tensor, controls: Tensor, motion: Tensor, step: int) -> Tensor:
        """W x + log tent(tap - shift). At its narrowest the tent is bilinear interpolation."""
        taps = torch.arange(-REACH, REACH + 1, device=x.device)[:, None, None]
        shift = (0.7 + controls[:, :1]) * motion[:, 1] + controls[:, 1:2] * motion[:, 0] + step * controls[:, 2:4] / 2
        width = 1 + softplus(4 * controls[:, 4:6] - 2)
        tents = (relu(1 - (taps - shift.clamp(-REACH, REACH)[:, :, None]).abs() / width[:, :, None]) + 3e-4).log()
        if not self.guided:
            tents = -(1.5 * taps**2).clamp(max=6).expand_as(tents)  # It starts near repeating the last frame.
        # One product gives W x, and adds each tap's row and column of the tents.
        eye = torch.eye(len(taps), device=x.device)
        weights = torch.cat([self.to_logits, eye.repeat(len(eye), 1), eye.repeat_interleave(len(eye), dim=0)], dim=1)
        rows = torch.cat([x.transpose(1, 2), tents.flatten(1, 2).transpose(1, 2).to(x.dtype)], dim=2).flatten(0, 1)
        return torch.bmm(weights.to(x.dtype).expand(len(rows), -1, -1), rows).view(len(x), SIZE, -1, SIZE)


def _layer(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation)
    nn.init.kaiming_normal_(convolution.weight, a=0.1)
    return nn.Sequential(convolution, nn.LeakyReLU(0.1))


def _cues(frames: Tensor, earlier: Tensor, motion: Tensor) -> Tensor:
    """The change, the fine detail and the motion."""
    return _soft(torch.cat([30 * (frames - earlier), 30 * (frames - blur(frames, 3)), 4 * motion], dim=1))


def _soft(x: Tensor) -> Tensor:
    """Like x near 0 and like log x far from it, so that slow scenes and fast ones are both in range."""
    return (1 + x.abs()).log().copysign(x) / 2


def _joined(*maps: Tensor) -> Tensor:
    return torch.cat(maps, dim=1).contiguous(memory_format=torch.channels_last)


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
    errors = ((guess - grey[1:]).abs().mean(dim=0, keepdim=True) for guess in (grey[:-1], warp(grey[:-1], step)))
    staying, moving = (blur(adaptive_avg_pool2d(error, SIZE), REGION) for error in errors)
    explained = (staying - moving) / (staying + 1e-6)
    trust: Tensor = interpolate((explained / EXPLAINED).clamp(0, 1), given.shape[2:], mode="bilinear")
    return trust


def resized(frames: Tensor, height: int = SIZE, width: int = SIZE) -> Tensor:
    found: Tensor = interpolate(frames, (height, width), mode="bicubic", antialias=True)
    return found
