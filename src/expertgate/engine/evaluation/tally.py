"""Outcomes counted into scores."""

from collections import ChainMap, Counter
from dataclasses import dataclass, field, fields
from statistics import fmean
from typing import Any

import numpy as np

from expertgate.engine.evaluation.sample import Sample, pooled_trials
from expertgate.kinds import Outcome, Scorer
from expertgate.results.answers import Skipped
from expertgate.results.intervals import interval
from expertgate.results.scores import SHARES, Confusion, Evaluation, Scores

BINS = 15
_FIELDS = {measure.name for measure in fields(Scores)}


@dataclass
class Tally:
    """One task's counts."""

    task: str
    taught: tuple[str, ...]
    scorer: Scorer
    answers: Counter[tuple[str | None, str, str | None]] = field(default_factory=Counter)
    """By the true label, the task answered and the label answered."""
    unknown: int = 0
    sample: Sample = field(default_factory=Sample)
    bins: np.ndarray = field(default_factory=lambda: np.zeros((BINS, 3)))
    """By confidence: the answers, the sum of their confidences, and the right ones."""

    def add(self, outcome: Outcome) -> float | None:
        answer = outcome.answer
        self.answers[outcome.item.label, answer.task, answer.label] += 1
        self.unknown += not outcome.known
        self.bins[min(int(answer.confidence * BINS), BINS - 1)] += 1, answer.confidence, outcome.is_right
        return self.scorer.add(outcome)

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
        every = (Confusion(self.task, *answer, count) for answer, count in self.answers.items())
        return [one for one in every if (one.as_task, one.as_label) != (one.task, one.label)]

    def measures(self) -> dict[str, float]:
        shares = {"routing": self.routed().get(self.task, 0), "unknown": self.unknown}
        return {name: count / self.answers.total() for name, count in shares.items()} | dict(self.scorer.measures())


def summarise(tallies: list[Tally], skipped: list[Skipped]) -> Evaluation:
    tasks = {one.task: Scores(**_scores([one])) for one in tallies}
    _, confidence, right = pooled_bins(tallies).T
    confusions = [confusion for tally in tallies for confusion in tally.confusions()]
    return Evaluation(
        **_scores(tallies),
        untaught={tally.task: names for tally in tallies if (names := tally.untaught())},
        calibration_error=float(np.abs(confidence - right).sum()),
        tasks=tasks,
        routed={tally.task: tally.routed() for tally in tallies},
        confusions=tuple(sorted(confusions, key=lambda confusion: -confusion.count)),
        skipped=tuple(skipped),
    )


def pooled_bins(tallies: list[Tally]) -> np.ndarray:
    return np.asarray(np.mean([tally.bins / tally.answers.total() for tally in tallies], axis=0))


def _scores(tallies: list[Tally]) -> dict[str, Any]:
    """The fields of `Scores`, averaged over some tasks."""
    each, samples = [tally.measures() for tally in tallies], [tally.sample for tally in tallies]
    means = {name: fmean(own[name] for own in each if name in own) for name in ChainMap(*each)}
    found: dict[str, Any] = {name: means.pop(name) for name in _FIELDS & means.keys()}
    for name in SHARES.keys() & found:
        found[f"{name}_interval"] = interval(found[name], pooled_trials(samples, name == "balanced_accuracy"))
    pictures, groups = sum(one.answers.total() for one in tallies), sum(len(one.groups.unique()) for one in samples)
    return found | {"pictures": pictures, "groups": groups, "extra": means}
