"""What a bank remembers of a task's features. Two sets of examples combine from their statistics alone."""

from collections.abc import Mapping
from copy import replace
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from expertgate.gaussians.centres import Centres, in_8_bits
from expertgate.gaussians.fingerprints import SHORT, fingerprint

RANK = 256
MOST_FINGERPRINTS = 1000
_NO_FINGERPRINTS = torch.empty(0, SHORT, dtype=torch.half)


@dataclass(frozen=True)
class Statistics:
    """Class means, and the scatter about them: sum (x - mean)(x - mean)' = factor' factor + diag(remainder)."""

    counts: Tensor
    """(classes,)"""
    means: Tensor
    """(classes, features)"""
    factor: Tensor
    """(rank, features). After `cut`, the strongest direction comes first."""
    remainder: Tensor
    """(features,)"""
    fingerprints: Tensor = _NO_FINGERPRINTS
    """(examples, 32), of the latest examples."""
    centres: Centres | None = None
    """A task from format 1 has none."""

    @classmethod
    def of(cls, features: Tensor, labels: Tensor, classes: int) -> Self:
        counts = torch.bincount(labels, minlength=classes)
        sums = features.new_zeros(classes, features.shape[1]).index_add(0, labels, features)
        means = sums / counts.clamp(min=1)[:, None]
        fingerprints = fingerprint(features[-MOST_FINGERPRINTS:]).half()
        return cls(counts, means, features - means[labels], features.new_zeros(features.shape[1]), fingerprints)

    def __add__(self, other: Statistics) -> Statistics:
        """The statistics of both sets of examples together, exactly (Chan's update)."""
        counts = self.counts + other.counts
        share = (other.counts / counts.clamp(min=1))[:, None]
        shift = other.means - self.means
        between = (shift * (self.counts[:, None] * share).sqrt())[(self.counts > 0) & (other.counts > 0)]
        factor = torch.cat([self.factor.float(), other.factor.float(), between])
        fingerprints = torch.cat([self.fingerprints, other.fingerprints])[-MOST_FINGERPRINTS:]
        moments = counts, self.means + share * shift, factor, self.remainder + other.remainder
        return Statistics(*moments, fingerprints, Centres.joined([self.centres, other.centres]))

    def cut(self, rank: int = RANK) -> Statistics:
        """Keep the `rank` strongest directions of the scatter, and only the diagonal of the rest."""
        factor = self.factor.float()
        # In float32, `eigh` fails to converge on the many rows of zeros that a few small additions leave.
        if len(factor) <= factor.shape[1]:
            kept = torch.linalg.eigh((factor @ factor.T).double()).eigenvectors.T.flip(0)[:rank].float() @ factor
        else:
            strengths, directions = torch.linalg.eigh((factor.T @ factor).double())
            kept = (directions * strengths.clamp(min=0).sqrt()).T.flip(0)[:rank].float()
        lost = (factor.square().sum(0) - kept.square().sum(0)).clamp(min=0)
        return replace(self, factor=kept, remainder=self.remainder + lost, centres=self.centres and self.centres.cut())

    def renumber(self, numbers: Tensor, classes: int) -> Statistics:
        """The same statistics among `classes` classes, where class i has become class `numbers[i]`."""
        counts = self.counts.new_zeros(classes).index_copy(0, numbers, self.counts)
        means = self.means.new_zeros(classes, self.means.shape[1]).index_copy(0, numbers, self.means)
        return replace(self, counts=counts, means=means, centres=self.centres and self.centres.renumber(numbers))

    def regroup(self, numbers: Tensor) -> Statistics:
        """Classes with the same number become one, and those numbered -1 are dropped.

        The scatter cannot be told apart by class, so a dropped class's stays in it.
        """
        kept, classes = numbers >= 0, int(numbers.max()) + 1
        to, counts, means = numbers[kept], self.counts[kept], self.means[kept]
        totals = counts.new_zeros(classes).index_add(0, to, counts)
        centres = means.new_zeros(classes, means.shape[1]).index_add(0, to, means * (counts / totals[to])[:, None])
        between = ((means - centres[to]) * counts.sqrt()[:, None])[counts < totals[to]]
        share = (counts - 1).sum().clamp(min=1) / self._freedom()
        owners = torch.cdist(self.fingerprints.float(), fingerprint(self.means)).argmin(1)
        factor = torch.cat([self.factor.float() * share.sqrt(), between])
        rest = self.fingerprints[kept[owners]], self.centres and self.centres.renumber(numbers)
        return Statistics(totals, centres, factor, self.remainder * share, *rest).cut()

    def variances(self) -> Tensor:
        """(features,): the variance within a class."""
        return (self.factor.float().square().sum(0) + self.remainder) / self._freedom()

    def of_fingerprints(self, width: int) -> Statistics:
        """The statistics that the examples' fingerprints would have."""
        means, factor, remainder = (fingerprint(one, width) for one in (self.means, self.factor, self.remainder))
        return Statistics(self.counts, means, factor, remainder)

    def sample(self, count: int, random: torch.Generator) -> Tensor:
        """Features drawn from the Gaussians, each class as often as it was seen."""
        cumulative = self.counts.cumsum(0)
        rows = torch.randint(int(cumulative[-1]), (count,), generator=random)
        labels = torch.searchsorted(cumulative, rows, right=True)
        shared = torch.randn(count, len(self.factor), generator=random) @ self.factor.float()
        own = torch.randn(count, len(self.remainder), generator=random) * self.remainder.sqrt()
        return self.means[labels] + (shared + own) / self._freedom().sqrt()

    def _freedom(self) -> Tensor:
        return (self.counts.sum() - self.counts.count_nonzero()).clamp(min=1)

    def state(self) -> dict[str, Tensor]:
        factor, steps = in_8_bits(self.factor)
        state = {"counts": self.counts, "means": self.means, "factor": factor, "steps": steps}
        state |= {"remainder": self.remainder, "sketches": self.fingerprints}
        return state | (self.centres.state() if self.centres else {})

    @classmethod
    def from_state(cls, state: Mapping[str, Tensor]) -> Self:
        factor = (state["factor"] * state["steps"][:, None]).half() if "steps" in state else state["factor"]
        moments = state["counts"], state["means"], factor, state["remainder"]
        return cls(*moments, state.get("sketches", _NO_FINGERPRINTS), Centres.from_state(state))
