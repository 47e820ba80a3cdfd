"""What bank.json holds. docs/format.md describes it for readers in other languages."""

import hashlib
import unicodedata
from collections.abc import Iterable, Sequence
from graphlib import TopologicalSorter
from typing import Annotated, Literal, Self

from msgspec import Meta, Struct
from msgspec.structs import replace

from expertgate.errors import BankError
from expertgate.results import TaskInfo

FORMAT = 1
GENERALIST = "generalist"
MAX_NAME = 200
MAX_SIZE = 1024

Kind = Literal["classify", "route", "restore", "forecast", "play"]
Sha256 = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]


class Part(Struct, frozen=True):
    """A safetensors file. It is named by its hash, so a user's text never becomes a path."""

    sha256: Sha256
    size: int

    @classmethod
    def of(cls, content: bytes) -> Self:
        return cls(hashlib.sha256(content).hexdigest(), len(content))


class EncoderSpec(Struct, frozen=True):
    """Everything that decides a picture's features."""

    model: Annotated[str, Meta(pattern=r"\A[\w.-]+\Z")]
    weights: Part
    revision: Annotated[str, Meta(pattern=r"\A[0-9a-f]{40}\Z")] | None
    """The hub's commit, or None when the weights came from a local file and are a part of the bank."""
    pooling: Literal["layered", "light"]
    size: Annotated[int, Meta(ge=1, le=MAX_SIZE)]
    mean: tuple[float, float, float]
    std: tuple[float, float, float]
    resize: Literal["squeeze-bicubic"] = "squeeze-bicubic"
    close_up: bool = False
    """Whether pictures are also seen unscaled, and plain statistics of the pixels join the features."""

    def same_features(self, other: "EncoderSpec") -> bool:
        """Where the weights came from, and under which of a model's names, does not matter."""
        return replace(self, model=other.model, revision=other.revision) == other

    def describe(self) -> str:
        name = "light" if self.pooling == "light" else self.model
        return f"{name}@{self.size} (weights {self.weights.sha256[:8]})"


class TaskRecord(Struct, frozen=True):
    name: str
    classes: tuple[str, ...]
    examples: int
    statistics: Part
    gate: Part
    expert: Part | None = None
    expert_type: str | None = None
    accuracy: float | None = None
    source: str | None = None
    transfer: str | None = None
    identities: tuple[Sha256, ...] = ()
    """What the task is known by, whatever its name: the hash of its first statistics, or several after a merge."""
    borrowed: tuple[Sha256, ...] = ()
    """The identities of all the tasks that its expert took from, directly or not."""
    parents: tuple[str, ...] = ()
    """The tasks whose columns its own reads from."""
    gain: float | None = None
    score: float | None = None

    @classmethod
    def of(
        cls, name: str, classes: tuple[str, ...], examples: int, files: Sequence[bytes], expert_type: str | None = None
    ) -> Self:
        """`files` holds the statistics, the gate and, if there is one, the expert."""
        statistics, gate, *expert = map(Part.of, files)
        record = cls(name, classes, examples, statistics, gate, expert[0] if expert else None, expert_type)
        return replace(record, identities=(statistics.sha256,))

    @property
    def parts(self) -> list[Part]:
        return [part for part in (self.statistics, self.gate, self.expert) if part]

    def info(self, kind: str) -> TaskInfo:
        size = sum(part.size for part in self.parts)
        return TaskInfo(
            self.name,
            kind,
            self.classes,
            self.examples,
            size,
            self.source,
            self.transfer,
            self.expert_type,
            self.accuracy,
            self.gain,
            self.score,
            self.parents,
        )


class Setup(Struct, frozen=True):
    """What all the tasks of a bank share."""

    kind: Kind
    gate: str
    encoder: EncoderSpec
    preset: Literal["paper"] | None = None
    generalist: TaskRecord | None = None

    @property
    def parts(self) -> list[Part]:
        weights = [self.encoder.weights] if self.encoder.revision is None else []
        return weights + (self.generalist.parts if self.generalist else [])


class Manifest(Struct, frozen=True):
    """A whole bank at one moment. With no tasks it has no setup either, like a bank that was never made."""

    format: int = FORMAT
    setup: Setup | None = None
    tasks: tuple[TaskRecord, ...] = ()

    def __post_init__(self) -> None:
        if bool(self.tasks) != bool(self.setup) or len({task.name for task in self.tasks}) < len(self.tasks):
            raise ValueError("its tasks and its setup do not agree")
        graph = {task.name: task.parents for task in self.tasks}
        if set(TopologicalSorter(graph).static_order()) != graph.keys():  # A cycle is a ValueError too.
            raise ValueError("a column reads from a task that is not there")

    @property
    def parts(self) -> set[Part]:
        return {part for owner in (self.setup, *self.tasks) if owner for part in owner.parts}

    def find(self, name: str) -> TaskRecord | None:
        if not isinstance(name, str):
            raise BankError(f"{name!r} is not a task's name. Give each name as a string of its own.")
        name = unicodedata.normalize("NFC", name)
        return next((task for task in self.tasks if task.name == name), None)

    def task(self, name: str) -> TaskRecord:
        if record := self.find(name):
            return record
        known = ", ".join(repr(task.name) for task in self.tasks[:20]) + (", ..." if len(self.tasks) > 20 else "")
        raise BankError(f"the bank has no task {name!r}. Its tasks are: {known or 'none'}.")

    def needs(self, names: Iterable[str]) -> list[TaskRecord]:
        """These tasks and all that they read from, each after its parents."""
        found: dict[str, TaskRecord] = {}

        def visit(name: str) -> None:
            if name not in found:
                task = self.task(name)
                for parent in task.parents:
                    visit(parent)
                found[name] = task

        for name in names:
            visit(name)
        return list(found.values())

    def readers(self, name: str) -> list[str]:
        """The tasks whose columns need that of `name`."""
        return [task.name for task in self.tasks if any(need.name == name for need in self.needs(task.parents))]

    def check_unread(self, name: str, but: Iterable[str] = ()) -> None:
        if readers := [reader for reader in self.readers(name) if reader not in but]:
            raise BankError(
                f"the column of {name!r} is read by {', '.join(map(repr, readers))}, so it must stay as it is. "
                "Forget those first, or all together with `forget --cascade`."
            )

    def infos(self) -> list[TaskInfo]:
        return [task.info(self.setup.kind) for task in self.tasks] if self.setup else []

    def with_task(self, setup: Setup, record: TaskRecord) -> "Manifest":
        """The bank with `record` in the place of the task of that name, or else at the end."""
        self.check_unread(record.name)
        return Manifest(setup=setup, tasks=tuple({task.name: task for task in (*self.tasks, record)}.values()))

    def without(self, *names: str) -> "Manifest":
        for name in names:
            self.check_unread(name, but=names)
        tasks = tuple(task for task in self.tasks if task.name not in names)
        return Manifest(setup=self.setup if tasks else None, tasks=tasks)


def task_name(name: str) -> str:
    """The one spelling of a new task's name. Raises `BankError` if it could not be shown or typed again."""
    if not isinstance(name, str) or not name.strip() or len(name) > MAX_NAME:
        raise BankError(f"a task needs a name of 1 to {MAX_NAME} characters. Give it one, such as 'birds'.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise BankError(f"the task name {name!r} holds a control character or an undecodable byte. Choose another.")
    if name == GENERALIST:
        raise BankError(f"{name!r} is the name of the pretrained network, which --generalist adds. Choose another.")
    return unicodedata.normalize("NFC", name)
