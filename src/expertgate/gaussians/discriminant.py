"""Mahalanobis distances to class means."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.linalg import cholesky, solve_triangular

from expertgate.gaussians.statistics import Statistics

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
        # A mean of n examples is itself off by 1 / n of the spread. Left in, that would count against small classes.
        self._allowances = (1 + 1 / statistics.counts.clamp(min=1).double()) * (statistics.counts > 0)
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

    def log_distances(self, features: Tensor) -> Tensor:
        """log d, (pictures, classes). It is infinite for a class that has no examples."""
        x = features[:, self._columns].double()
        mapped = self._map(x)
        distances = mapped.square().sum(1, keepdim=True) - 2 * mapped @ self._mapped_means.T
        if self._factor is not None:
            distances = x.square().sum(1, keepdim=True) - 2 * x @ self._means.double().T - distances
        distances = distances + self._lengths
        return (distances.clamp(min=_TINY) / self._allowances).log()

    def _map(self, x: Tensor) -> Tensor:
        mapped: Tensor = (x if self._factor is None else x @ self._factor.double().T) @ self._whiten.T
        return mapped
