"""What bank.json holds. docs/format.md describes it for readers in other languages."""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import replace
from dataclasses import fields
from datetime import datetime
from functools import cached_property
from graphlib import TopologicalSorter
from string.templatelib import Template
from typing import Annotated, Any, Literal, Self

from msgspec import Meta, Struct
from msgspec.structs import asdict

from expertgate.errors import BankError, ConflictError, NoTaskError, Option, OptionError, name_some
from expertgate.results.tasks import TaskInfo

FORMAT = 2
GENERALIST = "generalist"
MAX_NAME = 200
MAX_SIZE = 1024
MAX_STAGES = 3

Sha256 = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
Name = Annotated[str, Meta(max_length=MAX_NAME)]
Word = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_]+([.-][A-Za-z0-9_]+)*\Z", max_length=96)]
Count = Annotated[int, Meta(ge=0, le=10**15)]
Share = Annotated[float, Meta(ge=0, le=1)]
Mean = Annotated[float, Meta(ge=-1000, le=1000)]
Spread = Annotated[float, Meta(ge=0.001, le=1000)]


class Part(Struct, frozen=True):
    """A safetensors file. It is named by its hash, so a user's text never becomes a path."""

    sha256: Sha256
    size: Count

    @classmethod
    def of(cls, content: bytes) -> Self:
        return cls(hashlib.sha256(content).hexdigest(), len(content))


class EncoderSpec(Struct, frozen=True):
    """Everything that decides a picture's features."""

    model: Word
    weights: Part
    revision: Annotated[str, Meta(pattern=r"\A[0-9a-f]{40}\Z")] | None
    """The hub's commit, or None when the weights came from a local file and are a part of the bank."""
    pooling: Literal["layered", "light"]
    size: Annotated[int, Meta(ge=1, le=MAX_SIZE)]
    mean: tuple[Mean, Mean, Mean]
    std: tuple[Spread, Spread, Spread]
    resize: Literal["squeeze-bicubic"] = "squeeze-bicubic"
    close_up: bool = False
    """Whether pictures are also seen unscaled, and plain statistics of the pixels join the features."""

    def same_features(self, other: EncoderSpec) -> bool:
        """Where the weights came from, and under which of a model's names, does not matter."""
        return replace(self, model=other.model, revision=other.revision) == other

    def describe(self) -> str:
        name = "light" if self.pooling == "light" else self.model
        return f"{name}@{self.size} (weights {self.weights.sha256[:8]})"


class Glance(Struct, frozen=True):
    """A task's own parts for a stage before the last. The fields are those of a `TaskRecord`."""

    statistics: Part
    gate: Part
    expert: Part | None
    expert_type: Name | None
    accuracy: Share | None


class TaskRecord(Struct, frozen=True):
    name: Name
    classes: tuple[str, ...]
    examples: Count
    statistics: Part
    gate: Part
    expert: Part | None = None
    expert_type: Name | None = None
    accuracy: float | None = None
    source: Name | None = None
    transfer: Word | None = None
    identities: tuple[Sha256, ...] = ()
    """What the task is known by, whatever its name: the hash of its first statistics, or several after a merge."""
    borrowed: tuple[Sha256, ...] = ()
    """The identities of all the tasks that its expert took from, directly or not."""
    parents: tuple[Name, ...] = ()
    """The tasks whose columns its own reads from."""
    gain: float | None = None
    score: float | None = None
    accuracy_interval: tuple[Share, Share] | None = None
    picture_accuracy: Share | None = None
    picture_accuracy_interval: tuple[Share, Share] | None = None
    groups: Count | None = None
    untried: tuple[str, ...] = ()
    corrections: Part | None = None
    """They are known by the features of the first stage, which every picture passes."""
    glances: tuple[Glance, ...] = ()

    @classmethod
    def of(
        cls, name: str, classes: tuple[str, ...], examples: int, files: Sequence[bytes], expert_type: str | None = None
    ) -> Self:
        """`files` holds the statistics, the gate and, if there is one, the expert."""
        statistics, gate, *expert = map(Part.of, files)
        own = expert[0] if expert else None
        return cls(name, classes, examples, statistics, gate, own, expert_type, identities=(statistics.sha256,))

    @property
    def parts(self) -> list[Part]:
        own = self.statistics, self.gate, self.expert, self.corrections
        glanced = (part for one in self.glances for part in (one.statistics, one.gate, one.expert))
        return [part for part in (*own, *glanced) if part]

    @property
    def stages(self) -> list[TaskRecord]:
        """The task as each stage of the encoder sees it."""
        return [*(replace(self, **asdict(glance), glances=()) for glance in self.glances), self]

    def after(self, earlier: Iterable[TaskRecord]) -> TaskRecord:
        """With these as its stages before the last."""
        glances = (Glance(*(getattr(stage, name) for name in Glance.__struct_fields__)) for stage in earlier)
        return replace(self, glances=tuple(glances))

    @property
    def rows(self) -> int:
        """How many classes its statistics have. The generalist's take all of ImageNet as one."""
        return 1 if self.name == GENERALIST else len(self.classes) or 1

    def info(self, kind: str) -> TaskInfo:
        about: dict[str, Any] = {one.name: getattr(self, one.name, None) for one in fields(TaskInfo)}
        about |= {"kind": kind, "bytes": sum(part.size for part in self.parts), "expert": self.expert_type}
        return TaskInfo(**about)


