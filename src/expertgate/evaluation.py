"""How well a bank answers pictures whose task and label are known."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean

import numpy as np

from expertgate.answering import ask_experts, encode_and_route, in_batches
from expertgate.batches import Batch
from expertgate.errors import DataError
from expertgate.inputs import Examples, read_examples
from expertgate.loaded import Loader, Snapshot
from expertgate.progress import Progress
from expertgate.results import Answer, Confusion, Evaluation, Scores, Skipped

BINS = 15


@dataclass(frozen=True)
class _Outcome:
    label: str | None
    answer: Answer
    oracle: Answer
    known: bool


@dataclass
class _Tally:
    """One task's counts."""

    task: str
    answers: Counter[tuple[str | None, str, str | None]] = field(default_factory=Counter)
    """By the true label, the task answered and the label answered."""
    oracle: int = 0
    unknown: int = 0
    overconfidence: np.ndarray = field(default_factory=lambda: np.zeros(BINS))

    def add(self, outcome: _Outcome) -> None:
        answer = outcome.answer
        self.answers[outcome.label, answer.task, answer.label] += 1
        self.oracle += outcome.oracle.label == outcome.label
        self.unknown += not outcome.known
        right = (answer.task, answer.label) == (self.task, outcome.label)
        self.overconfidence[min(int(answer.confidence * BINS), BINS - 1)] += answer.confidence - right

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
        return Scores(total, self.routed().get(self.task, 0) / total, accuracy, oracle, self.unknown / total)


def evaluate(loader: Loader, data: Mapping[str, object], progress: Progress) -> Evaluation:
    bank = loader.snapshot()
    if not isinstance(data, Mapping) or not data:
        raise DataError("there is nothing to evaluate. Give each task's name and its data: {'birds': 'photos/birds'}.")
    tests = {bank.manifest.task(name).name: _read_test(bank, name, found) for name, found in data.items()}
    tallies, skipped = [], list[Skipped]()
    for task, examples in tests.items():
        tally = _Tally(task)
        done = partial(_report, progress, task, len(examples))
        for outcomes, unreadable in in_batches(loader, examples, done, partial(_judge, task)):
            skipped += unreadable
            for outcome in outcomes:
                tally.add(outcome)
        if not tally.answers:
            raise DataError(f"{examples.origin} holds no readable picture. {skipped[-1].input}: {skipped[-1].reason}")
        tallies.append(tally)
    return _summarise(tallies, bank.setup.kind == "classify", skipped)


def _report(progress: Progress, task: str, total: int, done: int) -> None:
    progress(f"evaluating {task}", done, total)


def _read_test(bank: Snapshot, name: str, data: object) -> Examples:
    classes = bank.manifest.task(name).classes
    examples = read_examples(data, labelled=bool(classes), split="test")
    if classes and set(classes).isdisjoint(examples.classes):
        raise DataError(
            f"no class in {examples.origin} (such as {examples.classes[0]!r}) is a class of the task {name!r} "
            f"(such as {classes[0]!r}). Check that the data belongs to that task."
        )
    return examples


def _judge(task: str, bank: Snapshot, batch: Batch) -> tuple[list[_Outcome], list[Skipped]]:
    if not batch.items:
        return [], batch.skipped
    true = bank.tasks.index(bank.manifest.task(task))
    encoded, routes = encode_and_route(bank, batch.pixels)
    asked = routes.asked(None) | routes.given(true).asked(None)
    answers = ask_experts(bank, encoded, routes.probabilities, asked, labels=True)
    rows = zip(batch.items, answers, routes.chosen.tolist(), routes.known.tolist(), strict=True)
    return [
        _Outcome(item.label, found[chosen], found[true], known) for item, found, chosen, known in rows
    ], batch.skipped


def _summarise(tallies: list[_Tally], labelled: bool, skipped: list[Skipped]) -> Evaluation:
    tasks = {tally.task: tally.scores(labelled) for tally in tallies}
    scores = tasks.values()
    overconfidence = np.mean([tally.overconfidence / tally.answers.total() for tally in tallies], axis=0)
    confusions = [confusion for tally in tallies for confusion in tally.confusions()]
    return Evaluation(
        pictures=sum(score.pictures for score in scores),
        routing=fmean(score.routing for score in scores),
        accuracy=fmean(score.accuracy or 0 for score in scores) if labelled else None,
        oracle=fmean(score.oracle or 0 for score in scores) if labelled else None,
        unknown=fmean(score.unknown for score in scores),
        calibration_error=float(np.abs(overconfidence).sum()),
        tasks=tasks,
        routed={tally.task: tally.routed() for tally in tallies},
        confusions=tuple(sorted(confusions, key=lambda confusion: -confusion.count)),
        skipped=tuple(skipped),
    )
