"""How well a bank answered test data."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field
from typing import TYPE_CHECKING

from expertgate.errors import name_some
from expertgate.results.answers import Skipped
from expertgate.results.intervals import Interval, with_interval
from expertgate.results.markup import Html, card, facts, full_name, table, tag

if TYPE_CHECKING:
    from PIL.Image import Image

SHARES = {
    "routing": "routing",
    "accuracy": "picture accuracy",
    "balanced_accuracy": "balanced accuracy",
    "oracle": "oracle",
    "unknown": "unknown",
}
"""The fields of `Scores` that have an interval, and their headings."""
_HEADINGS = (
    ("{:.1f} dB", {"input_psnr": "input PSNR", "psnr": "PSNR", "oracle_psnr": "oracle PSNR"}),
    ("{:.2f}", {"input_l1": "input L1", "l1": "L1", "oracle_l1": "oracle L1"}),
)


def psnr(squared_error: float) -> float:
    """In decibels, from the mean squared error of values that run to 255. No error at all counts as 100."""
    return -10 * math.log10(max(squared_error / 255**2, 1e-10))


@dataclass(frozen=True, kw_only=True)
class Scores:
    """How well pictures were answered. Only `unknown` counts those that were rejected: the rest force an answer.

    `accuracy` needs the right task and label, and counts every picture the same. `balanced_accuracy` counts every
    class the same, and `oracle` is `accuracy` with the task given. Only a classify bank has them. A restore or
    forecast bank has the PSNR and the mean absolute error (`l1`, out of 255) of its outputs, of those with the task
    given, and of the inputs, each pooled. A forecast's input is its last frame, repeated.

    The intervals count the `groups` of pictures, such as several shots of one object, and not the pictures.
    """

    pictures: int
    routing: float
    accuracy: float | None = None
    oracle: float | None = None
    unknown: float
    balanced_accuracy: float | None = None
    groups: int | None = None
    routing_interval: Interval | None = None
    accuracy_interval: Interval | None = None
    balanced_accuracy_interval: Interval | None = None
    oracle_interval: Interval | None = None
    unknown_interval: Interval | None = None
    psnr: float | None = None
    oracle_psnr: float | None = None
    input_psnr: float | None = None
    l1: float | None = None
    oracle_l1: float | None = None
    input_l1: float | None = None
    extra: Mapping[str, float] = field(default_factory=dict)
    """An anomaly bank's measures, or whatever else a plug-in's kind of bank measures."""

    def formatted(self) -> dict[str, str]:
        """The measures that it has, as text, by their headings."""
        found = {"pictures": f"{self.pictures:,}"}
        for name, heading in SHARES.items():
            if shown := with_interval(getattr(self, name), getattr(self, f"{name}_interval")):
                found[heading] = shown
        last = {"unknown": found.pop("unknown")}
        for form, headings in _HEADINGS:
            values = {heading: getattr(self, name) for name, heading in headings.items()}
            found |= {heading: form.format(value) for heading, value in values.items() if value is not None}
        return found | {name: f"{value:.3g}" for name, value in self.extra.items()} | last

    def cells(self, average: Scores) -> list[str]:
        """Under the headings of `average`. A task may lack a measure that others have."""
        own = self.formatted()
        return [own.get(heading, "-") for heading in average.formatted()]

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
    """An input of `task` (and `label`) that was answered wrongly or turned away; or, as a picture, poorly."""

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

    @property
    def is_wrong(self) -> bool:
        """False if it was only turned away, or only poor."""
        return (self.as_task, self.as_label) != (self.task, self.label)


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
    """Starting with the worst: every wrong or unknown input, or else the outputs furthest from their targets."""
    findings: Mapping[str, Mapping[str, Image]] = field(default_factory=dict, repr=False)
    """`findings[task][input]`: the heat maps of the worst faults that were found, starting with the hottest."""


@dataclass(frozen=True)
class Setting:
    """With this `accept`: the share of strangers that are `caught`, and of the tasks' own pictures `turned_away`."""

    accept: float
    caught: float
    caught_interval: Interval
    turned_away: float
    turned_away_interval: Interval


@dataclass(frozen=True)
class Strangers:
    """How well novelty tells `pictures` that fit no task from the tasks' own.

    `auroc` is the probability that a stranger is more novel than one of those.
    """

    pictures: int
    auroc: float
    auroc_interval: Interval
    settings: tuple[Setting, ...]

    def summary(self) -> str:
        return f"{self.pictures:,} strangers: AUROC {with_interval(self.auroc, self.auroc_interval)}"

    def table(self) -> tuple[list[str], list[list[object]]]:
        """Its header and its rows."""
        rows = (astuple(one) for one in self.settings)
        cells = [[f"{row[0]:g}", with_interval(*row[1:3]), with_interval(*row[3:])] for row in rows]
        return ["accept", "strangers caught", "own turned away"], [list[object](row) for row in cells]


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
    strangers: Strangers | None = None
    """Only if some were given."""

    def misrouted(self) -> list[Confusion]:
        """The confusions between tasks, whatever the labels, starting with the commonest."""
        found = (Confusion(task, None, to, None, n) for task, row in self.routed.items() for to, n in row.items())
        return sorted((one for one in found if one.task != one.as_task), key=lambda one: -one.count)

    def _repr_html_(self) -> str:
        found = {"calibration error": f"{self.calibration_error:.3f}", "skipped": name_some(map(str, self.skipped), 3)}
        confusions = confusions_table(self.confusions[:10]) if self.confusions else None
        strangers = (tag("p", self.strangers.summary()), table(*self.strangers.table())) if self.strangers else ()
        return card("Evaluation", scores_table(self), facts(found), *strangers, confusions)


def scores_table(evaluation: Evaluation) -> Html:
    rows = [(name, *scores.cells(evaluation)) for name, scores in evaluation.tasks.items()]
    average = [tag("b", cell) for cell in ("all tasks", *evaluation.formatted().values())]
    return table(["task", *evaluation.formatted()], [*rows, average])


def confusions_table(confusions: Sequence[Confusion]) -> Html:
    rows = [(full_name(one.task, one.label), full_name(one.as_task, one.as_label), one.count) for one in confusions]
    return table(["truth", "taken for", "pictures"], rows, text_columns=2)
