"""The one training loop."""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR

from expertgate.errors import DataError, Option
from expertgate.runtime import Done


def train(
    optimiser: Optimizer,
    loss: Callable[[Tensor], Tensor],
    rows: Tensor,
    *,
    steps: int,
    batch: int,
    random: torch.Generator,
    anneal: bool = True,
    first: int = 0,
    done: Done = lambda step: None,
) -> None:
    """Lower `loss(some rows)` over shuffled batches of `rows`. With `anneal`, the rate warms up and then fades to 0.

    `first` is the number of steps that an interrupted run has done.
    """

    def rate(step: int) -> float:
        warm = min(1, (step + 1) / max(3, steps / 10))
        return warm * (1 + math.cos(math.pi * step / steps)) / 2 if anneal else 1

    schedule = LambdaLR(optimiser, lambda step: rate(first + step))
    for step, chosen in zip(range(first, steps), _batches(rows, batch, random), strict=False):
        with torch.enable_grad():
            value = loss(chosen)
        if not value.isfinite():
            cause = f"training diverged at step {step + 1}, so nothing was stored."
            raise DataError(cause, t"Try another {Option('seed')}.")
        optimiser.zero_grad()
        value.backward()
        optimiser.step()
        schedule.step()
        done(step + 1)


def steps_for(examples: int, batch: int, epochs: int, least: int, most: float = math.inf) -> int:
    """The steps that `epochs` passes over the examples take, within bounds."""
    return int(min(most, max(least, epochs * examples // batch)))


def _batches(rows: Tensor, size: int, random: torch.Generator) -> Iterator[Tensor]:
    # Every batch has the same size: the CPU's kernels are compiled for each shape.
    size = min(size, len(rows))
    while True:
        shuffled = rows[torch.randperm(len(rows), generator=random)]
        yield from shuffled[: len(rows) - len(rows) % size].view(-1, size)
