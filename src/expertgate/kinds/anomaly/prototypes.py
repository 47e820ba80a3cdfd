"""The sorts of patch that a good part has, wherever they lie. They serve where parts are not aligned."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import normalize

from expertgate.runtime.state import State

MOST = 384
PATCHES_EACH = 8  # On average, at the least.
LEAST_PATCHES = 3  # The mean of fewer would be too like a patch of one picture to keep.
ROUNDS = 4


@dataclass(frozen=True)
class Prototypes:
    """Means of patches of unit length. Two sets combine without the patches."""

    counts: Tensor
    """(prototypes,)"""
    means: Tensor
    """(prototypes, channels)"""

    @classmethod
    def of(cls, x: Tensor) -> Self:
        patches = normalize(x.flatten(0, 1))
        return cls(torch.ones(len(patches)), patches)

    def __add__(self, other: Prototypes) -> Prototypes:
        return Prototypes(torch.cat([self.counts, other.counts]), torch.cat([self.means, other.means]))

    def cut(self, most: int) -> Prototypes:
        """Weighted k-means, by cosine."""
        if len(self.means) <= most:
            return self
        centres = self.means[torch.randperm(len(self.means), generator=torch.Generator().manual_seed(0))[:most]]
        weighted = self.counts[:, None] * self.means
        for _ in range(ROUNDS):
            _, nearest = (self.means @ normalize(centres).T).argmax(1).unique(return_inverse=True)
            counts = torch.bincount(nearest, self.counts)
            centres = (
                weighted.new_zeros(len(counts), weighted.shape[1]).index_add(0, nearest, weighted) / counts[:, None]
            )
        return Prototypes(counts, centres)

    def state(self) -> dict[str, Tensor]:
        own = self.cut(min(MOST, int(self.counts.sum()) // PATCHES_EACH))
        kept = own.counts >= LEAST_PATCHES
        return {"counts": own.counts[kept], "means": own.means[kept].half()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        if state["counts"].shape != state["means"].shape[:1] or state["counts"].min() < 1:
            raise ValueError("its prototypes are not those of any patches")
        return cls(state["counts"].float(), state["means"].float())


class Unlikeness:
    """c = 1 - the cosine between a patch and its nearest prototype."""

    def __init__(self, state: State) -> None:
        self._prototypes = normalize(Prototypes.from_state(state).means)

    def __call__(self, x: Tensor) -> Tensor:
        """From (places, channels) to (places,)."""
        return 1 - (normalize(x) @ self._prototypes.T).amax(1)
