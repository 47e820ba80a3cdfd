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
from expertgate.kinds.anomaly.holding import cross_validate, learned_from, log_errors, rare_variants
from expertgate.kinds.anomaly.scale import outlying, with_scale
from expertgate.kinds.anomaly.verdicts import ANOMALOUS, GOOD
from expertgate.results.tasks import Suspect


class Inspector(Expert):
    needs, grows = ("trunk",), True

    def __init__(self, state: State, statistics: Statistics, encoder: Encoder) -> None:
        self._errors, self._usual, self._spread = Errors(state), float(state["usual"]), float(state["spread"])
        if self._spread <= 0:
            raise ValueError("its scores have no scale")

    @classmethod
    def fit(cls, lesson: Lesson, previous: State | None) -> Fit:
        prior, every = [Good.from_state(previous)] if previous else [], lesson.folds.order
        good, rows, errors = cross_validate(lesson, prior, every)
        bar, order = outlying(errors), errors.argsort(descending=True)
        odd = faulty = rows[order][errors[order] > bar]
        if len(odd):
            good, _, errors = cross_validate(lesson, prior, every[~torch.isin(every, odd)])
            for variant in rare_variants(lesson, good, odd, bar):
                good, faulty = good + learned_from(lesson, variant), faulty[~torch.isin(faulty, variant)]
        state = good.state()
        if lesson.validation:
            errors = log_errors(state, lesson.validation.trunk, lesson.folds.first[0])
            errors = errors[errors <= outlying(errors)]
        if not (len(errors) or previous):
            raise DataError(f"{lesson.origin} shows too few parts to set a threshold.", "Give pictures of more parts.")
        suspects = tuple(Suspect(lesson.names[row], GOOD, ANOMALOUS, left_out=row in faulty) for row in odd.tolist())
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
