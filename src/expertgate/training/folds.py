"""Cross-validation folds: which examples are validated together, and the statistics of the rest."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from copy import replace
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from expertgate.gaussians import CrossValidation, Statistics, Validation
from expertgate.gaussians.centres import Centres
from expertgate.runtime.spool import Spool
from expertgate.training.groups import rows_by
from expertgate.training.tally import Tally

FOLDS = 5
NEVER = -1
"""In place of a fold's number, for an example that is always trained on."""
LEAST_TO_JUDGE = 3  # Validation examples in one fold.
_MOST_VALIDATED = 1000  # In one fold. More would calibrate no better.
_WORKING_RANK = 1024
_MOST_MERGED = 256


def assign_folds(groups: Tensor, labels: Tensor, rows: Tensor, taught: Tensor) -> Tensor:
    """(examples,): a fold for each of `rows`, whose order settles ties. A group's examples share their fold.

    The largest group goes first, to the fold that has least of its classes. A class that lies in one fold cannot be
    tried, and gets `NEVER`, unless it is `taught` (classes,): unless the task has earlier examples of it.
    """
    members = defaultdict(list)
    for row, group in zip(rows.tolist(), groups[rows].tolist(), strict=True):
        members[group].append(row)
    classes, counts = labels.numpy(), torch.bincount(labels, minlength=len(taught)).numpy()
    loads, totals, numbers = np.zeros((FOLDS, len(taught)), int), np.zeros(FOLDS, int), np.full(len(labels), NEVER)
    for group in sorted(members.values(), key=len, reverse=True):
        own = classes[group]
        numbers[group] = fold = np.lexsort((totals, (loads[:, own] / counts[own] ** 2).sum(1)))[0]
        np.add.at(loads[fold], own, 1)
        totals[fold] += len(group)
    tried = torch.from_numpy(np.count_nonzero(loads, axis=0) > 1) | taught
    return torch.from_numpy(numbers).where(tried[labels], NEVER)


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
    groups: Tensor
    """(examples,): a number that the shots of one object share."""
    order: Tensor
    """The rows, in an order that their content fixes. Whatever depends on an order takes this one."""
    labels: Tensor
    features: Spool
    classes: int
    layer_groups: tuple[slice, ...]
    prior: Statistics | None = None
    """What the task knew before, when it is being taught more. It is a part of every fold's rest."""
    independent: Tensor | bool = True
    """(classes,): False for one whose only group was cut. The folds then say nothing of its accuracy."""
    gathered: Mapping[int, Statistics] | None = None
    """Each fold's statistics, if they were summed elsewhere. `features` then needs only the `validation_rows`."""
    given: Folds | None = None
    """Those of the user's own validation set. It is then the only fold, and all of these examples are its rest."""

    @cached_property
    def statistics(self) -> Statistics:
        """Of all the examples, earlier ones included."""
        return self._summed(NEVER)

    def _summed(self, but: int) -> Statistics:
        """Of every fold but one or, with `NEVER`, of all."""
        summed = reduce(add, (part for number, part in self._by_fold.items() if number != but or but == NEVER))
        sample = [rows for number, rows in self.validation_rows.items() if number != but]
        centres = self._centres(torch.cat(sample)) if sample and self.classes > 1 else None
        return replace(summed, centres=Centres.joined([summed.centres, centres])).cut()

    def _centres(self, sample: Tensor) -> Centres | None:
        rows = self.order[torch.isin(self.order, sample)]
        parts = []
        for _, own in rows_by(self.labels, rows):
            for some in own.split(_MOST_MERGED):
                deep = self.features[some][:, self.layer_groups[1]]
                parts.append(Centres.of(deep, torch.ones(len(some)), self.labels[some]).cut())
        return Centres.joined(parts)

    @cached_property
    def validation_rows(self) -> dict[int, Tensor]:
        by_class = self.order[self.labels[self.order].argsort(stable=True)]
        folds = ((number, rows) for number, rows in rows_by(self.numbers, by_class) if number != NEVER)
        return {number: rows[:: -(-len(rows) // _MOST_VALIDATED)] for number, rows in folds}

    @cached_property
    def each(self) -> list[Fold]:
        """The most even comes first. There are none only when nothing that is added can be tried."""
        if self.given:
            return [Fold(torch.cat([*self.given.validation_rows.values()]), self.order, self.statistics)]
        folds = []
        for number, rows in self.validation_rows.items():
            folds.append(Fold(rows, self.order[self.numbers[self.order] != number], self._summed(number)))
        return sorted(folds, key=self._unevenness)

    def _unevenness(self, fold: Fold) -> tuple[bool, float]:
        """Whether it is too small, and how far it is from holding a fifth of every class."""
        every, rest = (torch.bincount(one, minlength=self.classes) for one in (self.labels, self.labels[fold.rest]))
        return len(fold.validation) < LEAST_TO_JUDGE, float((rest - every * (1 - 1 / FOLDS)).square().sum())

    @property
    def first(self) -> tuple[Tensor, Tensor]:
        """The first fold's validation rows and its rest: one split, for parts that are costly to fit."""
        return self.each[0][:2] if self.each else (self.order[:0], self.order)

    @cached_property
    def validations(self) -> list[Validation]:
        held = self.given or self
        parts = ((fold.statistics, rows) for fold in self.each for rows in fold.validation.split(_MOST_VALIDATED))
        return [(statistics, held.features[rows], held.labels[rows]) for statistics, rows in parts]

    @cached_property
    def cross_validation(self) -> CrossValidation | None:
        earlier = self.prior.counts > 0 if self.prior else torch.zeros(self.classes, dtype=torch.bool)
        return CrossValidation.run(self.validations, self.layer_groups, earlier) if self.each else None

    def tally(self, right: Tensor, folds: Sequence[Fold] | None = None) -> Tally:
        """`right` says which validation examples of `folds`, or else of the first fold, were answered rightly."""
        held, folds = self.given or self, folds or self.each[:1]
        rows = torch.cat([fold.validation for fold in folds])
        labels, counts = held.labels[rows], self.statistics.counts
        learned = torch.cat([(fold.statistics.counts / counts)[held.labels[fold.validation]] for fold in folds])
        _, shots, sizes = (held.groups[rows] * self.classes + labels).unique(return_inverse=True, return_counts=True)
        columns = torch.ones(len(rows)), sizes[shots].float(), learned, right.float()
        sums = [x.new_zeros(*x.shape[:-1], self.classes).index_add(-1, labels, x) for x in columns]
        eligible = torch.bincount(held.labels[held.numbers != NEVER], minlength=self.classes).float()
        return Tally(*(x * held.independent for x in (eligible, *sums)))

    @property
    def prior_share(self) -> float:
        """The earlier examples' share of all. It weighs their validation, which judged a task that knew less."""
        earlier = 0 if self.prior is None else int(self.prior.counts.sum())
        return earlier / (earlier + len(self.labels))

    @cached_property
    def _by_fold(self) -> dict[int, Statistics]:
        parts = {} if self.prior is None else {NEVER: self.prior}
        own = fold_statistics(self.features, self.labels, self.numbers, self.classes, self.order)
        for number, part in self.gathered.items() if self.gathered else own:
            part = parts[number] + part if number in parts else part
            parts[number] = part.cut(_WORKING_RANK) if len(part.factor) > _WORKING_RANK else part
        return parts


def fold_statistics(
    features: Spool | Tensor, labels: Tensor, folds: Tensor, classes: int, order: Tensor
) -> Iterator[tuple[int, Statistics]]:
    """A fold's number and the statistics of some of its rows, until every row has been counted."""
    for number, every in rows_by(folds, order):
        for rows in every.split(_WORKING_RANK):
            yield number, Statistics.of(features[rows], labels[rows], classes)
