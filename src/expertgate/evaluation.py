"""How well a bank answers pictures whose task and label are known."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from itertools import chain, repeat
from random import Random
from statistics import fmean
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from expertgate.answering import ask_experts, encode_and_route, in_batches
from expertgate.batches import Batch, as_pictures
from expertgate.errors import DataError, PictureError
from expertgate.inputs import FORECAST, GIVEN, Clips, Examples, Frames, Item
from expertgate.kinds import read_data
from expertgate.loaded import Loader, Snapshot
from expertgate.progress import Progress
from expertgate.results import Answer, Bin, Confusion, Details, Evaluation, Mistake, Scores, Skipped, psnr
from expertgate.spool import Spool

BINS = 15
MOST_MISTAKES = 24
THUMBNAIL = 160
SAMPLE = 100
"""How many of a task's inputs its relatedness is measured on. Every gate must read each of them."""
_AVERAGED = [measure.name for measure in fields(Scores) if measure.name != "pictures"]


@dataclass(frozen=True)
class _Outcome:
    item: Item | Frames
    answer: Answer
    oracle: Answer
    known: bool
    gate_input: Tensor
    given: Tensor | None
    wanted: Tensor | None
    """Where the answers are pictures: the input, and its target."""

    @cached_property
    def errors(self) -> np.ndarray:
        """Squared and absolute, summed over the target's values: of the output, of the oracle's, and of the input."""
        assert self.given is not None and self.wanted is not None
        wanted = self.wanted.unflatten(0, (-1, 3)).permute(0, 2, 3, 1).numpy()
        pictures = self.answer.output, self.oracle.output, self.given[-3:].permute(1, 2, 0).numpy()
        differences = (np.subtract(np.asarray(one), wanted, dtype=np.int32) for one in pictures)
        return np.transpose([[np.square(one).sum(), np.abs(one).sum()] for one in differences])


@dataclass
class _Tally:
    """One task's counts."""

    task: str
    answers: Counter[tuple[str | None, str, str | None]] = field(default_factory=Counter)
    """By the true label, the task answered and the label answered."""
    oracle: int = 0
    unknown: int = 0
    bins: np.ndarray = field(default_factory=lambda: np.zeros((BINS, 3)))
    """By confidence: the answers, the sum of their confidences, and the right ones."""
    errors: np.ndarray = field(default_factory=lambda: np.zeros((2, 3)))
    values: int = 0

    def add(self, outcome: _Outcome) -> None:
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


