"""What the library gives back. Shares and probabilities run from 0 to 1."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Answer:
    """One expert's answer. `confidence` is the probability that both the task and the label are right."""

    task: str
    label: str | None
    confidence: float


@dataclass(frozen=True)
class Prediction:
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


@dataclass(frozen=True)
class Skipped:
    """A file that could not be read, and why."""

    input: str
    reason: str


@dataclass(frozen=True)
class TaskInfo:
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


@dataclass(frozen=True)
class Overlap:
    """How a new task and the older `task` are expected to share pictures."""

    task: str
    takes: float
    """The share of the older task's pictures that will now go to the new task."""
    gives: float
    """The share of the new task's pictures that will go to the older task."""


@dataclass(frozen=True)
class Learned:
    """What `learn` did. `origin` is the data that it read, and `overlaps` starts with the largest."""

    task: TaskInfo
    origin: str
    routing: float | None
    """The share of held-back examples that the bank's gates send to this task."""
    overlaps: tuple[Overlap, ...]
    relatedness: Mapping[str, float]
    """To each older task and to the generalist, most related first."""
    merge_with: str | None
    """An older task that is nearly the same as this one."""
    tuning_lost: bool
    """Whether tuning was asked for but could not beat the linear expert, which was kept instead."""
    skipped: tuple[Skipped, ...]


@dataclass(frozen=True)
class Forgotten:
    """What `forget` did. The experts of the tasks in `descendants` were started from it, and keep working."""

    task: str
    descendants: tuple[str, ...]


@dataclass(frozen=True)
class Scores:
    """How well pictures were answered. Only `unknown` counts those that were turned away: the rest force an answer.

    `accuracy` needs the right task and label; `oracle` is the accuracy with the task given. A route bank has neither.
    """

    pictures: int
    routing: float
    accuracy: float | None
    oracle: float | None
    unknown: float


@dataclass(frozen=True)
class Confusion:
    """`count` pictures of `task` (and `label`) were answered as `as_task` (and `as_label`)."""

    task: str
    label: str | None
    as_task: str
    as_label: str | None
    count: int


@dataclass(frozen=True)
class Evaluation(Scores):
    """Scores averaged over `tasks`. `routed[true][chosen]` counts pictures; `confusions` starts with the commonest."""

    calibration_error: float
    tasks: Mapping[str, Scores]
    routed: Mapping[str, Mapping[str, int]] = field(repr=False)
    confusions: tuple[Confusion, ...] = field(repr=False)
    skipped: tuple[Skipped, ...] = field(repr=False)
