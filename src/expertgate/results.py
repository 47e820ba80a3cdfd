"""What the library gives back. Shares and probabilities run from 0 to 1."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.Image import Image

ANSWER_FIELDS = {"classify": "label", "restore": "output", "forecast": "output", "play": "action"}
"""Where each kind of bank puts its expert's answer. A route bank has no experts."""
DRAWING = tuple(kind for kind, name in ANSWER_FIELDS.items() if name == "output")
"""The kinds whose answers are pictures."""


def psnr(squared_error: float) -> float:
    """In decibels, from the mean squared error of values that run to 255. No error at all counts as 100."""
    return -10 * math.log10(max(squared_error / 255**2, 1e-10))


class _Shown:
    """A result that a notebook shows as a table."""

    def _repr_html_(self) -> str | None:
        from expertgate.notebook import result_html

        return result_html(self)


@dataclass(frozen=True)
class Answer(_Shown):
    """One expert's answer. `confidence` is the probability that both the task and the label are right."""

    task: str
    label: str | None
    confidence: float
    output: Image | tuple[Image, ...] | None = None
    action: int | None = None


@dataclass(frozen=True)
class Prediction(_Shown):
    """The answer for one picture.

    `task` and `label` are None, and `confidence` is 0, when no task fits or when `error` says why the picture could
    not be read. `tasks` holds each gate's probability, and `also` the answers of the other experts that were asked.
    """

    input: str
    task: str | None = None
    label: str | None = None
    confidence: float = 0.0
    tasks: Mapping[str, float] = field(default_factory=dict, repr=False)
    also: tuple[Answer, ...] = ()
    error: str | None = None
    output: Image | tuple[Image, ...] | None = None
    """In a restore bank, the restored picture. In a forecast bank, the next three frames."""
    action: int | None = None
    """In a play bank, the action for this frame, seen alone."""

    def as_json(self, kind: str, save: Callable[[Image | tuple[Image, ...]], object], also: bool) -> dict[str, object]:
        """As the command line and the server give it. `save` gives what stands for an output."""
        own = ANSWER_FIELDS.get(kind, "label")

        def fields(answer: Prediction | Answer) -> dict[str, object]:
            value = save(answer.output) if answer.output else getattr(answer, own)
            return {"task": answer.task, own: value, "confidence": answer.confidence}

        found = {"input": self.input, **fields(self), "tasks": dict(self.tasks)}
        found |= {"error": self.error} if self.error else {}
        return found | ({"also": [fields(other) for other in self.also]} if also else {})


@dataclass(frozen=True)
class Skipped:
    """A file that could not be read, and why."""

    input: str
    reason: str


@dataclass(frozen=True)
class TaskInfo(_Shown):
    """A task in a bank. `accuracy` was measured on held-back examples; `source` is what its expert started from."""

    name: str
    kind: str
    classes: tuple[str, ...]
    examples: int
    bytes: int
    source: str | None
    transfer: str | None
    expert: str | None
    accuracy: float | None
    gain: float | None
    """In a restore or forecast bank: decibels of PSNR gained over the (last) input, on held-back examples."""
    score: float | None
    """In a play bank: the mean score of the last episodes of training."""
    parents: tuple[str, ...]
    """The columns that its own reads from."""


@dataclass(frozen=True)
class Overlap:
    """How a new task and the older `task` are expected to share pictures."""

    task: str
    takes: float
    """The share of the older task's pictures that will now go to the new task."""
    gives: float
    """The share of the new task's pictures that will go to the older task."""

    @property
    def is_large(self) -> bool:
        """Whether the two can hardly be told apart."""
        return max(self.takes, self.gives) >= 0.25


@dataclass(frozen=True)
class Learned(_Shown):
    """What `learn` did. `origin` is the data that it read, and `overlaps` starts with the largest."""

    task: TaskInfo
    origin: str
    routing: float | None
    """The share of held-back examples that the bank's gates send to this task. None if too few were added to
    tell; `overlaps` may then miss some."""
    overlaps: tuple[Overlap, ...]
    relatedness: Mapping[str, float]
    """To each older task and to the generalist, most related first."""
    merge_with: str | None
    """An older task that is nearly the same as this one."""
    tuning_lost: bool
    """Whether tuning was asked for but could not beat the linear expert, which was kept instead."""
    skipped: tuple[Skipped, ...]
    new_classes: tuple[str, ...] = ()
    """Those that the task did not have before."""


@dataclass(frozen=True)
class Forgotten(_Shown):
    """What `forget` did. The experts of the tasks in `descendants` were started from it, and keep working."""

    task: str
    descendants: tuple[str, ...]
    dependants: tuple[str, ...] = ()
    """With `cascade`: the tasks that read from it, and were forgotten too."""


@dataclass(frozen=True)
class Damage:
    """A file that cannot be used, the tasks that it belongs to, and a line that says why and how to mend it."""

    file: str
    tasks: tuple[str, ...]
    message: str


@dataclass(frozen=True)
class Checked:
    """What `check` found in a bank of so many `tasks` and `files`. The bank is whole if `damage` is empty."""

    tasks: int
    files: int
    damage: tuple[Damage, ...]
    leftovers: tuple[str, ...]
    """Files of a write that was interrupted, or is under way. They do no harm, and the next write deletes them."""


@dataclass(frozen=True)
class Played(_Shown):
    """Each episode's score, how many frames each task's expert played, and how many of them fit no task."""

    scores: tuple[float, ...]
    tasks: Mapping[str, int]
    unknown: int


@dataclass(frozen=True)
class Scores(_Shown):
    """How well pictures were answered. Only `unknown` counts those that were turned away: the rest force an answer.

    `accuracy` needs the right task and label; `oracle` is the accuracy with the task given. Only a classify bank has
    them. A restore or forecast bank has the PSNR and the mean absolute error (`l1`, out of 255) of its outputs, of
    those with the task given, and of the inputs, each pooled. A forecast's input is its last frame, repeated.
    """

    pictures: int
    routing: float
    accuracy: float | None
    oracle: float | None
    unknown: float
    psnr: float | None
    oracle_psnr: float | None
    input_psnr: float | None
    l1: float | None
    oracle_l1: float | None
    input_l1: float | None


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
    """False if `predict` would have turned it away."""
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


@dataclass(frozen=True)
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
