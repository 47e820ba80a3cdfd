"""The anomaly expert. Good pictures that it has not learned from set its scale, and so its threshold."""

from collections.abc import Sequence
from functools import reduce
from operator import add

import torch
from torch import Tensor

from expertgate.errors import DataError
from expertgate.experts import Encoded, Encoder, Expert, Fit, Lesson, State, Statistics
from expertgate.gates.threshold import joined_validation, validation_state
from expertgate.kinds.anomaly.good import Errors, Good, as_square, worst
from expertgate.kinds.anomaly.scale import far_out, with_scale
from expertgate.kinds.anomaly.verdicts import ANOMALOUS, GOOD
from expertgate.results.tasks import Suspect
from expertgate.runtime.spool import Spool
from expertgate.training.groups import rows_by

AT_ONCE = 32  # Pictures.


class Inspector(Expert):
    needs, grows = ("trunk",), True

    def __init__(self, state: State, statistics: Statistics, encoder: Encoder) -> None:
        self._errors, self._usual, self._spread = Errors(state), float(state["usual"]), float(state["spread"])
        if self._spread <= 0:
            raise ValueError("its scores have no scale")

    @classmethod
    def fit(cls, lesson: Lesson, previous: State | None) -> Fit:
        prior = [Good.from_state(previous)] if previous else []
        good, rows, errors = _cross_validate(lesson, prior, lesson.folds.order)
        if len(faulty := rows[far_out(errors)]):
            every = lesson.folds.order
            good, _, errors = _cross_validate(lesson, prior, every[~torch.isin(every, faulty)])
        state = good.state()
        if lesson.validation:
            errors = _log_errors(state, lesson.validation.trunk, lesson.folds.first[0])
            errors = errors[~torch.isin(torch.arange(len(errors)), far_out(errors))]
        if not (len(errors) or previous):
            raise DataError(f"{lesson.origin} shows too few parts to set a threshold.", "Give pictures of more parts.")
        suspects = tuple(Suspect(lesson.names[row], GOOD, ANOMALOUS, left_out=True) for row in faulty.tolist())
        held = validation_state(errors, torch.zeros(len(errors)).long(), previous)
        return Fit({**state, **with_scale(held)}, suspects=suspects)

    @classmethod
    def merge(cls, states: Sequence[State], numbers: Sequence[Tensor]) -> State:
        return {**reduce(add, map(Good.from_state, states)).state(), **with_scale(joined_validation(states, numbers))}

    def predict(self, batch: Encoded) -> Tensor:
        """Each patch's score, (pictures, rows, columns)."""
        return self.scores(batch)[1]

    def scores(self, batch: Encoded) -> tuple[Tensor, Tensor]:
        """Of each picture and of each patch, on a scale where the task's good pictures are about standard normal."""
        errors = self._errors(batch.trunk)
        return (worst(errors) - self._usual) / self._spread, as_square((errors - self._usual) / self._spread)


def _cross_validate(lesson: Lesson, prior: list[Good], rows: Tensor) -> tuple[Good, Tensor, Tensor]:
    """What these rows teach; and those that could be held back, with their log errors under the other folds."""
    folds, done = dict[int, Good](), lesson.context.reporter("fitting", 2 * len(rows))
    count = 0
    for number, own in rows_by(lesson.folds.numbers, rows):
        for some in own.split(AT_ONCE):
            part = Good.of(lesson.trunk[some])
            folds[number] = (folds[number] + part).cut() if number in folds else part
            done(count := count + len(some))
    held, errors = [rows[:0]], [torch.empty(0)]
    for number, own in lesson.folds.validation_rows.items():
        rest = [*prior, *(part for other, part in folds.items() if other != number)]
        if sum(part.places.count for part in rest) > 1:  # One picture shows nothing of how parts vary.
            held.append(own[torch.isin(own, rows)])
            errors.append(_log_errors(reduce(add, rest).state(), lesson.trunk, held[-1]))
            done(count := count + len(held[-1]))
    return reduce(add, [*prior, *folds.values()]), torch.cat(held), torch.cat(errors)


def _log_errors(state: State, trunks: Spool, rows: Tensor) -> Tensor:
    errors = Errors(state)
    return torch.cat([torch.empty(0), *(worst(errors(trunks[some])) for some in rows.split(AT_ONCE) if len(some))])
