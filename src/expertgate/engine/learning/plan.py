"""What one `learn` will do, settled before any picture is encoded, so that a refusal costs no time."""

from collections.abc import Callable
from copy import replace
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from torch import Tensor

from expertgate.engine.generalists import required_generalist
from expertgate.engine.learning.choosing import check_parallel, choose_expert, readable_columns
from expertgate.engine.learning.reading import read_data
from expertgate.engine.learning.request import Parents, Request, Validating
from expertgate.engine.learning.setup import bank_context, choose_kind, choose_setup
from expertgate.engine.learning.validating import validated
from expertgate.engine.loader import Loader
from expertgate.errors import BankError, Option, a
from expertgate.experts import Expert
from expertgate.gates import Gate
from expertgate.inputs import Examples
from expertgate.inputs.labels import Labels
from expertgate.kinds import Kind
from expertgate.runtime import Progress
from expertgate.runtime.state import State
from expertgate.store.manifest import GENERALIST, Manifest, Setup, TaskRecord, task_name
from expertgate.training.checkpoint import Checkpoint
from expertgate.training.lesson import Context, Lesson


@dataclass(frozen=True)
class Plan:
    loader: Loader
    before: Manifest
    setup: Setup
    kind: Kind
    name: str
    earlier: TaskRecord | None
    """The task that is being added to."""
    joining: list[TaskRecord]
    """The generalist, if it becomes a task too."""
    expert: str | None
    sources: int
    parents: Parents
    columns: list[str]
    """How many sources the expert starts from; which parents it wants, and the columns that may become those."""
    data: Any
    context: Context
    encode_with: Callable[[Any, Context], Lesson]
    validating: Validating
    corrections: State | None = None
    """If the examples are corrections: those, as the task is to remember them."""

    def encode(self, groups: Tensor | None = None) -> Lesson:
        """`groups` are those that an earlier stage found."""
        teachers = [task.expert_type for task in self.older.values()] if self.sources else []
        needs = self.context.needs | self.kind.needs([self.expert, *teachers])
        lesson = self.encode_with(self.data, replace(self.context, needs=needs, groups=groups))
        if held := isinstance(self.data, Examples) and self.data.validation:
            lesson = validated(lesson, held, self.encode_with, required=self.validating.validation is not None)
        self.context.progress("fitting", 0, None)
        return lesson

    @property
    def glances(self) -> list[Plan]:
        """The same for each stage before the last. Those get the kind's usual expert, whichever the task has."""
        plans, expert = [], self.kind.presets[None].expert
        for number, setup in enumerate(self.setup.glances):
            earlier = self.earlier and self.earlier.stages[number]
            own = bank_context(self.loader, setup, partial(_glancing, self.context.progress))
            context = replace(self.context, encoder=own.encoder, reference=own.reference, progress=own.progress)
            context = replace(context, prior=self.loader.statistics(earlier) if earlier else None)
            plans.append(replace(self, setup=setup, earlier=earlier, expert=expert, sources=0, context=context))
        return plans

    def previous(self, part: str) -> State | None:
        """The "gate", the "expert" or the "corrections" of the task that is being added to."""
        return self.loader.state(self.earlier, getattr(self.earlier, part)) if self.earlier else None

    @cached_property
    def older(self) -> dict[str, TaskRecord]:
        return {task.name: task for task in (*self.joining, *self.before.tasks) if task.name != self.name}

    @cached_property
    def candidates(self) -> dict[str, TaskRecord]:
        """What the task may be related to: the older tasks, and the generalist even if it is none of them."""
        return {task.name: task for task in (self.setup.generalist, *self.older.values()) if task}

    @cached_property
    def gates(self) -> dict[str, Gate]:
        return {name: self.loader.gate(self.setup, task) for name, task in self.candidates.items()}


def _glancing(progress: Progress, stage: str, done: int, total: int | None) -> None:
    progress("glancing", done, total)


def make_plan(loader: Loader, request: Request, data: object, labels: Labels, progress: Progress) -> Plan:
    name, before, asked = task_name(request.task), loader.store.read(), request.training
    request.check_against(before, loader.store.name)
    before.check_unread(name)
    loader.store.check_writable()
    kind = choose_kind(loader, before, request.choices, data)
    data = read_data(kind.name, kind.reader, before, request, data, labels)
    setup = choose_setup(loader, before.setup, kind, request.choices, progress)
    encoder, usual = loader.encoder(setup), kind.presets.get(setup.preset, kind.presets[None])
    earlier = before.find(name) if request.add else None
    if earlier and not loader.gate(setup, earlier).grows:  # Loading it also shows that its tensors can be added to.
        way_out = t"Use {Option('replace', True)} with all the data."
        raise BankError(t"{Option('add', True)} cannot teach {a(setup.gate)} gate more.", way_out)

    expert = choose_expert(kind, usual, asked, encoder, earlier)
    traits = kind.expert_type(expert) if expert else Expert
    sources = (usual.sources if asked.sources is None else asked.sources) if traits.transfers else 0
    parents = usual.parents if asked.parents is None else asked.parents
    columns = readable_columns(before, expert, name, parents) if traits.lateral else []
    if asked.parallel:
        check_parallel(traits, borrows=bool(sources or (isinstance(parents, int) and parents and columns)))
    if (wanted := request.generalist and not before.find(GENERALIST)) and setup.glances:
        cause = "the generalist needs an encoder of one stage, with an ImageNet head."
        raise BankError(cause, t"Leave out {Option('generalist', True)}, or use {Option('preset', 'paper')}.")
    joining = [kind.generalist_task(required_generalist(setup), encoder)] if wanted else []

    context = replace(bank_context(loader, setup, progress), checkpoint=Checkpoint(loader.store.path, name))
    context = replace(context, seed=int(asked.seed), steps=asked.steps and int(asked.steps))
    if earlier:
        context = replace(context, known=earlier.classes, prior=loader.statistics(earlier))
    task = name, earlier, joining, expert, sources, parents, columns
    return Plan(loader, before, setup, kind, *task, data, context, kind.reader.encode, request.validating)