type Packed = tuple[TaskRecord, list[bytes]]
"""A task, and the files of its new parts."""


def joined(stages: Sequence[Packed]) -> Packed:
    """One task, from what it is in each stage."""
    *earlier, last = (record for record, _ in stages)
    return last.after(earlier), [file for _, files in stages for file in files]


class Setup(Struct, frozen=True):
    """What all the tasks of a bank share."""

    kind: Word
    gate: Word
    encoder: EncoderSpec
    preset: Literal["paper"] | None = None
    generalist: TaskRecord | None = None
    glances: Annotated[tuple[Setup, ...], Meta(max_length=MAX_STAGES - 1)] = ()
    """The stages before the last. Each is a whole bank of the same tasks, on a cheaper encoder."""
    price: Share | None = None
    """For one of those: the least gain in the chance of a right answer for which a picture goes on to the next."""

    @property
    def stages(self) -> list[Setup]:
        return [*self.glances, self]

    def describe_encoder(self) -> str:
        return " + ".join(stage.encoder.describe() for stage in self.stages)

    def encodes_as(self, specs: Sequence[EncoderSpec]) -> bool:
        own = [stage.encoder for stage in self.stages]
        return len(own) == len(specs) and all(map(EncoderSpec.same_features, own, specs, strict=True))

    @property
    def parts(self) -> list[Part]:
        weights = [self.encoder.weights] if self.encoder.revision is None else []
        glanced = [part for stage in self.glances for part in stage.parts]
        return weights + (self.generalist.parts if self.generalist else []) + glanced


class Past(Struct, frozen=True):
    """A task as it was before a step."""

    task: TaskRecord
    position: Count
    reads: tuple[Part | None, ...]
    """Its parents' columns at the time."""
    step: Step | None
    """The one that had led to it."""


class Step(Struct, frozen=True):
    """A change that can be taken back. It made `task` out of one task or, in a merge, out of two."""

    task: Name
    change: Word
    detail: str
    time: str
    before: tuple[Past, ...]

    def __post_init__(self) -> None:
        datetime.fromisoformat(self.time)  # Any other text is a ValueError.

    def descent(self) -> Iterator[Step]:
        """This step and all that led to it."""
        yield self
        for past in self.before:
            yield from past.step.descent() if past.step else ()

    def parts(self) -> list[Part]:
        """Those that undoing it, and all that led to it, needs."""
        return [part for step in self.descent() for past in step.before for part in past.task.parts]


