"""Mahalanobis distances to class means."""

from math import inf
from typing import NamedTuple

import torch
from torch import Tensor
from torch.linalg import cholesky, solve_triangular

from expertgate.gaussians.statistics import Statistics

REACH = 0.3  # Of the distance to the nearest larger class.
FEW, LARGER = 10, 2  # A small class has up to so many examples, and a larger one so many times as many.
_TINY = 1e-8


class Metric(NamedTuple):
    """A Mahalanobis metric: the first layer group that it reads, and the covariance's shrinkage towards a sphere."""

    group: int
    shrinkage: float


class Discriminant:
    """d(x, c) = (x - mean_c)' (I + F'F / ridge)^-1 (x - mean_c), where F'F is the scatter.

    Classes are scored by -log d rather than by a Gaussian's -d / 2. The nearest class is the same, but the scale of d,
    which swells when examples are few or a picture is odd, cancels in the softmax, so one temperature suits all.

    It works in float64, so that rounding, which varies with the size of a batch, stays far below the digits shown.
    """

    def __init__(self, statistics: Statistics, groups: tuple[slice, ...], metric: Metric) -> None:
        self._columns = groups[metric.group]
        # The factor is shared with the statistics, and stays in their precision: hundreds of tasks must fit in memory.
        factor, remainder = statistics.factor[:, self._columns], statistics.remainder[self._columns]
        # With fewer rows than columns, (I + F'F / ridge)^-1 = I - F'(ridge I + FF')^-1 F is the smaller problem.
        self._factor = factor if len(factor) < factor.shape[1] else None
        narrow = factor.float() if self._factor is None else factor.float().T
        gram = (narrow.T @ narrow).double()
        variance = gram.trace() / len(remainder) + remainder.mean()
        ridge = metric.shrinkage / (1 - metric.shrinkage) * variance + remainder.mean() + _TINY
        identity = torch.eye(len(gram), dtype=torch.double)
        self._whiten = solve_triangular(cholesky(gram + ridge * identity), identity, upper=False)
        if self._factor is None:
            self._whiten *= ridge.sqrt()
        self._means = statistics.means[:, self._columns]
        self._mapped_means = self._map(self._means.double())
        self._lengths = self._mapped_means.square().sum(1)
        if self._factor is not None:
            self._lengths = self._means.double().square().sum(1) - self._lengths
        self._counts = counts = statistics.counts
        self._most_allowed = torch.full(counts.shape, inf, dtype=torch.double)
        small = (counts > 0) & (counts <= FEW) & (LARGER * counts <= counts.max())
        for count in counts[small].unique():
            larger = (counts >= LARGER * count).nonzero()[:, 0]
            for some in (counts == count).nonzero()[:, 0].split(1024):
                self._most_allowed[some] = REACH * self.distances(statistics.means[some], larger).amin(1)

    def distances(self, features: Tensor, classes: Tensor | slice = slice(None)) -> Tensor:
        """d, (pictures, classes)."""
        x = features[:, self._columns].double()
        mapped = self._map(x)
        distances = mapped.square().sum(1, keepdim=True) - 2 * mapped @ self._mapped_means[classes].T
        if self._factor is not None:
            distances = x.square().sum(1, keepdim=True) - 2 * x @ self._means[classes].double().T - distances
        return (distances + self._lengths[classes]).clamp(min=_TINY)

    def allowed(self, d: Tensor) -> Tensor:
        """d - d / (n + 1), since a mean of n examples is itself off by 1 / n of the spread. It is infinite if n is 0.

        The allowance is capped. A small class whose mean lies among a larger one's pictures, as a mislabelled picture
        does, would otherwise be nearer to them than their own mean is.
        """
        return (d - (d / (self._counts + 1)).minimum(self._most_allowed)).where(self._counts > 0, inf)

    def log_distances(self, features: Tensor) -> Tensor:
        """(pictures, classes), with the allowance."""
        return self.allowed(self.distances(features)).log()

    def _map(self, x: Tensor) -> Tensor:
        mapped: Tensor = (x if self._factor is None else x @ self._factor.double().T) @ self._whiten.T
        return mapped
