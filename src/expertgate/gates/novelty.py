"""Novelty: the share of a task's own unseen pictures that look more familiar than a given one."""

from typing import NamedTuple

import torch
from torch import Tensor

SMOOTHING = 3


class Verdict(NamedTuple):
    """What a gate makes of some inputs. Each tensor is (inputs,)."""

    novelty: Tensor
    remoteness: Tensor
    """Below 1, an input is much like the task, even if it is too novel to be accepted. At 1.5 it is plainly foreign."""
    taught: Tensor
    """The probability that it is of a class that was taught. It is 1 from a gate that cannot tell."""

    @property
    def near(self) -> Tensor:
        return self.remoteness < 1


class Shares:
    """The weighted share of some validation scores that lie below a score.

    Each is blurred by a bell curve, of at most the width `widest`, which stands for the tail that a few cannot show.
    """

    def __init__(self, scores: Tensor, weights: Tensor, widest: float) -> None:
        self._scores, self._weights = scores.double(), (weights / weights.sum()).double()
        spread = float(scores.std()) if len(scores) > 1 else widest
        self._width = min(max(SMOOTHING * spread * float(self._weights.square().sum()) ** (1 / 3), 1e-3), widest)

    def __call__(self, scores: Tensor) -> Tensor:
        above = (scores.double()[:, None] - self._scores) / self._width
        return (torch.sigmoid(1.8 * above) @ self._weights).clamp(max=1)  # Of unit variance.

    def quantile(self, share: float) -> float:
        low, high = float(self._scores.min()) - 5 * self._width, float(self._scores.max()) + 5 * self._width
        for _ in range(30):
            middle = (low + high) / 2
            low, high = (middle, high) if self(torch.tensor([middle], dtype=torch.double)) < share else (low, middle)
        return low
