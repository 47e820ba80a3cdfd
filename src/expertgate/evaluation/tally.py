"""Outcomes counted into scores."""

from collections import Counter
from dataclasses import dataclass, field, fields
from statistics import fmean
from typing import Any

import numpy as np

from expertgate.evaluation.outcome import Outcome
from expertgate.results import Confusion, Evaluation, Scores, Skipped, psnr

BINS = 15
_AVERAGED = [measure.name for measure in fields(Scores) if measure.name != "pictures"]


@dataclass
class Tally:
    """One task's counts."""

    task: str
    taught: tuple[str, ...]
    answers: Counter[tuple[str | None, str, str | None]] = field(default_factory=Counter)
    """By the true label, the task answered and the label answered."""
    oracle: int = 0
    unknown: int = 0
    bins: np.ndarray = field(default_factory=lambda: np.zeros((BINS, 3)))
    """By confidence: the answers, the sum of their confidences, and the right ones."""
    errors: np.ndarray = field(default_factory=lambda: np.zeros((2, 3)))
    values: int = 0

    def add(self, outcome: Outcome) -> None:
        answer, label = outcome.answer, outcome.item.label
        self.answers[label, answer.task, answer.label] += 1
        self.oracle += outcome.oracle.label == label
        self.unknown += not outcome.known
        right = (answer.task, answer.label) == (self.task, label)
        self.bins[min(int(answer.confidence * BINS), BINS - 1)] += 1, answer.confidence, right
        if outcome.wanted is not None:
            self.errors += outcome.errors
            self.values += outcome.wanted.numel()

    def classes(self) -> dict[str, int]:
        counts = Counter[str | None]()
        for (label, _, _), count in self.answers.items():
            counts[label] += count
        return {label: count for label, count in counts.items() if label is not None}

    def untaught(self) -> tuple[str, ...]:
        return tuple(sorted(self.classes().keys() - self.taught))

    def routed(self) -> dict[str, int]:
        counts = Counter[str]()
        for (_, task, _), count in self.answers.items():
            counts[task] += count
        return dict(counts.most_common())

    def confusions(self) -> list[Confusion]:
        return [
            Confusion(self.task, label, task, answered, count)
            for (label, task, answered), count in self.answers.items()
            if (task, answered) != (self.task, label)
        ]

    def scores(self, labelled: bool) -> Scores:
        total = self.answers.total()
        right = total - sum(confusion.count for confusion in self.confusions())
        accuracy, oracle = (right / total, self.oracle / total) if labelled else (None, None)
        squared, absolute = (self.errors / max(self.values, 1)).tolist()
        errors = [*map(psnr, squared), *absolute] if self.values else [None] * 6
        return Scores(total, self.routed().get(self.task, 0) / total, accuracy, oracle, self.unknown / total, *errors)


def summarise(tallies: list[Tally], labelled: bool, skipped: list[Skipped]) -> Evaluation:
    tasks = {tally.task: tally.scores(labelled) for tally in tallies}
    scores = tasks.values()
    _, confidence, right = pooled_bins(tallies).T
    confusions = [confusion for tally in tallies for confusion in tally.confusions()]
    return Evaluation(
        pictures=sum(score.pictures for score in scores),
        **{name: _mean([getattr(score, name) for score in scores]) for name in _AVERAGED},
        untaught={tally.task: names for tally in tallies if (names := tally.untaught())},
        calibration_error=float(np.abs(confidence - right).sum()),
        tasks=tasks,
        routed={tally.task: tally.routed() for tally in tallies},
        confusions=tuple(sorted(confusions, key=lambda confusion: -confusion.count)),
        skipped=tuple(skipped),
    )


def pooled_bins(tallies: list[Tally]) -> np.ndarray:
    return np.asarray(np.mean([tally.bins / tally.answers.total() for tally in tallies], axis=0))


def _mean(values: list[Any]) -> Any:
    return None if None in values else fmean(values)
