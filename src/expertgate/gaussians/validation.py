"""Cross-validation of every metric. Losses are sums, so those of later examples can simply be added."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from expertgate.gaussians.discriminant import Discriminant, Metric
from expertgate.gaussians.statistics import Statistics

# Banks store losses over these two grids, so they are a part of the format.
METRICS = [Metric(group, shrinkage) for group in range(3) for shrinkage in (0.1, 0.3, 0.6)]
INVERSE_TEMPERATURES = 2 ** torch.arange(1, 9.01, 0.25)

# Where validation examples say little (there are few, or none is ever wrong), stay near the usual temperature.
_PRIOR = (torch.log(INVERSE_TEMPERATURES / 32) / 0.5).square() / 2


def choose_temperature(losses: Tensor) -> tuple[Tensor, Tensor]:
    """From losses (metrics, temperatures): each metric's lowest loss, and the inverse temperature that gives it."""
    lowest, where = (losses + _PRIOR).min(dim=1)
    return lowest, INVERSE_TEMPERATURES[where]


@dataclass(frozen=True)
class CrossValidation:
    """How validation examples fared. Every class counts the same, however many examples it has."""

    losses: Tensor
    """(metrics, temperatures): the summed log loss."""
    hits: Tensor
    """(metrics,): the number of right answers, out of `len(labels)`."""
    nearest: Tensor
    """(metrics, examples): the log distance to the nearest class."""
    labels: Tensor
    """(examples,)"""

    @classmethod
    def run(cls, folds: Iterable[tuple[Statistics, Tensor, Tensor]], groups: tuple[slice, ...]) -> Self:
        """Each fold is the statistics of the other examples, and the features and labels to validate on."""
        losses, hits, nearest, every_label = [], [], [], []
        for statistics, features, labels in folds:
            tried = (Discriminant(statistics, groups, metric).log_distances(features).float() for metric in METRICS)
            distances = torch.stack(list(tried), dim=2)
            wanted = labels[:, None].expand(-1, len(METRICS))
            each = [cross_entropy(-beta * distances, wanted, reduction="none") for beta in INVERSE_TEMPERATURES]
            losses.append(torch.stack(each, dim=2))
            hits.append(distances.argmin(1) == wanted)
            nearest.append(distances.amin(1))
            every_label.append(labels)
        labels = torch.cat(every_label)
        weights = class_weights(labels) * len(labels)
        summed = torch.einsum("n,nls->ls", weights, torch.cat(losses))
        return cls(summed, weights @ torch.cat(hits).float(), torch.cat(nearest).T, labels)


def class_weights(labels: Tensor) -> Tensor:
    """A weight for each example, such that every class weighs the same and all sum to 1."""
    weights = 1 / torch.bincount(labels)[labels]
    return weights / weights.sum()
