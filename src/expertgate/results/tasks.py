"""A bank's tasks, and what was done to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from expertgate.errors import a, name_some
from expertgate.results.answers import Skipped
from expertgate.results.intervals import Interval, with_interval
from expertgate.results.markup import card, facts, full_name, join, ranked, table, tag


@dataclass(frozen=True)
class TaskInfo:
    """A task in a bank. `source` is what its expert started from. The accuracies are those foretold for new objects."""

    name: str
    kind: str
    classes: tuple[str, ...]
    examples: int
    bytes: int
    source: str | None
    transfer: str | None
    expert: str | None
    accuracy: float | None
    """The balanced accuracy: every class counts the same."""
    gain: float | None
    """In a restore or forecast bank: decibels of PSNR gained over the (last) input, on validation examples."""
    score: float | None
    """In a play bank: the mean score of the last episodes of training."""
    parents: tuple[str, ...]
    """The columns that its own reads from."""
    accuracy_interval: Interval | None = None
    picture_accuracy: float | None = None
    """Every picture counts the same, with classes as common as they were among the examples."""
    picture_accuracy_interval: Interval | None = None
    groups: int | None = None
    """How many independent groups the examples fall into. Several shots of one object are one group."""
    untried: tuple[str, ...] = ()
    """The classes that could not be validated, since each is a single group. They do not count as right."""

    def _repr_html_(self) -> str:
        return card(self.name, facts(_facts(self)))


def _facts(task: TaskInfo) -> dict[str, str | None]:
    return {
        "kind": task.kind,
        "classes": name_some(task.classes, 5),
        "expert": task.expert,
        "started from": task.source and task.source + (f" ({task.transfer})" if task.transfer else ""),
        "reads from": name_some(task.parents),
        "balanced accuracy": with_interval(task.accuracy, task.accuracy_interval),
        "picture accuracy": with_interval(task.picture_accuracy, task.picture_accuracy_interval),
        "untried classes": name_some(task.untried, 5),
        "validation gain": None if task.gain is None else f"{task.gain:+.1f} dB",
        "score": None if task.score is None else f"{task.score:.1f}",
        "examples": f"{task.examples:,}",
        "groups": (task.groups and f"{task.groups:,}") or None,
        "size": f"{task.bytes / 1e6:.1f} MB",
    }


def bank_html(name: str, tasks: Sequence[TaskInfo]) -> str:
    """A bank, from its name and `Bank.tasks()`."""
    if not tasks:
        return card(name, tag("p", "A bank with no tasks yet."))
    each = [_facts(task) for task in tasks]
    header = [heading for heading in each[0] if heading != "kind" and any(one[heading] for one in each)]
    rows = [(task.name, *(one[heading] for heading in header)) for task, one in zip(tasks, each, strict=True)]
    summary = tag("p", f"A{a(tasks[0].kind)[1:]} bank of {len(tasks)} task{'s' * (len(tasks) > 1)}.")
    return card(name, summary, table(["task", *header], rows, text_columns=len(header) - 1))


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
class Suspect:
    """An example whose `label` is likely to be wrong, and the class that it `looks_like`."""

    input: str
    label: str
    looks_like: str
    left_out: bool = False
    """Whether the expert therefore did not learn from it."""

    def __str__(self) -> str:
        so = ", so it was left out" * self.left_out
        return f"{self.input} is labelled {self.label!r}, but looks like {self.looks_like!r}{so}"


@dataclass(frozen=True)
class Learned:
    """What `learn` did. `origin` is the data that it read, and `overlaps` starts with the largest."""

    task: TaskInfo
    origin: str
    routing: float | None
    """The share of validation examples that the bank's gates send to this task. None if too few were added to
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
    routing_interval: Interval | None = None
    validation: str | None = None
    """The user's own validation set, if one was used in place of folds."""
    suspects: tuple[Suspect, ...] = ()
    """Starting with the most likely."""

    def _repr_html_(self) -> str:
        overlaps = (f"{o.task} (takes {o.takes:.0%} of its pictures, gives {o.gives:.0%})" for o in self.overlaps)
        found = {
            "data": self.origin,
            "validated on": self.validation,
            **_facts(self.task),
            "routed here": with_interval(self.routing, self.routing_interval),
            "related to": ranked(self.relatedness, "{:.2f}"),
            "overlaps": name_some(overlaps),
            "consider merging with": self.merge_with,
            "tuning": "did not beat the linear expert, which was kept" if self.tuning_lost else None,
            "likely wrong labels": name_some(map(str, self.suspects), 3),
            "skipped": name_some(map(str, self.skipped), 3),
        }
        return card(f"Learned {self.task.name}", facts(found))


@dataclass(frozen=True)
class Forgotten:
    """What `forget` did. The experts of the tasks in `descendants` were started from it, and keep working."""

    task: str
    descendants: tuple[str, ...]
    dependants: tuple[str, ...] = ()
    """With `cascade`: the tasks that read from it, and were forgotten too."""
    label: str | None = None
    """The one class that was dropped, if the task stays."""

    def _repr_html_(self) -> str:
        found = {"also forgot": name_some(self.dependants), "started from it, and kept": name_some(self.descendants)}
        return card(join(["Forgot ", full_name(self.task, self.label)]), facts(found))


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
