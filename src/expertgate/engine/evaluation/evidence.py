"""What a report shows beyond the scores: calibration, relatedness and the mistakes."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from copy import replace
from random import Random

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from expertgate.engine.evaluation.findings import Findings, under_heat
from expertgate.engine.evaluation.tally import Tally, pooled_bins
from expertgate.engine.relatedness import related_by
from expertgate.engine.snapshot import Snapshot
from expertgate.errors import PictureError
from expertgate.inputs import Item
from expertgate.inputs.batches import as_pictures
from expertgate.kinds import Outcome
from expertgate.results.scores import Bin, Details, Mistake
from expertgate.runtime import Progress
from expertgate.runtime.spool import Spool

MOST_MISTAKES = 24
"""Where answers are pictures, every one of them is somewhat wrong, and only the worst are kept."""
MOST_THUMBNAILS, MOST_HELD = 1000, 20_000
"""Of the other mistakes: how many are shown, and among how many those are chosen."""
THUMBNAIL = 160
SAMPLE = 100
"""How many of a task's inputs its relatedness is measured on. Every gate must read each of them."""


class Evidence:
    """What `Details` need beyond the counts. It is given one task after another, and holds few pictures."""

    def __init__(self, bank: Snapshot, tasks: int) -> None:
        self._gates = {task.name: gate for task, gate in zip(bank.tasks, bank.gates, strict=True)}
        self._quota = max(3, -(-MOST_MISTAKES // tasks))  # So that one hard task does not fill the page.
        self._random = Random(0)
        self._seen = 0
        self._sample: list[Tensor] = []
        self._samples, self._sizes = Spool(), list[int]()
        self._worst: list[tuple[Mistake, Item | None]] = []
        self._earlier_worst: list[tuple[Mistake, Item | None]] = []
        self._all: list[tuple[Mistake, Item | None]] = []
        self._findings = Findings()

    def add(self, outcome: Outcome, psnr: float | None) -> None:
        # Test data comes class by class, so the sample is drawn from all of it.
        self._seen += 1
        if (slot := len(self._sample) if self._seen <= SAMPLE else self._random.randrange(self._seen)) < SAMPLE:
            self._sample[slot : slot + 1] = [outcome.gate_input.clone()]
        self._findings.add(outcome)
        item, answer, wanted = under_heat(outcome), outcome.answer, outcome.wanted
        if outcome.is_right and outcome.known and psnr is None:
            return
        answered = answer.task, answer.label, answer.confidence, outcome.known
        mistake = Mistake(item.name, outcome.task, item.label, *answered, psnr, ())
        if psnr is None:
            self._all.append((mistake, item if len(self._all) < MOST_HELD else None))
        elif len(self._worst) < self._quota or _merit(mistake) < _merit(self._worst[-1][0]):
            unread = item if wanted is None else None
            self._worst = _worst([*self._worst, (replace(mistake, thumbnails=_drawn(outcome)), unread)], self._quota)

    def end_task(self) -> None:
        self._samples.append(torch.stack(self._sample))
        self._sizes.append(len(self._sample))
        self._earlier_worst = _worst(self._earlier_worst + self._worst, MOST_MISTAKES)
        self._seen, self._sample, self._worst = 0, [], []

    def details(self, tallies: list[Tally], progress: Progress) -> Details:
        counts = np.sum([tally.bins[:, 0] for tally in tallies], axis=0)
        bins = zip(counts.tolist(), pooled_bins(tallies).tolist(), strict=True)
        calibration = tuple(Bin(int(n), sure / share, right / share) for n, (share, sure, right) in bins if n)
        classes = {tally.task: tally.classes() for tally in tallies}
        mistakes = tuple(_illustrated(*pair) for pair in (*self._earlier_worst, *_thinned(self._all)))
        findings = {task: dict(_thumbnails(items)) for task, items in self._findings.items().items()}
        return Details(classes, calibration, self._relatedness([*classes], progress), mistakes, findings)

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
            found[task] = {other: related_by(means[task], mean) for other, mean in means.items()}
        return found


def _merit(mistake: Mistake) -> float:
    return -mistake.confidence if mistake.psnr is None else mistake.psnr


def _worst(mistakes: list[tuple[Mistake, Item | None]], count: int) -> list[tuple[Mistake, Item | None]]:
    return sorted(mistakes, key=lambda pair: _merit(pair[0]))[:count]


def _thinned(mistakes: list[tuple[Mistake, Item | None]]) -> list[tuple[Mistake, Item | None]]:
    """All of them, starting with the worst. The classes take turns at the thumbnails."""
    ranked, seen, turns = _worst(mistakes, len(mistakes)), Counter[tuple[str, str | None]](), []
    for at, (one, item) in enumerate(ranked):
        if item:
            seen[one.task, one.label] += 1
            turns.append((seen[one.task, one.label], at))
    shown = {at for _, at in sorted(turns)[:MOST_THUMBNAILS]}
    return [(one, item if at in shown else None) for at, (one, item) in enumerate(ranked)]


def _drawn(outcome: Outcome) -> tuple[Image.Image, ...]:
    if outcome.given is None or outcome.wanted is None or not (output := outcome.answer.output):
        return ()
    last = output[-1] if isinstance(output, tuple) else output
    return tuple(map(_thumbnail, (*as_pictures(outcome.given[-3:]), last, *as_pictures(outcome.wanted[-3:]))))


def _illustrated(mistake: Mistake, unread: Item | None) -> Mistake:
    """The encoder saw the picture squeezed, so it is read again, if it is still there."""
    with suppress(PictureError):
        return replace(mistake, thumbnails=(_thumbnail(unread.load()),)) if unread else mistake
    return mistake


def _thumbnails(items: list[Item]) -> Iterator[tuple[str, Image.Image]]:
    for item in items:
        with suppress(PictureError):
            yield item.name, _thumbnail(item.load())


def _thumbnail(picture: Image.Image) -> Image.Image:
    scale = min(1, THUMBNAIL / max(picture.size))
    return picture.resize((max(1, round(picture.width * scale)), max(1, round(picture.height * scale))))
