"""How well a bank answers pictures whose task and label are known."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from itertools import chain, repeat
from statistics import fmean
from typing import Any

import numpy as np
from torch import Tensor

from expertgate.answering import ask_experts, encode_and_route, in_batches
from expertgate.batches import Batch
from expertgate.errors import DataError
from expertgate.inputs import FORECAST, GIVEN, Clips, Examples, Frames, Item
from expertgate.kinds import read_data
from expertgate.loaded import Loader, Snapshot
from expertgate.progress import Progress
from expertgate.results import Answer, Confusion, Evaluation, Scores, Skipped, psnr

BINS = 15
_AVERAGED = [measure.name for measure in fields(Scores) if measure.name != "pictures"]


@dataclass(frozen=True)
class _Outcome:
    label: str | None
    answer: Answer
    oracle: Answer
    known: bool
    given: Tensor | None
    wanted: Tensor | None
    """Where the answers are pictures: the input, and its target."""


@dataclass
class _Tally:
    """One task's counts."""

    task: str
    answers: Counter[tuple[str | None, str, str | None]] = field(default_factory=Counter)
    """By the true label, the task answered and the label answered."""
    oracle: int = 0
    unknown: int = 0
    overconfidence: np.ndarray = field(default_factory=lambda: np.zeros(BINS))
    errors: np.ndarray = field(default_factory=lambda: np.zeros((2, 3)))
    """Squared and absolute, summed over `values`: of the outputs, of the oracle's, and of the inputs."""
    values: int = 0

    def add(self, outcome: _Outcome) -> None:
        answer = outcome.answer
        self.answers[outcome.label, answer.task, answer.label] += 1
        self.oracle += outcome.oracle.label == outcome.label
        self.unknown += not outcome.known
        right = (answer.task, answer.label) == (self.task, outcome.label)
        self.overconfidence[min(int(answer.confidence * BINS), BINS - 1)] += answer.confidence - right
        if outcome.given is not None and outcome.wanted is not None:
            wanted = outcome.wanted.unflatten(0, (-1, 3)).permute(0, 2, 3, 1).numpy()
            pictures = answer.output, outcome.oracle.output, outcome.given[-3:].permute(1, 2, 0).numpy()
            differences = (np.subtract(np.asarray(one), wanted, dtype=np.int32) for one in pictures)
            self.errors += np.transpose([[np.square(one).sum(), np.abs(one).sum()] for one in differences])
            self.values += wanted.size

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


def evaluate(loader: Loader, data: Mapping[str, object], progress: Progress) -> Evaluation:
    bank = loader.snapshot()
    if not isinstance(data, Mapping) or not data:
        raise DataError("there is nothing to evaluate. Give each task's name and its data: {'birds': 'photos/birds'}.")
    tests = {bank.manifest.task(name).name: _read_test(bank, name, found) for name, found in data.items()}
    tallies, skipped = [], list[Skipped]()
    for task, examples in tests.items():
        tally = _Tally(task)
        items: Iterator[Item | Frames]
        if isinstance(examples, Clips):
            items, total = chain.from_iterable(clip.windows(GIVEN + FORECAST) for clip in examples.clips), None
        else:
            items, total = iter(examples), len(examples)
        done = partial(_report, progress, task, total)
        for outcomes, unreadable in in_batches(loader, items, done, partial(_judge, task)):
            skipped += unreadable
            for outcome in outcomes:
                tally.add(outcome)
        if not tally.answers:
            raise DataError(f"{examples.origin} holds no readable picture. {skipped[-1].input}: {skipped[-1].reason}")
        tallies.append(tally)
    return _summarise(tallies, bank.setup.kind == "classify", skipped)


def _report(progress: Progress, task: str, total: int | None, done: int) -> None:
    progress(f"evaluating {task}", done, total)


def _read_test(bank: Snapshot, name: str, data: object) -> Examples | Clips:
    classes = bank.manifest.task(name).classes
    examples = read_data(bank.setup.kind, data, None, "test")
    if isinstance(examples, Examples) and classes and set(classes).isdisjoint(examples.classes):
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
    answers = ask_experts(bank, batch, encoded, routes.probabilities, asked)
    rows = zip(batch.items, answers, routes.chosen.tolist(), routes.known.tolist(), strict=True)
    pairs = chain(zip(batch.wholes, batch.targets, strict=True), repeat((None, None)))
    outcomes = [
        _Outcome(item.label, found[chosen], found[true], known, *next(pairs)) for item, found, chosen, known in rows
    ]
    return outcomes, batch.skipped


def _summarise(tallies: list[_Tally], labelled: bool, skipped: list[Skipped]) -> Evaluation:
    tasks = {tally.task: tally.scores(labelled) for tally in tallies}
    scores = tasks.values()
    overconfidence = np.mean([tally.overconfidence / tally.answers.total() for tally in tallies], axis=0)
    confusions = [confusion for tally in tallies for confusion in tally.confusions()]
    return Evaluation(
        pictures=sum(score.pictures for score in scores),
        **{name: _mean([getattr(score, name) for score in scores]) for name in _AVERAGED},
        calibration_error=float(np.abs(overconfidence).sum()),
        tasks=tasks,
        routed={tally.task: tally.routed() for tally in tallies},
        confusions=tuple(sorted(confusions, key=lambda confusion: -confusion.count)),
        skipped=tuple(skipped),
    )


def _mean(values: list[Any]) -> Any:
    return None if None in values else fmean(values)
