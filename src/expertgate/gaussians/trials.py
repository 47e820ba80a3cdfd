"""Cross-validation of every lens. Losses are sums, so those of later examples can simply be added."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from expertgate.gaussians.discriminant import Discriminant, Lens
from expertgate.gaussians.statistics import Statistics

# Banks store losses over these two grids, so they are a part of the format.
LENSES = [Lens(view, shrinkage) for view in range(3) for shrinkage in (0.1, 0.3, 0.6)]
SHARPNESSES = 2 ** torch.arange(1, 9.01, 0.25)

# Where held-back examples say little (there are few, or none is ever wrong), stay near the usual sharpness.
_PRIOR = (torch.log(SHARPNESSES / 32) / 0.5).square() / 2


def choose_sharpness(losses: Tensor) -> tuple[Tensor, Tensor]:
    """From losses (lenses, sharpnesses): each lens's lowest loss, and the sharpness that gives it."""
    lowest, where = (losses + _PRIOR).min(dim=1)
    return lowest, SHARPNESSES[where]


@dataclass(frozen=True)
class Trials:
    """How held-back examples fared. Every class counts the same, however many examples it has."""

    losses: Tensor
    """(lenses, sharpnesses): the summed log loss."""
    hits: Tensor
    """(lenses,): the number of right answers, out of `len(labels)`."""
    nearest: Tensor
    """(lenses, examples): the log distance to the nearest class."""
    labels: Tensor
    """(examples,)"""

    @classmethod
    def run(cls, folds: Iterable[tuple[Statistics, Tensor, Tensor]], views: tuple[slice, ...]) -> Self:
        """Each fold is the statistics of the other examples, and the features and labels that were held back."""
        losses, hits, nearest, every_label = [], [], [], []
        for statistics, features, labels in folds:
            tried = (Discriminant(statistics, views, lens).log_distances(features).float() for lens in LENSES)
            distances = torch.stack(list(tried), dim=2)
            wanted = labels[:, None].expand(-1, len(LENSES))
            losses.append(
                torch.stack([cross_entropy(-k * distances, wanted, reduction="none") for k in SHARPNESSES], 2)
            )
            hits.append(distances.argmin(1) == wanted)
            nearest.append(distances.amin(1))
            every_label.append(labels)
        labels = torch.cat(every_label)
        weights = class_weights(labels) * len(labels)
        return cls(
            torch.einsum("n,nls->ls", weights, torch.cat(losses)),
            weights @ torch.cat(hits).float(),
            torch.cat(nearest).T,
            labels,
        )


def class_weights(labels: Tensor) -> Tensor:
    """A weight for each example, such that every class weighs the same and all sum to 1."""
    weights = 1 / torch.bincount(labels)[labels]
    return weights / weights.sum()
