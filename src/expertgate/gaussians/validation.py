"""Cross-validation of every metric. Losses are sums, so those of later examples can simply be added."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import Self

import torch
from torch import Tensor

from expertgate.gaussians.discriminant import Discriminant, Metric
from expertgate.gaussians.kernel import KernelRidge
from expertgate.gaussians.statistics import Statistics

# Banks store losses over these two grids, so they are a part of the format.
METRICS = [Metric(group, shrinkage) for group in range(3) for shrinkage in (0.1, 0.3, 0.6)]
INVERSE_TEMPERATURES = 2 ** torch.arange(1, 9.01, 0.25)

# Where validation examples say little (there are few, or none is ever wrong), stay near the usual temperature.
_PRIOR = (torch.log(INVERSE_TEMPERATURES / 32) / 0.5).square() / 2
_RIVALS = 256


def choose_temperature(losses: Tensor) -> tuple[Tensor, Tensor]:
    """From losses (metrics, temperatures): each metric's lowest loss, and the inverse temperature that gives it."""
    lowest, where = (losses + _PRIOR).min(dim=1)
    return lowest, INVERSE_TEMPERATURES[where]


type Validation = tuple[Statistics, Tensor, Tensor]
"""A fold: the statistics of the other examples, and the features and labels to validate on."""


@dataclass(frozen=True)
class CrossValidation:
    """How validation examples fared, under each metric."""

    losses: Tensor
    """(metrics, temperatures): the summed log loss. Every class counts the same, however many examples it has."""
    right: Tensor
    """(metrics, examples), bool."""
    nearest: Tensor
    """(metrics, examples): the log distance to the nearest class."""
    labels: Tensor
    """(examples,)"""
    answers: Tensor
    behind: Tensor
    """(metrics, examples): the nearest class, and by how much the log distance to the example's own is longer."""
    lost: Tensor
    """(metrics, classes): the share of each earlier class's pictures that the new classes are expected to take."""
    kernel_losses: Tensor
    """(says,): those of the best metric with a second opinion."""

    @classmethod
    def run(cls, folds: Sequence[Validation], groups: tuple[slice, ...], earlier: Tensor) -> Self:
        """`earlier` is (classes,), and true for those that the task had before."""
        labels = torch.cat([labels for _, _, labels in folds])
        shares = 1 / torch.bincount(labels, minlength=len(earlier))
        losses, answers, nearest, own, lost = [], [], [], [], torch.zeros(len(METRICS), len(earlier))
        for metric, taken in zip(METRICS, lost, strict=True):
            for statistics, features, wanted in folds:
                d = Discriminant(statistics, groups, metric).log_distances(features).float()
                losses.append(_log_losses(d, wanted))
                answers.append(d.argmin(1))
                own.append(d.gather(1, wanted[:, None])[:, 0])
                nearest.append(d.amin(1))
                if earlier.any():
                    taken += (shares * ~earlier).nan_to_num()[wanted] @ _sole_rivals(d, wanted, earlier)
        shape = len(METRICS), len(labels)
        summed = class_weights(labels) * len(labels) @ torch.cat(losses).view(*shape, -1)
        best, least, wanted = (torch.cat(one).view(shape) for one in (answers, nearest, own))
        kernel = _kernel_losses(folds, groups, summed, class_weights(labels) * len(labels))
        return cls(summed, best == labels, least, labels, best, wanted - least, lost * earlier, kernel)


def _kernel_losses(folds: Sequence[Validation], groups: tuple[slice, ...], losses: Tensor, weights: Tensor) -> Tensor:
    lowest, betas = choose_temperature(losses)
    best, found = int(lowest.argmin()), []
    for (rest, features, labels), own in zip(folds, weights.split([len(fold[2]) for fold in folds]), strict=True):
        p = torch.softmax(-betas[best] * Discriminant(rest, groups, METRICS[best]).log_distances(features), dim=1)
        found.append(KernelRidge(rest, rest.variances()).losses(p, features, labels, own))
    return torch.stack(found).sum(0)


def _log_losses(d: Tensor, labels: Tensor) -> Tensor:
    """(examples, temperatures), from log distances. Classes beyond the nearest few hundred add next to nothing."""
    own = d.gather(1, labels[:, None])
    others = d.scatter(1, labels[:, None], inf).topk(min(_RIVALS, d.shape[1]), largest=False).values
    excess = torch.cat([own, others], dim=1) - own
    return torch.stack([(-beta * excess).logsumexp(1) for beta in INVERSE_TEMPERATURES], dim=1)


def _sole_rivals(d: Tensor, labels: Tensor, earlier: Tensor) -> Tensor:
    """(examples, classes): the chance that a class alone, of the earlier ones, is nearer than the example's own.

    Confusion runs both ways, so that class will lose as many pictures, which were right before, to the example's.
    """
    nearer = d < d.gather(1, labels[:, None])
    rivals = nearer.sum(1, keepdim=True).clamp(min=1)
    return nearer * ((~earlier).sum() / max(len(earlier) - 1, 1)) ** (rivals - 1) / rivals


def class_weights(labels: Tensor) -> Tensor:
    """A weight for each example, such that every class weighs the same and all sum to 1."""
    weights = 1 / torch.bincount(labels)[labels]
    return weights / weights.sum()
