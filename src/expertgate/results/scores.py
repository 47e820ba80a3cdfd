"""How well a bank answered test data."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from expertgate.errors import name_some
from expertgate.results.answers import Skipped
from expertgate.results.markup import Html, card, facts, full_name, table, tag

if TYPE_CHECKING:
    from PIL.Image import Image

_HEADINGS = (
    ("{:.1%}", {"routing": "routing", "accuracy": "accuracy", "oracle": "oracle"}),
    ("{:.1f} dB", {"input_psnr": "input PSNR", "psnr": "PSNR", "oracle_psnr": "oracle PSNR"}),
    ("{:.2f}", {"input_l1": "input L1", "l1": "L1", "oracle_l1": "oracle L1"}),
)


def psnr(squared_error: float) -> float:
    """In decibels, from the mean squared error of values that run to 255. No error at all counts as 100."""
    return -10 * math.log10(max(squared_error / 255**2, 1e-10))


@dataclass(frozen=True, kw_only=True)
class Scores:
    """How well pictures were answered. Only `unknown` counts those that were rejected: the rest force an answer.

    `accuracy` needs the right task and label; `oracle` is the accuracy with the task given. Only a classify bank has
    them. A restore or forecast bank has the PSNR and the mean absolute error (`l1`, out of 255) of its outputs, of
    those with the task given, and of the inputs, each pooled. A forecast's input is its last frame, repeated.
    """

    pictures: int
    routing: float
    accuracy: float | None = None
    oracle: float | None = None
    unknown: float
    psnr: float | None = None
    oracle_psnr: float | None = None
    input_psnr: float | None = None
    l1: float | None = None
    oracle_l1: float | None = None
    input_l1: float | None = None
    extra: Mapping[str, float] = field(default_factory=dict)
    """Whatever else a plug-in's kind of bank measures."""

    def formatted(self) -> dict[str, str]:
        """The measures that it has, as text, by their headings."""
        found = {"pictures": f"{self.pictures:,}"}
        for form, headings in _HEADINGS:
            values = {heading: getattr(self, name) for name, heading in headings.items()}
            found |= {heading: form.format(value) for heading, value in values.items() if value is not None}
        return found | {name: f"{value:.3g}" for name, value in self.extra.items()} | {"unknown": f"{self.unknown:.1%}"}

    def _repr_html_(self) -> str:
        return card("Scores", facts(self.formatted()))


@dataclass(frozen=True)
class Confusion:
    """`count` pictures of `task` (and `label`) were answered as `as_task` (and `as_label`)."""

    task: str
    label: str | None
    as_task: str
    as_label: str | None
    count: int


@dataclass(frozen=True)
class Bin:
    """The answers of about one confidence: their mean confidence, and the share of them that were right."""

    pictures: int
    confidence: float
    accuracy: float


@dataclass(frozen=True)
class Mistake:
    """An input of `task` (and `label`) that was answered wrongly or, where answers are pictures, poorly."""

    input: str
    task: str
    label: str | None
    as_task: str
    as_label: str | None
    confidence: float
    known: bool
    """False if `predict` would have rejected it."""
    psnr: float | None
    thumbnails: tuple[Image, ...] = field(repr=False)
    """The input and, where answers are pictures, the output and the target. Of several frames, the last."""


@dataclass(frozen=True)
class Details:
    """What a report shows beyond the scores."""

    classes: Mapping[str, Mapping[str, int]]
    """`classes[task][label]` counts pictures."""
    calibration: tuple[Bin, ...]
    """From the least confident up, with every task weighing the same."""
    relatedness: Mapping[str, Mapping[str, float]]
    """`relatedness[task][other]`: of a sample of the task's test inputs, to each task of the bank."""
    mistakes: tuple[Mistake, ...]
    """The most confident wrong answers, or the outputs furthest from their targets, starting with the worst."""


@dataclass(frozen=True, kw_only=True)
class Evaluation(Scores):
    """Scores averaged over `tasks`. `routed[true][chosen]` counts pictures; `confusions` starts with the commonest."""

    untaught: Mapping[str, tuple[str, ...]]
    """The classes in a task's test data that it was never taught, such as misspelled ones. They count as wrong."""
    calibration_error: float
    tasks: Mapping[str, Scores]
    routed: Mapping[str, Mapping[str, int]] = field(repr=False)
    confusions: tuple[Confusion, ...] = field(repr=False)
    skipped: tuple[Skipped, ...] = field(repr=False)
    details: Details | None = field(default=None, repr=False)
    """Only if they were asked for."""

    def misrouted(self) -> list[Confusion]:
        """The confusions between tasks, whatever the labels, starting with the commonest."""
        found = (Confusion(task, None, to, None, n) for task, row in self.routed.items() for to, n in row.items())
        return sorted((one for one in found if one.task != one.as_task), key=lambda one: -one.count)

    def _repr_html_(self) -> str:
        found = {"calibration error": f"{self.calibration_error:.3f}", "skipped": name_some(map(str, self.skipped), 3)}
        confusions = confusions_table(self.confusions[:10]) if self.confusions else None
        return card("Evaluation", scores_table(self), facts(found), confusions)


def scores_table(evaluation: Evaluation) -> Html:
    rows = [(name, *scores.formatted().values()) for name, scores in evaluation.tasks.items()]
    average = [tag("b", cell) for cell in ("all tasks", *evaluation.formatted().values())]
    return table(["task", *evaluation.formatted()], [*rows, average])


def confusions_table(confusions: Sequence[Confusion]) -> Html:
    rows = [(full_name(one.task, one.label), full_name(one.as_task, one.as_label), one.count) for one in confusions]
    return table(["truth", "taken for", "pictures"], rows, text_columns=2)
