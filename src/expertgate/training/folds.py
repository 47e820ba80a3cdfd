"""Cross-validation folds: which examples are validated together, and the statistics of the rest."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import NamedTuple

import torch
from torch import Tensor

from expertgate.gaussians.fingerprints import are_copies, originals
from expertgate.gaussians.statistics import Statistics
from expertgate.gaussians.validation import CrossValidation
from expertgate.runtime.spool import Spool

FOLDS = 5
NEVER = -1
"""In place of a fold's number, for an example that is always trained on."""
LEAST_TO_JUDGE = 3  # Validation examples in one fold.
MOST_COMPARED = 50_000  # Examples that are searched for copies.
_MOST_VALIDATED = 1000  # In one fold. More would calibrate no better.
_RUN = 6
_WORKING_RANK = 1024


def find_originals(fingerprints: Tensor, labels: Tensor, classes: int, prior: Statistics | None) -> Tensor:
    """(examples,): the row that each is a copy of, or its own. It is -1 if the task has learned it before."""
    found, compared = torch.arange(len(labels)), len(fingerprints)
    own = Statistics.of(fingerprints, labels[:compared], classes)
    variance = max(known.fingerprint_variance() for known in (own, prior or own))
    for _, rows in _rows_by(labels[:compared]):
        found[rows] = rows[originals(fingerprints[rows], variance)]
    if prior is not None:
        for rows in torch.arange(compared).split(_WORKING_RANK):
            found[rows[are_copies(fingerprints[rows], prior.fingerprints, variance).any(1)]] = -1
    return found


def assign_folds(labels: Tensor, original: Tensor, prior: Statistics | None) -> Tensor:
    """(examples,): the fold of each, or `NEVER`, as for a class's only example. Copies of one `original` share a fold.

    Neighbouring files are often near copies (a burst, a video), so folds take them in runs. The runs are short, or a
    fold could hold a whole subject, whose large errors would loosen the threshold.
    """
    numbers = torch.full_like(labels, NEVER)
    for label, rows in _rows_by(labels):
        new = rows[original[rows] >= 0]
        distinct, ranks = original[new].unique(return_inverse=True)
        if len(distinct) > 1 or (len(distinct) and prior is not None and prior.counts[label] > 0):
            runs = max(FOLDS, len(distinct) // _RUN)
            numbers[new] = (ranks * runs // len(distinct) + label) % FOLDS
    return numbers


class Fold(NamedTuple):
    """The rows to validate on, the rest, and the statistics of the rest."""

    validation: Tensor
    rest: Tensor
    statistics: Statistics


@dataclass(frozen=True)
class Folds:
    """Up to five splits of a lesson's examples. What follows from them is worked out once, when it is asked for."""

    numbers: Tensor
    """(examples,): the fold of each, or `NEVER`."""
    labels: Tensor
    features: Spool
    classes: int
    layer_groups: tuple[slice, ...]
    prior: Statistics | None = None
    """What the task knew before, when it is being taught more. It is a part of every fold's rest."""
    gathered: Mapping[int, Statistics] | None = None
    """Each fold's statistics, if they were summed elsewhere. `features` then needs only the `validation_rows`."""

    @cached_property
    def statistics(self) -> Statistics:
        """Of all the examples, earlier ones included."""
        return reduce(add, self._by_fold.values()).cut()

    @cached_property
    def validation_rows(self) -> dict[int, Tensor]:
        folds = ((number, rows) for number, rows in _rows_by(self.numbers) if number != NEVER)
        return {number: rows[:: -(-len(rows) // _MOST_VALIDATED)] for number, rows in folds}

    @cached_property
    def each(self) -> list[Fold]:
        """There are none only when single examples of new classes are added."""
        folds = []
        for number, rows in self.validation_rows.items():
            rest = reduce(add, (part for other, part in self._by_fold.items() if other != number)).cut()
            folds.append(Fold(rows, (self.numbers != number).nonzero()[:, 0], rest))
        return folds

    @property
    def first(self) -> tuple[Tensor, Tensor]:
        """The first fold's validation rows and its rest: one split, for parts that are costly to fit."""
        every = torch.arange(len(self.labels))
        return self.each[0][:2] if self.each else (every[:0], every)

    @cached_property
    def cross_validation(self) -> CrossValidation | None:
        folds = ((fold.statistics, self.features[fold.validation], self.labels[fold.validation]) for fold in self.each)
        return CrossValidation.run(folds, self.layer_groups) if self.each else None

    @property
    def prior_share(self) -> float:
        """The earlier examples' share of all. It weighs their validation, which judged a task that knew less."""
        earlier = 0 if self.prior is None else int(self.prior.counts.sum())
        return earlier / (earlier + len(self.labels))

    @cached_property
    def _by_fold(self) -> dict[int, Statistics]:
        parts = {} if self.prior is None else {NEVER: self.prior}
        own = fold_statistics(self.features, self.labels, self.numbers, self.classes)
        for number, part in self.gathered.items() if self.gathered else own:
            part = parts[number] + part if number in parts else part
            parts[number] = part.cut(_WORKING_RANK) if len(part.factor) > _WORKING_RANK else part
        return parts


def fold_statistics(
    features: Spool | Tensor, labels: Tensor, folds: Tensor, classes: int
) -> Iterator[tuple[int, Statistics]]:
    """A fold's number and the statistics of some of its rows, until every row has been counted."""
    for number, every in _rows_by(folds):
        for rows in every.split(_WORKING_RANK):
            yield number, Statistics.of(features[rows], labels[rows], classes)


def _rows_by(values: Tensor) -> Iterator[tuple[int, Tensor]]:
    distinct, counts = values.unique(return_counts=True)
    return zip(distinct.tolist(), values.argsort(stable=True).split(counts.tolist()), strict=True)