class _Evidence:
    """What `Details` need beyond the counts. It is given one task after another, and its memory is bounded."""

    def __init__(self, bank: Snapshot, tasks: int) -> None:
        self._gates = {task.name: gate for task, gate in zip(bank.tasks, bank.gates, strict=True)}
        self._quota = max(3, -(-MOST_MISTAKES // tasks))  # So that one hard task does not fill the page.
        self._random = Random(0)
        self._seen = 0
        self._sample: list[Tensor] = []
        self._samples, self._sizes = Spool(), list[int]()
        self._worst: list[tuple[Mistake, Item | None]] = []
        self._earlier_worst: list[tuple[Mistake, Item | None]] = []

    def add(self, task: str, outcome: _Outcome) -> None:
        # Test data comes class by class, so the sample is drawn from all of it.
        self._seen += 1
        if (slot := len(self._sample) if self._seen <= SAMPLE else self._random.randrange(self._seen)) < SAMPLE:
            self._sample[slot : slot + 1] = [outcome.gate_input.clone()]
        item, answer, wanted = outcome.item, outcome.answer, outcome.wanted
        squared = None if wanted is None else float(outcome.errors[0, 0]) / wanted.numel()
        if (answer.task, answer.label) == (task, item.label) and not squared:
            return
        answered = answer.task, answer.label, answer.confidence, outcome.known
        mistake = Mistake(item.name, task, item.label, *answered, None if squared is None else psnr(squared), ())
        if len(self._worst) < self._quota or _merit(mistake) < _merit(self._worst[-1][0]):
            unread = item if wanted is None and isinstance(item, Item) else None
            self._worst = _worst([*self._worst, (replace(mistake, thumbnails=_drawn(outcome)), unread)], self._quota)

    def end_task(self) -> None:
        self._samples.append(torch.stack(self._sample))
        self._sizes.append(len(self._sample))
        self._earlier_worst = _worst(self._earlier_worst + self._worst, MOST_MISTAKES)
        self._seen, self._sample, self._worst = 0, [], []

    def details(self, tallies: list[_Tally], progress: Progress) -> Details:
        counts = np.sum([tally.bins[:, 0] for tally in tallies], axis=0)
        bins = zip(counts.tolist(), _pooled_bins(tallies).tolist(), strict=True)
        return Details(
            {tally.task: tally.classes() for tally in tallies},
            tuple(Bin(int(count), sure / share, right / share) for count, (share, sure, right) in bins if count),
            self._relatedness([tally.task for tally in tallies], progress),
            tuple(_illustrated(*pair) for pair in self._earlier_worst),
        )

    def _relatedness(self, tasks: list[str], progress: Progress) -> dict[str, dict[str, float]]:
        """Equation 2. Asking a gate has a fixed cost, so each reads many tasks' samples at once."""
        errors, total = [], len(self._samples)
        for start in range(0, total, 10 * SAMPLE):
            progress("relating tasks", start, total)
            inputs = self._samples[start : start + 10 * SAMPLE]
            errors.append(torch.stack([gate.errors(inputs) for gate in self._gates.values()], dim=1))
        found = {}
        for task, rows in zip(tasks, torch.split(torch.cat(errors), self._sizes), strict=True):
            means = dict(zip(self._gates, rows.mean(0).clamp(min=1e-12).tolist(), strict=True))
            found[task] = {other: 1 - (mean - means[task]) / means[task] for other, mean in means.items()}
        return found


def _merit(mistake: Mistake) -> float:
    return -mistake.confidence if mistake.psnr is None else mistake.psnr


def _worst(mistakes: list[tuple[Mistake, Item | None]], count: int) -> list[tuple[Mistake, Item | None]]:
    return sorted(mistakes, key=lambda pair: _merit(pair[0]))[:count]


def _drawn(outcome: _Outcome) -> tuple[Image.Image, ...]:
    if outcome.given is None or outcome.wanted is None or not (output := outcome.answer.output):
        return ()
    last = output[-1] if isinstance(output, tuple) else output
    return tuple(map(_thumbnail, (*as_pictures(outcome.given[-3:]), last, *as_pictures(outcome.wanted[-3:]))))


def _illustrated(mistake: Mistake, unread: Item | None) -> Mistake:
    """The encoder saw the picture squeezed, so it is read again, if it is still there."""
    with suppress(PictureError):
        return replace(mistake, thumbnails=(_thumbnail(unread.load()),)) if unread else mistake
    return mistake


def _thumbnail(picture: Image.Image) -> Image.Image:
    scale = min(1, THUMBNAIL / max(picture.size))
    return picture.resize((max(1, round(picture.width * scale)), max(1, round(picture.height * scale))))


def evaluate(loader: Loader, data: Mapping[str, object], progress: Progress, details: bool = False) -> Evaluation:
    bank = loader.snapshot()
    if not isinstance(data, Mapping) or not data:
        raise DataError("there is nothing to evaluate. Give each task's name and its data: {'birds': 'photos/birds'}.")
    tests = {bank.manifest.task(name).name: _read_test(bank, name, found) for name, found in data.items()}
    tallies, skipped = [], list[Skipped]()
    evidence = _Evidence(bank, len(tests)) if details else None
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
                if evidence:
                    evidence.add(task, outcome)
        if not tally.answers:
            raise DataError(f"{examples.origin} holds no readable picture. {skipped[-1].input}: {skipped[-1].reason}")
        tallies.append(tally)
        if evidence:
            evidence.end_task()
    evaluation = _summarise(tallies, bank.setup.kind == "classify", skipped)
    return replace(evaluation, details=evidence.details(tallies, progress)) if evidence else evaluation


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
    read = getattr(encoded, bank.gates[0].reads)
    rows = zip(batch.items, answers, routes.chosen.tolist(), routes.known.tolist(), read, strict=True)
    pairs = chain(zip(batch.wholes, batch.targets, strict=True), repeat((None, None)))
    outcomes = [
        _Outcome(item, found[chosen], found[true], known, seen, *next(pairs))
        for item, found, chosen, known, seen in rows
    ]
    return outcomes, batch.skipped


def _summarise(tallies: list[_Tally], labelled: bool, skipped: list[Skipped]) -> Evaluation:
    tasks = {tally.task: tally.scores(labelled) for tally in tallies}
    scores = tasks.values()
    _, confidence, right = _pooled_bins(tallies).T
    confusions = [confusion for tally in tallies for confusion in tally.confusions()]
    return Evaluation(
        pictures=sum(score.pictures for score in scores),
        **{name: _mean([getattr(score, name) for score in scores]) for name in _AVERAGED},
        calibration_error=float(np.abs(confidence - right).sum()),
        tasks=tasks,
        routed={tally.task: tally.routed() for tally in tallies},
        confusions=tuple(sorted(confusions, key=lambda confusion: -confusion.count)),
        skipped=tuple(skipped),
    )


def _pooled_bins(tallies: list[_Tally]) -> np.ndarray:
    return np.asarray(np.mean([tally.bins / tally.answers.total() for tally in tallies], axis=0))


def _mean(values: list[Any]) -> Any:
    return None if None in values else fmean(values)
