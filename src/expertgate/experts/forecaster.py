"""The `forecast` expert: a Dynamic Filter Network, stopped early."""

import math
from copy import deepcopy
from typing import ClassVar

import torch
from torch import Tensor

from expertgate.devices import training_precision
from expertgate.encoders import Encoded, Encoder
from expertgate.experts.protocol import Expert, Fit
from expertgate.forecasting import DynamicFilterNetwork, forecast, resized
from expertgate.forecasting.augmenting import varied
from expertgate.gaussians import Statistics
from expertgate.inputs import GIVEN, WINDOW
from expertgate.lesson import Lesson
from expertgate.results import psnr
from expertgate.state import State, halved
from expertgate.training import seeded, train

STEPS = 1000
BATCH = 4
CHECKS = 10
STRETCH = 300  # The last sixth of every so many windows is held back.
MOST_HELD_BACK = 64


class Forecaster(Expert):
    kind: ClassVar[str] = "forecast"
    transfers: ClassVar[bool] = True
    guided: ClassVar[bool] = True
    power: ClassVar[int] = 1
    """Of the error that training lowers."""
    rate: ClassVar[float] = 3e-3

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
    def fit(cls, lesson: Lesson, previous: State | None) -> Fit:
        device, steps, random = lesson.encoder.device, lesson.steps or STEPS, torch.Generator().manual_seed(lesson.seed)
        network = cls.network(lesson.sources[0].state if lesson.sources else {}, device, lesson.seed)
        held_back, rest = split_windows(lesson.windows)
        judged = _windows(lesson, held_back[:: math.ceil(len(held_back) / MOST_HELD_BACK)])
        best, lowest = network, math.inf

        def loss(some: Tensor) -> Tensor:
            given, wanted = varied(_windows(lesson, some), random).to(device).split(GIVEN, dim=1)
            with training_precision(device):
                errors: Tensor = network(given).frames - wanted
            return errors.abs().pow(cls.power).mean()

        def check(step: int) -> None:
            nonlocal best, lowest
            lesson.progress("training", step, steps)
            due = (steps - step) % max(50, steps // CHECKS) == 0
            if due and (error := float(_errors(network, judged).abs().pow(cls.power).mean())) < lowest:
                best, lowest = deepcopy(network), error

        optimiser = torch.optim.AdamW(network.parameters(), lr=cls.rate, betas=(0.9, 0.95), fused=True)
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
    rate: ClassVar[float] = 1e-3


def split_windows(starts: Tensor) -> tuple[Tensor, Tensor]:
    """The windows that are held back, and those that share no frame with them."""
    stretch = min(STRETCH, len(starts))
    held_back = starts[torch.arange(len(starts)) % stretch >= stretch - stretch // 6]
    return held_back, starts[~torch.isin(_frames(starts), _frames(held_back)).any(dim=1)]


def _frames(starts: Tensor) -> Tensor:
    return starts[:, None] + torch.arange(WINDOW)


def _windows(lesson: Lesson, starts: Tensor) -> Tensor:
    """(windows, 6, 3, 64, 64), from 0 to 1."""
    frames = resized(lesson.footage[_frames(starts).flatten()].float()) / 255
    return frames.view(-1, WINDOW, *frames.shape[1:])


def _errors(network: DynamicFilterNetwork, windows: Tensor) -> Tensor:
    return torch.stack([forecast(network, window[:GIVEN]) - window[GIVEN:] for window in windows])
