"""The `restore` expert: a small U-Net column that adds a correction to its input."""

import math

import torch
from torch import Tensor, nn

from expertgate.experts import Encoded, Encoder, Expert, Fit, Lesson, State, Statistics
from expertgate.experts.columns import OWN, grow, load, own_state
from expertgate.kinds.restore.crops import in_tiles
from expertgate.kinds.restore.reading import Crops
from expertgate.progressive import Lateral, ProgressiveNet, Residual
from expertgate.results.scores import psnr
from expertgate.runtime.devices import training_precision
from expertgate.runtime.threads import seeded
from expertgate.training.loop import steps_for, train

WIDTH = 48
BATCH = 16
RATE = 2e-3
EPOCHS = 40
LEAST_STEPS, MOST_STEPS = 300, 1500
MOST_VALIDATED = 64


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
    first = nn.PixelUnshuffle(2), nn.Conv2d(12, half, 3, padding=1), Residual(convolve(half, half))
    column = nn.Sequential(*first, middle, Residual(convolve(half, half)), last, nn.PixelShuffle(2))
    return column.to(memory_format=torch.channels_last)


class Restorer(Expert):
    needs = ("crops",)
    lateral = True

    def __init__(self, state: State, statistics: Statistics, encoder: Encoder) -> None:
        self._net, self._device = load(make_column, state, encoder.device), encoder.device

    @classmethod
    def fit(cls, lesson: Lesson[Crops], previous: State | None) -> Fit:
        device, examples = lesson.encoder.device, lesson.folds.first[0]
        with seeded(lesson.context.seed) as random:
            net = grow(make_column, lesson.reads, 3, device)
        held = torch.isin(lesson.material.owners, examples[:: math.ceil(len(examples) / MOST_VALIDATED)])
        validation, rows = held.nonzero()[:, 0], (~held).nonzero()[:, 0]
        untrained = own_state(net, 3)
        fit_column(net, OWN, lesson, rows, random)
        # A column that harms new pictures is worth less than one that leaves them alone.
        gained = gain(net, OWN, lesson, validation)
        return Fit(own_state(net, 3), gain=gained) if gained >= 0 else Fit(untrained, gain=0.0)

    def predict(self, batch: Encoded) -> Tensor:
        def run(tiles: Tensor) -> Tensor:
            return _restore(self._net, OWN, tiles.to(self._device)).cpu()

        return torch.stack([in_tiles(run, picture) for picture in batch.pixels])


def fit_column(net: ProgressiveNet, column: str, lesson: Lesson[Crops], rows: Tensor, random: torch.Generator) -> None:
    """Lower the squared error on these rows of the crops."""
    device = lesson.encoder.device

    def loss(some: Tensor) -> Tensor:
        given, wanted = lesson.material.pairs[some].to(device).split(3, dim=1)
        with training_precision(device):
            return nn.functional.mse_loss(_restore(net, column, given) / 64, wanted / 64)

    # Where every target is its input, a new column is perfect already.
    if any(not torch.equal(*lesson.material.pairs[some].split(3, dim=1)) for some in torch.split(rows, BATCH)):
        steps = lesson.context.steps or steps_for(len(rows), BATCH, EPOCHS, LEAST_STEPS, MOST_STEPS)
        optimiser = torch.optim.AdamW(net[column].parameters(), lr=RATE, betas=(0.9, 0.95), fused=True)
        done = lesson.context.reporter("training", steps)
        train(optimiser, loss, rows, steps=steps, batch=BATCH, random=random, done=done)


@torch.no_grad()
def gain(net: ProgressiveNet, column: str, lesson: Lesson[Crops], rows: Tensor) -> float:
    """The decibels of PSNR gained on these rows of the crops."""
    before = after = 0.0
    for some in torch.split(rows, BATCH):
        given, wanted = lesson.material.pairs[some].to(lesson.encoder.device).float().split(3, dim=1)
        before += len(some) * float((given - wanted).square().mean())
        after += len(some) * float((_restore(net, column, given).round().clamp(0, 255) - wanted).square().mean())
    return psnr(after / len(rows)) - psnr(before / len(rows))


def _restore(net: ProgressiveNet, column: str, pixels: Tensor) -> Tensor:
    correction: Tensor = net(((pixels - 127.5) / 64).contiguous(memory_format=torch.channels_last), column)
    return torch.add(pixels, correction.float(), alpha=64)
