"""The `forecast` expert: a Dynamic Filter Network, trained on variations of its windows and stopped early."""

import math
from copy import deepcopy
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample

from expertgate.experts import Encoded, Encoder, Expert, Fit, Lesson, State, Statistics
from expertgate.kinds.forecast.clips import GIVEN, WINDOW
from expertgate.kinds.forecast.network import DynamicFilterNetwork, forecast, resized
from expertgate.kinds.forecast.reading import Footage
from expertgate.results.scores import psnr
from expertgate.runtime.devices import training_precision
from expertgate.runtime.state import halved
from expertgate.runtime.threads import seeded
from expertgate.training.loop import train

STEPS = 1000
BATCH = 4
RATE = 3e-3
CHECKS = 10
STRETCH = 300  # The last sixth of every so many windows is for validation.
MOST_VALIDATED = 64


class Forecaster(Expert):
    transfers = True
    guided: ClassVar[bool] = True
    power: ClassVar[int] = 1
    """Of the error that training lowers."""

    def __init__(self, state: State, statistics: Statistics, encoder: Encoder) -> None:
        self._network = self.network(state, encoder.device)

    @classmethod
    def network(cls, state: State, device: torch.device, seed: int = 0) -> DynamicFilterNetwork:
        """With the weights in `state`, or else new ones."""
        with seeded(seed):
            network = DynamicFilterNetwork(cls.guided)
        if state:
            network.load_state_dict(state)
        return network.to(device)

    @classmethod
    def fit(cls, lesson: Lesson[Footage], previous: State | None) -> Fit:
        device, steps = lesson.encoder.device, lesson.context.steps or STEPS
        random = torch.Generator().manual_seed(lesson.context.seed)
        network = cls.network(lesson.sources[0].state if lesson.sources else {}, device, lesson.context.seed)
        validation, rest = split_windows(lesson.material.windows)
        judged = _windows(lesson, validation[:: math.ceil(len(validation) / MOST_VALIDATED)])
        best, lowest = network, math.inf

        def loss(some: Tensor) -> Tensor:
            given, wanted = varied(_windows(lesson, some), random).to(device).split(GIVEN, dim=1)
            with training_precision(device):
                errors: Tensor = network(given).frames - wanted
            return errors.abs().pow(cls.power).mean()

        def check(step: int) -> None:
            nonlocal best, lowest
            lesson.context.progress("training", step, steps)
            due = (steps - step) % max(50, steps // CHECKS) == 0
            if due and (error := float(_errors(network, judged).abs().pow(cls.power).mean())) < lowest:
                best, lowest = deepcopy(network), error

        optimiser = torch.optim.AdamW(network.parameters(), lr=RATE, betas=(0.9, 0.95), fused=True)
        train(optimiser, loss, rest, steps=steps, batch=BATCH, random=random, done=check)
        repeating = judged[:, GIVEN - 1, None] - judged[:, GIVEN:]
        after, before = (psnr(float((255 * one).square().mean())) for one in (_errors(best, judged), repeating))
        return Fit(halved(best), gain=after - before)

    def predict(self, batch: Encoded) -> Tensor:
        """From (clips, 9, height, width), three frames with the oldest first, to the next three."""
        forecasts = [forecast(self._network, given / 255) for given in batch.pixels.unflatten(1, (GIVEN, 3))]
        return torch.stack([frames.mul_(255).round_().byte().flatten(0, 1) for frames in forecasts])


class PublishedForecaster(Forecaster):
    """As in the paper: with no measured motion, and trained on the squared error."""

    guided: ClassVar[bool] = False
    power: ClassVar[int] = 2


def split_windows(starts: Tensor) -> tuple[Tensor, Tensor]:
    """The windows to validate on, and those that share no frame with them."""
    stretch = min(STRETCH, len(starts))
    validation = starts[torch.arange(len(starts)) % stretch >= stretch - stretch // 6]
    return validation, starts[~torch.isin(_frames(starts), _frames(validation)).any(dim=1)]


def _frames(starts: Tensor) -> Tensor:
    return starts[:, None] + torch.arange(WINDOW)


def _windows(lesson: Lesson[Footage], starts: Tensor) -> Tensor:
    """(windows, 6, 3, 64, 64), from 0 to 1."""
    frames = resized(lesson.material.frames[_frames(starts).flatten()].float()) / 255
    return frames.view(-1, WINDOW, *frames.shape[1:])


def _errors(network: DynamicFilterNetwork, windows: Tensor) -> Tensor:
    return torch.stack([forecast(network, window[:GIVEN]) - window[GIVEN:] for window in windows])


STILL = 0.15  # The share of windows that become one frame, as when the car has stopped.
MOVED = 0.2  # The share of the others that are filmed again by a moving camera, as the still ones are.


def varied(windows: Tensor, random: torch.Generator) -> Tensor:
    """From (clips, 6, 3, side, side) to (clips, 6, 1, side, side). One channel teaches as much as three.

    A few seconds of video show one speed, one light and one side of the road.
    """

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
