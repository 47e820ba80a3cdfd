"""Validation answers counted by class, and the accuracy that they foretell."""

from collections.abc import Mapping
from copy import replace
from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor

from expertgate.results.intervals import Interval, interval

LEARNING = 0.75  # The odds of a right answer grow about as this power of the number of examples.
FRESH = 2  # An interval also covers the luck of a test that has this many times fewer pictures.


class Estimate(NamedTuple):
    share: float
    interval: Interval


@dataclass(frozen=True)
class Tally:
    """Each tensor is a sum for each class, (classes,), so that later examples can be added."""

    eligible: Tensor
    """The examples that could be tried. A class with none could not be validated."""
    tried: Tensor
    squares: Tensor
    """The squared sizes of the groups that were tried."""
    learned: Tensor
    """For each example that was tried, the share of its class that had been learned at the time."""
    right: Tensor
    """It has a row for each way of answering, if there are several."""

    @property
    def seen(self) -> float:
        """How much of the task the folds had learned."""
        return float(self.learned.sum() / self.tried.sum()) if self.tried.any() else 1.0

    def balanced(self) -> Estimate:
        """Every class counts the same."""
        return self.weighted(torch.ones_like(self.tried))

    def weighted(self, counts: Tensor) -> Estimate:
        """Each class weighs as its count. One that could not be tried is wrong, except in the interval's upper end."""
        if not (tried := self.tried > 0).any():
            return Estimate(0.0, (0.0, 1.0))
        weights, n = counts[tried] / counts[tried].sum(), self.tried[tried]
        accuracy, chance = min(max(float(weights @ (self.right[tried] / n)), 0), 1), 1 / len(counts)
        if accuracy > chance:  # The task learns from more than a fold did, which is no help to one that guesses.
            right, wrong = accuracy - chance, (1 - accuracy) * self.seen**LEARNING
            accuracy = min(1, chance + (1 - chance) * right / (right + wrong))
        low, high = interval(accuracy, 1 / float(weights.square() @ ((self.squares[tried] + FRESH * n) / n**2)))
        share = float(counts[self.eligible > 0].sum() / counts.sum())
        return Estimate(share * accuracy, (round(share * low, 4), round(share * high + 1 - share, 4)))

    def followed_by(self, later: Tally, lost: Tensor) -> Tally:
        """With later examples, whose new classes take the share `lost` of each earlier class's pictures.

        The earlier examples tried a class that knew less, so they count only as much as they are of it.
        """
        own = self.renumber(torch.arange(len(self.tried)), len(later.tried))
        share, right = own.eligible / (own.eligible + later.eligible).clamp(min=1), own.right - lost * own.tried
        faded = Tally(own.eligible, share * own.tried, share**2 * own.squares, share**2 * own.learned, share * right)
        return faded + later

    def without(self, classes: Tensor) -> Tally:
        """With nothing known of the classes that are marked."""
        return Tally(*(x * ~classes[: x.shape[-1]] for x in vars(self).values()))

    def __add__(self, other: Tally) -> Tally:
        return Tally(*map(torch.add, vars(self).values(), vars(other).values(), strict=True))

    def renumber(self, numbers: Tensor, classes: int) -> Tally:
        """The same among `classes` classes, where class i has become class `numbers[i]`, or none if that is -1."""
        to = numbers % (classes + 1)
        return Tally(
            *(x.new_zeros(*x.shape[:-1], classes + 1).index_add(-1, to, x)[..., :-1] for x in vars(self).values())
        )

    def voted(self, votes: Tensor) -> Tally:
        """With one row of right answers: the mean of the rows, by these weights."""
        return replace(self, right=votes @ self.right)

    def state(self) -> dict[str, Tensor]:
        return {f"tally.{name}": tensor for name, tensor in vars(self).items()}

    @classmethod
    def from_state(cls, state: Mapping[str, Tensor]) -> Self:
        return cls(*(state[f"tally.{name}"] for name in cls.__match_args__))


def independent_trials(groups: Tensor, weights: Tensor | None = None) -> float:
    """How many unrelated examples would say as much about a mean as these do, if a group's always fare alike."""
    weights = torch.ones(len(groups)) if weights is None else weights
    return float(weights.sum() ** 2 / torch.bincount(groups, weights).square().sum())