class Manifest(Struct, frozen=True, dict=True):
    """A whole bank at one moment. With no tasks it has no setup either, like a bank that was never made."""

    format: Annotated[int, Meta(ge=1)] = FORMAT
    setup: Setup | None = None
    tasks: tuple[TaskRecord, ...] = ()
    history: tuple[Step, ...] = ()
    """The last step of each task that has one."""

    def __post_init__(self) -> None:
        if bool(self.tasks) != bool(self.setup) or len(self._by_name) < len(self.tasks):
            raise ValueError("its tasks and its setup do not agree")
        if not all(step.task in self._by_name and step.before for step in self.history):
            raise ValueError("its tasks and its history do not agree")
        glances = self.setup.glances if self.setup else ()
        if any(len(task.glances) != len(glances) for task in self.tasks) or any(one.glances for one in glances):
            raise ValueError("its tasks and its encoder's stages do not agree")
        graph = {task.name: task.parents for task in self.tasks}
        if set(TopologicalSorter(graph).static_order()) != graph.keys():  # A cycle is a ValueError too.
            raise ValueError("a column reads from a task that is not there")

    @cached_property
    def _by_name(self) -> dict[str, TaskRecord]:
        return {task.name: task for task in self.tasks}

    @cached_property
    def stages(self) -> list[Manifest]:
        """The bank as each stage of the encoder sees it."""
        setups = self.setup.glances if self.setup else ()
        by_stage = zip(*(task.stages for task in self.tasks), strict=True)
        return [*(Manifest(setup=setup, tasks=tasks) for setup, tasks in zip(setups, by_stage, strict=False)), self]

    @cached_property
    def children(self) -> dict[str, list[str]]:
        """For each task whose column is read, the tasks that read it directly."""
        children = defaultdict(list)
        for task in self.tasks:
            for parent in task.parents:
                children[parent].append(task.name)
        return dict(children)

    @cached_property
    def owners(self) -> dict[Part, list[TaskRecord]]:
        """The tasks that name each part. Two that were taught the same pictures share theirs."""
        owners = defaultdict(list)
        for task in self.tasks:
            for part in task.parts:
                owners[part].append(task)
        return dict(owners)

    @cached_property
    def parts(self) -> frozenset[Part]:
        """Those that answering needs."""
        return frozenset(part for owner in (self.setup, *self.tasks) if owner for part in owner.parts)

    @cached_property
    def kept(self) -> frozenset[Part]:
        """Those, and the ones that `undo` needs."""
        return self.parts.union(*(last.parts() for last in self.history))

    def last_step(self, name: str) -> Step | None:
        return next((step for step in self.history if step.task == name), None)

    def names_using(self, part: Part) -> tuple[str, ...]:
        return tuple(dict.fromkeys(task.name for task in self.owners.get(part, ())))

    def find(self, name: str) -> TaskRecord | None:
        if not isinstance(name, str):
            raise BankError(f"{name!r} is not a task's name.", "Give each name as a string of its own.")
        return self._by_name.get(unicodedata.normalize("NFC", name))

    def task(self, name: str) -> TaskRecord:
        if record := self.find(name):
            return record
        raise NoTaskError(f"the bank has no task {name!r}.", f"Its tasks are: {listed([*self._by_name]) or 'none'}.")

    def needs(self, names: Iterable[str]) -> list[TaskRecord]:
        """These tasks and all that they read from, each after its parents."""
        found: dict[str, TaskRecord] = {}
        # A chain of columns can be longer than Python's own stack.
        stack = [(self.task(name), False) for name in names][::-1]
        while stack:
            task, ready = stack.pop()
            if ready:
                found[task.name] = task
            elif task.name not in found:
                stack += [(task, True), *((self._by_name[name], False) for name in reversed(task.parents))]
        return list(found.values())

    def readers(self, *names: str) -> list[str]:
        """The other tasks whose columns need one of these."""
        found, waiting = set(names), list(names)
        while waiting:
            new = set(self.children.get(waiting.pop(), ())) - found
            found |= new
            waiting += new
        found -= set(names)
        return [name for name in self._by_name if name in found] if found else []

    def check_unread(self, *names: str) -> None:
        """Refuse to let these tasks change if another reads from one of them."""
        if readers := self.readers(*names):
            read = listed([name for name in names if name in self.children])
            cause = f"the column of {read} is read by {listed(readers)}, so it must stay as it is."
            raise ConflictError(cause, t"Forget those first, or all together with {Option('cascade', True)}.")

    def check_free(self, name: str, bank: str, remedy: str | Template) -> None:
        if task := self.find(name):
            raise ConflictError(f"task {task.name!r} is already in {bank}.", remedy)

    def infos(self) -> list[TaskInfo]:
        return [task.info(self.setup.kind) for task in self.tasks] if self.setup else []

    def with_task(self, setup: Setup, *records: TaskRecord) -> Manifest:
        """The bank with each record in the place of the task of that name, or else at the end."""
        self.check_unread(*(record.name for record in records))
        tasks = {task.name: task for task in (*self.tasks, *records)}
        return Manifest(setup=setup, tasks=tuple(tasks.values()), history=self.history)

    def without(self, *names: str) -> Manifest:
        self.check_unread(*names)
        gone = set(names)
        tasks = tuple(task for task in self.tasks if task.name not in gone)
        history = tuple(step for step in self.history if step.task not in gone)
        return Manifest(setup=self.setup if tasks else None, tasks=tasks, history=history)


def listed(names: Sequence[str]) -> str:
    return name_some(map(repr, names))


def task_name(name: str) -> str:
    """The one spelling of a new task's name. Raises `BankError` if it could not be shown or typed again."""
    if not isinstance(name, str) or not name.strip() or len(name := unicodedata.normalize("NFC", name)) > MAX_NAME:
        raise OptionError(f"a task needs a name of 1 to {MAX_NAME} characters.", "Give it one, such as 'birds'.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        cause = f"the task name {name!r} holds a control character or an undecodable byte."
        raise OptionError(cause, "Choose another.")
    if name == GENERALIST:
        named = t"{name!r} is the name of the pretrained network, which {Option('generalist', True)} adds."
        raise OptionError(named, "Choose another.")
    return name
