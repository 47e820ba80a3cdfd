"""A few centres for each class, which show the shape that one Gaussian misses. Those of two sets can be added."""

from collections.abc import Mapping, Sequence
from copy import replace
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

MOST = 32  # For a class.
EXAMPLES = 3  # For a centre, on average, at least.


@dataclass(frozen=True)
class Centres:
    """Means of like examples, in the last columns of the features."""

    levels: Tensor
    steps: Tensor
    """(centres, columns) and (centres,), whose product is the means."""
    weights: Tensor
    labels: Tensor
    """(centres,): how many examples each stands for, and their class."""

    @classmethod
    def of(cls, means: Tensor, weights: Tensor, labels: Tensor) -> Self:
        return cls(*in_8_bits(means), weights, labels)

    @classmethod
    def joined(cls, parts: Sequence[Centres | None]) -> Self | None:
        found = [vars(part).values() for part in parts if part]
        return cls(*map(torch.cat, zip(*found, strict=True))) if found else None

    def means(self, rows: Tensor) -> Tensor:
        return self.levels[rows] * self.steps[rows][..., None]

    def renumber(self, numbers: Tensor) -> Centres | None:
        """Class i becomes class `numbers[i]`, or is dropped if that is -1."""
        own = replace(self, labels=numbers[self.labels])
        return Centres(*(one[own.labels >= 0] for one in vars(own).values())) if (own.labels >= 0).any() else None

    def cut(self) -> Centres:
        """Each class's are merged by Ward's rule, until they are few enough."""
        parts = []
        for rows in self.labels.argsort(stable=True).split(self.labels.unique(return_counts=True)[1].tolist()):
            wanted = max(1, min(MOST, int(self.weights[rows].sum()) // EXAMPLES))
            means, weights = _merged(self.means(rows), self.weights[rows], wanted)
            parts.append((means, weights, self.labels[rows[: len(weights)]]))
        return Centres.of(*map(torch.cat, zip(*parts, strict=True)))

    def state(self) -> dict[str, Tensor]:
        return {f"centres.{name}": tensor for name, tensor in vars(self).items()}

    @classmethod
    def from_state(cls, state: Mapping[str, Tensor]) -> Self | None:
        return cls(*(state[f"centres.{name}"] for name in cls.__match_args__)) if "centres.levels" in state else None


def in_8_bits(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Whole numbers, and each row's step."""
    steps = rows.float().abs().amax(dim=1).clamp(min=1e-12) / 127
    return (rows / steps[:, None]).round().to(torch.int8), steps


def _merged(means: Tensor, weights: Tensor, wanted: int) -> tuple[Tensor, Tensor]:
    """SciPy's linkage takes no weights. Each round merges the cheaper pairs that are each other's cheapest."""
    while (excess := len(means) - wanted) > 0:
        own = torch.arange(len(means))
        distances = torch.cdist(means, means).square()
        costs = ((distances + distances.T) / (1 / weights + 1 / weights[:, None])).fill_diagonal_(torch.inf)
        least, partners = costs.min(dim=1)
        firsts = own[(partners[partners] == own) & (own < partners)]
        firsts = firsts[least[firsts].argsort(stable=True)[: max(1, excess // 2)]]
        to = own.index_copy(0, partners[firsts], firsts).unique(return_inverse=True)[1]
        sums = means.new_zeros(len(means) - len(firsts), means.shape[1]).index_add(0, to, means * weights[:, None])
        weights = weights.new_zeros(len(sums)).index_add(0, to, weights)
        means = sums / weights[:, None]
    return means, weights
