"""The `forecast` expert: a Dynamic Filter Network, stopped early."""

import math
from copy import deepcopy
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from expertgate.devices import training_precision
from expertgate.encoders import Encoded, Encoder
from expertgate.experts.protocol import Expert, Fit
from expertgate.forecasting import SIZE, DynamicFilterNetwork
from expertgate.forecasting.augmenting import varied
from expertgate.gaussians import Statistics
from expertgate.inputs import FORECAST, GIVEN
from expertgate.lesson import Lesson
from expertgate.results import psnr
from expertgate.state import State, halved
from expertgate.training import seeded, train

STEPS = 1000
BATCH = 4
CHECKS = 10
LENGTH = GIVEN + FORECAST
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
        self._network, self._device = self.network(state, encoder.device), encoder.device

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
        judged = _windows(lesson, held_back[:: math.ceil(len(held_back) / MOST_HELD_BACK)]).to(device)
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
        given = batch.pixels.unflatten(1, (GIVEN, 3))
        # On the CPU: CUDA's kernel limits the factor by which it shrinks.
        small = _resized(given, SIZE, SIZE) / 255
        frames, staying = (found.cpu() for found in self._network(small.to(self._device)))
        if (size := given.shape[-2:]) != small.shape[-2:]:
            # The network never sees finer detail than its own size has. That stays, as far as the pixels stay.
            detail = given[:, -1:] / 255 - _resized(small[:, -1:], *size)
            frames = _resized(frames, *size).addcmul_(_resized(staying, *size).clamp_(0, 1), detail)
        output: Tensor = frames.mul(255).round_().clamp_(0, 255).byte()
        # Nothing foretells a change in a scene that is quite still, and the network would only blur it.
        still = [torch.equal(clip[1:], clip[:-1]) for clip in given]
        output[still] = given[still]
        return output.flatten(1, 2)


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
    return starts[:, None] + torch.arange(LENGTH)


def _windows(lesson: Lesson, starts: Tensor) -> Tensor:
    """(windows, 6, 3, 64, 64), from 0 to 1."""
    return _resized(lesson.footage[_frames(starts).flatten()].unflatten(0, (-1, LENGTH)), SIZE, SIZE) / 255


@torch.no_grad()
def _errors(network: DynamicFilterNetwork, windows: Tensor) -> Tensor:
    forecasts = torch.cat([network(some[:, :GIVEN]).frames for some in torch.split(windows, BATCH)])
    return forecasts.clamp(0, 1) - windows[:, GIVEN:]


def _resized(clips: Tensor, height: int, width: int) -> Tensor:
    frames: Tensor = interpolate(clips.flatten(0, 1).float(), (height, width), mode="bicubic", antialias=True)
    return frames.view(*clips.shape[:3], height, width)
