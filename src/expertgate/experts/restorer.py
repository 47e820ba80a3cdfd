"""The `restore` expert: a small U-Net column that adds a correction to its input."""

import math
from typing import ClassVar

import torch
from torch import Tensor, nn

from expertgate.crops import in_tiles
from expertgate.devices import training_precision
from expertgate.encoders import Encoded, Encoder
from expertgate.experts.columns import OWN, grow, load, own_state
from expertgate.experts.protocol import Expert, Fit
from expertgate.gaussians import Statistics
from expertgate.lesson import Lesson
from expertgate.progressive import Lateral, ProgressiveNet, Residual
from expertgate.results import psnr
from expertgate.state import State
from expertgate.training import seeded, train

WIDTH = 48
BATCH = 16
RATE = 2e-3
EPOCHS = 40
LEAST_STEPS, MOST_STEPS = 300, 1500
MOST_HELD_BACK = 64


def make_column(outputs: int) -> nn.Module:
    """It works at a half, a quarter and an eighth of the picture's size. Laterals sit where they are cheap."""
    half, quarter, eighth = WIDTH, 3 * WIDTH // 2, 2 * WIDTH

    def convolve(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Module:
        return nn.Sequential(nn.LeakyReLU(0.1), nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation))

    def enlarge(inputs: int, outputs: int) -> nn.Module:
        return nn.Sequential(nn.LeakyReLU(0.1), nn.ConvTranspose2d(inputs, outputs, 2, 2))

    deep = Residual(
        Lateral(convolve(quarter, eighth, stride=2), "down"),
        Residual(convolve(eighth, eighth), Lateral(convolve(eighth, eighth, dilation=2), "context")),
        Lateral(enlarge(eighth, quarter), "up"),
    )
    middle = Residual(
        convolve(half, quarter, stride=2), deep, convolve(quarter, quarter), Lateral(enlarge(quarter, half), "up again")
    )
    last = Lateral(convolve(half, 4 * outputs), "last")
    for weight in last.parameters():
        nn.init.zeros_(weight)  # A new column changes nothing.
    return nn.Sequential(
        nn.PixelUnshuffle(2),
        nn.Conv2d(12, half, 3, padding=1),
        Residual(convolve(half, half)),
        middle,
        Residual(convolve(half, half)),
        last,
        nn.PixelShuffle(2),
    ).to(memory_format=torch.channels_last)


class Restorer(Expert):
    kind: ClassVar[str] = "restore"
    needs: ClassVar[tuple[str, ...]] = ("crops",)
    lateral: ClassVar[bool] = True

    def __init__(self, state: State, statistics: Statistics, encoder: Encoder) -> None:
        self._net, self._device = load(make_column, state, encoder.device), encoder.device

    @classmethod
    def fit(cls, lesson: Lesson, previous: State | None) -> Fit:
        device, examples = lesson.encoder.device, lesson.validation[0]
        with seeded(lesson.seed) as random:
            net = grow(make_column, lesson.reads, 3, device)
        held = torch.isin(lesson.crop_owners, examples[:: math.ceil(len(examples) / MOST_HELD_BACK)])
        held_back, rows = held.nonzero()[:, 0], (~held).nonzero()[:, 0]
        untrained = own_state(net, 3)
        fit_column(net, OWN, lesson, rows, random)
        # A column that harms new pictures is worth less than one that leaves them alone.
        gained = gain(net, OWN, lesson, held_back)
        return Fit(own_state(net, 3), gain=gained) if gained >= 0 else Fit(untrained, gain=0.0)

    def predict(self, batch: Encoded) -> Tensor:
        def run(tiles: Tensor) -> Tensor:
            return _restore(self._net, OWN, tiles.to(self._device)).cpu()

        return torch.stack([in_tiles(run, picture) for picture in batch.pixels])


def fit_column(net: ProgressiveNet, column: str, lesson: Lesson, rows: Tensor, random: torch.Generator) -> None:
    """Lower the squared error on `lesson.crops[rows]`."""
    device = lesson.encoder.device

    def loss(some: Tensor) -> Tensor:
        given, wanted = lesson.crops[some].to(device).split(3, dim=1)
        with training_precision(device):
            return nn.functional.mse_loss(_restore(net, column, given) / 64, wanted / 64)

    # Where every target is its input, a new column is perfect already.
    if any(not torch.equal(*lesson.crops[some].split(3, dim=1)) for some in torch.split(rows, BATCH)):
        steps = lesson.steps or min(MOST_STEPS, max(LEAST_STEPS, EPOCHS * len(rows) // BATCH))
        optimiser = torch.optim.AdamW(net[column].parameters(), lr=RATE, betas=(0.9, 0.95), fused=True)
        train(optimiser, loss, rows, steps=steps, batch=BATCH, random=random, done=lesson.reporter("training", steps))


@torch.no_grad()
def gain(net: ProgressiveNet, column: str, lesson: Lesson, rows: Tensor) -> float:
    """The decibels of PSNR gained on `lesson.crops[rows]`."""
    before = after = 0.0
    for some in torch.split(rows, BATCH):
        given, wanted = lesson.crops[some].to(lesson.encoder.device).float().split(3, dim=1)
        before += len(some) * float((given - wanted).square().mean())
        after += len(some) * float((_restore(net, column, given).round().clamp(0, 255) - wanted).square().mean())
    return psnr(after / len(rows)) - psnr(before / len(rows))


def _restore(net: ProgressiveNet, column: str, pixels: Tensor) -> Tensor:
    correction: Tensor = net(((pixels - 127.5) / 64).contiguous(memory_format=torch.channels_last), column)
    return torch.add(pixels, correction.float(), alpha=64)
