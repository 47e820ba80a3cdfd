"""Mahalanobis distances to class means."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.linalg import cholesky, solve_triangular

from expertgate.gaussians.statistics import Statistics

_TINY = 1e-8


class Lens(NamedTuple):
    """A way to measure distance: one of the encoder's views, and how far the covariance is shrunk towards a sphere."""

    view: int
    shrinkage: float


class Discriminant:
    """d(x, c) = (x - mean_c)' (I + F'F / ridge)^-1 (x - mean_c), where F'F is the scatter.

    Classes are scored by -log d rather than by a Gaussian's -d / 2. The nearest class is the same, but the scale of d,
    which swells when examples are few or a picture is odd, cancels in the softmax, so one sharpness suits all.

    It works in float64, so that rounding, which varies with the size of a batch, stays far below the digits shown.
    """

    def __init__(self, statistics: Statistics, views: tuple[slice, ...], lens: Lens) -> None:
        self._view = views[lens.view]
        self._counts = statistics.counts
        factor, remainder = statistics.factor[:, self._view].float(), statistics.remainder[self._view]
        variance = (factor.square().sum(0) + remainder).mean()
        ridge = lens.shrinkage / (1 - lens.shrinkage) * variance + remainder.mean() + _TINY
        factor = factor / ridge.sqrt()
        # With fewer rows than columns, (I + F'F)^-1 = I - F'(I + FF')^-1 F is the smaller problem.
        self._low_rank = len(factor) < factor.shape[1]
        gram = (factor @ factor.T if self._low_rank else factor.T @ factor).double()
        gram.diagonal().add_(1)
        root = cholesky(gram)
        self._matrix = solve_triangular(root, factor.double(), upper=False) if self._low_rank else root
        self._means = statistics.means[:, self._view].double()
        self._mapped_means = self._map(self._means)

    def log_distances(self, features: Tensor) -> Tensor:
        """log d, (pictures, classes). It is infinite for a class that has no examples."""
        x = features[:, self._view].double()
        distances = torch.cdist(self._map(x), self._mapped_means).square()
        if self._low_rank:
            distances = torch.cdist(x, self._means).square() - distances
        # A mean of n examples is itself off by 1 / n of the spread. Left in, that would count against small classes.
        distances = distances.clamp(min=_TINY) / (1 + 1 / self._counts.clamp(min=1).double())
        return distances.log().masked_fill(self._counts == 0, torch.inf)

    def _map(self, x: Tensor) -> Tensor:
        mapped: Tensor = self._matrix @ x.T if self._low_rank else solve_triangular(self._matrix, x.T, upper=False)
        return mapped.T
