"""What belongs at each place of a good part, and how the places vary together.

A picture's patches x (places, channels) are taken to be mean + sum of z_r F_r + e. The few directions F_r span the
whole picture, so they hold its variants, shifts and lighting, and a label that suits another variant is left in e.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from expertgate.runtime.state import State

RANK = 20
CHANNELS = 48  # The directions are stored in so many of their strongest channels.
PICTURES_A_DIRECTION = 3  # With a direction for each picture, the pictures could be worked out again.
SHRINKAGE = 0.01
_TINY = 1e-8


@dataclass(frozen=True)
class Places:
    """Statistics that add up: two sets of pictures combine without the pictures."""

    count: int
    mean: Tensor
    """(places, channels)"""
    factor: Tensor
    """(rank, places, channels): the strongest directions of the pictures' scatter about the mean."""
    scatter: Tensor
    """(channels, channels): the sum of (x - mean)(x - mean)' over all pictures and places."""

    @classmethod
    def of(cls, x: Tensor) -> Self:
        centred = x - (mean := x.mean(0))
        return cls(len(x), mean, centred, _gram(centred))

    def __add__(self, other: Places) -> Places:
        """Chan's update."""
        count, shift = self.count + other.count, other.mean - self.mean
        between = shift[None] * (self.count * other.count / count) ** 0.5
        factor, scatter = torch.cat([self.factor, other.factor, between]), self.scatter + other.scatter + _gram(between)
        return Places(count, self.mean + shift * other.count / count, factor, scatter)

    def cut(self, rank: int) -> Places:
        rows = self.factor.flatten(1)
        kept = _strongest(rows @ rows.T, rank).T @ rows
        return Places(self.count, self.mean, kept.unflatten(1, self.mean.shape), self.scatter)

    def state(self) -> dict[str, Tensor]:
        """The factor is kept in bytes, and the scatter as a triangle."""
        factor = self.cut(min(RANK, self.count // PICTURES_A_DIRECTION)).factor
        basis = _strongest(_gram(factor), CHANNELS)
        steps = (narrow := factor @ basis).abs().amax(1, keepdim=True).clamp(min=_TINY) / 127
        moments = {
            "count": torch.tensor(self.count),
            "mean": self.mean.half(),
            "scatter": self.scatter[_upper(self.mean)],
        }
        return {**moments, "levels": (narrow / steps).round().char(), "steps": steps, "basis": basis}

    @classmethod
    def from_state(cls, state: State) -> Self:
        mean = state["mean"].float()
        if (channels := mean.shape[1]) * (channels + 1) // 2 != len(state["scatter"]) or state["count"] < 1:
            raise ValueError("its places are not those of any pictures")
        if len(state["levels"]) > RANK or state["levels"].shape[1] != len(mean):
            raise ValueError("its directions do not match its places")
        upper = torch.zeros(channels, channels).masked_scatter(_upper(mean), state["scatter"])
        factor = state["levels"] * state["steps"] @ state["basis"].T
        return cls(int(state["count"]), mean, factor, upper + upper.triu(1).T)


class Misfit:
    """d = e' S^-1 e at each place, where e is what the directions leave of x - mean, and S is the covariance of e."""

    def __init__(self, state: State) -> None:
        places = Places.from_state(state)
        self._mean, self._basis = places.mean, state["basis"]
        self._directions = torch.linalg.qr((places.factor @ self._basis).flatten(1).T).Q
        covariance = (places.scatter - _gram(places.factor)) / (places.count * len(places.mean))
        variances, axes = torch.linalg.eigh(covariance.double())
        variances = variances.clamp(min=0)
        self._whiten = (axes / (variances + SHRINKAGE * variances.mean() + _TINY).sqrt()).float()

    def __call__(self, x: Tensor) -> Tensor:
        """From (places, channels) to (places,)."""
        narrow = (x - self._mean) @ self._basis
        z = narrow.reshape(1, -1) @ self._directions
        e = x - self._mean - (z @ self._directions.T).view_as(narrow) @ self._basis.T
        return torch.square(e @ self._whiten).sum(1)


def _gram(x: Tensor) -> Tensor:
    return x.flatten(0, 1).T @ x.flatten(0, 1)


def _strongest(scatter: Tensor, count: int) -> Tensor:
    """Its leading eigenvectors, as columns."""
    axes: Tensor = torch.linalg.eigh(scatter.double()).eigenvectors
    return axes.flip(1)[:, :count].float()


def _upper(mean: Tensor) -> Tensor:
    return torch.ones(mean.shape[1], mean.shape[1], dtype=torch.bool).triu()
