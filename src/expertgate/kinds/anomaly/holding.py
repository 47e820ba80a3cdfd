"""Good pictures that are held back, and scored by what the others teach."""

from collections.abc import Iterator
from functools import reduce
from operator import add

import torch
from torch import Tensor

from expertgate.experts import Lesson, State
from expertgate.kinds.anomaly.good import Errors, Good, worst
from expertgate.runtime.spool import Spool
from expertgate.training.groups import rows_by

AT_ONCE = 32  # Pictures.
LEAST_VARIANT = 3


def cross_validate(lesson: Lesson, prior: list[Good], rows: Tensor) -> tuple[Good, Tensor, Tensor]:
    """What these rows teach; and those that could be held back, with their log errors under the other folds."""
    folds = {number: learned_from(lesson, own) for number, own in rows_by(lesson.folds.numbers, rows)}
    held, errors = [rows[:0]], [torch.empty(0)]
    for number, own in lesson.folds.validation_rows.items():
        rest = [*prior, *(part for other, part in folds.items() if other != number)]
        if sum(part.places.count for part in rest) > 1:  # One picture shows nothing of how parts vary.
            held.append(own[torch.isin(own, rows)])
            errors.append(log_errors(reduce(add, rest).state(), lesson.trunk, held[-1]))
    return reduce(add, [*prior, *folds.values()]), torch.cat(held), torch.cat(errors)


def rare_variants(lesson: Lesson, good: Good, odd: Tensor, bar: float) -> Iterator[Tensor]:
    """The groups among the `odd` rows whose pictures account for each other, as unrelated faults do not.

    A rare variant of a product forms one group, and so is held back all at once, by folds that have never seen it.
    """
    for _, rows in rows_by(lesson.folds.groups, odd):
        if len(rows) >= LEAST_VARIANT:
            taught = good + learned_from(lesson, rows[::2])
            if log_errors(taught.state(), lesson.trunk, rows[1::2]).mean() < bar:
                yield rows


def learned_from(lesson: Lesson, rows: Tensor) -> Good:
    parts = (Good.of(lesson.trunk[some]) for some in rows.split(AT_ONCE))
    return reduce(lambda total, part: (total + part).cut(), parts)


def log_errors(state: State, trunks: Spool, rows: Tensor) -> Tensor:
    errors = Errors(state)
    return torch.cat([torch.empty(0), *(worst(errors(trunks[some])) for some in rows.split(AT_ONCE) if len(some))])
