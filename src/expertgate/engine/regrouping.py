"""A task with one class fewer, from its statistics alone: two classes are joined, or one is dropped."""

from copy import replace

import torch
from torch import Tensor

from expertgate.engine.corrections import renumbered, with_corrections
from expertgate.engine.learning.storing import with_accuracy
from expertgate.engine.snapshot import Snapshot
from expertgate.errors import ConflictError, a
from expertgate.results.tasks import TaskInfo
from expertgate.runtime.state import pack
from expertgate.store.damage import StaleError
from expertgate.store.folder import Store
from expertgate.store.history import recorded, renamed
from expertgate.store.manifest import Manifest, Packed, Part, TaskRecord, joined
from expertgate.store.renaming import class_number, own_task
from expertgate.training.encoding import LEAST_EXAMPLES


def regroup(bank: Snapshot, name: str, label: str, into: str | None = None) -> TaskInfo:
    """The class `label` joins the class `into` or, with none, is dropped."""
    loader, task = bank.loader, own_task(bank.manifest, name)
    gone, old = class_number(task, label), torch.arange(len(task.classes))
    numbers = old - (old > gone).long()
    if into is not None and class_number(task, into) == gone:
        raise ConflictError(f"the class is called {into!r} already.", "Give it another name.")
    numbers[gone] = -1 if into is None else numbers[class_number(task, into)]
    if not loader.gate(bank.setup, task).grows:
        raise ConflictError(f"{a(bank.setup.gate)} gate cannot lose a class.", "Learn the task again without it.")
    classes = task.classes[:gone] + task.classes[gone + 1 :]
    record, files = joined([_regrouped(stage, task.name, numbers, classes) for stage in bank.stages])
    record, corrections = with_corrections(record, [renumbered(loader, task, numbers)])
    step = ("forget", f"class {label!r}") if into is None else ("rename", f"class {label!r} into {into!r}")
    commit_step(loader.store, task, record, files + corrections, *step)
    return record.info(bank.setup.kind)


def _regrouped(stage: Snapshot, name: str, numbers: Tensor, classes: tuple[str, ...]) -> Packed:
    loader, task = stage.loader, stage.manifest.task(name)
    gate, before = loader.gate(stage.setup, task), loader.statistics(task)
    fit = stage.kind.expert_type(str(task.expert_type)).regroup(loader.state(task, task.expert), numbers)
    counts, validated = before.counts[numbers >= 0], numbers[loader.state(task, task.gate)["held_back.labels"]] >= 0
    if counts[counts > 1].sum() < LEAST_EXAMPLES or not validated.any():
        raise ConflictError(f"{task.name!r} would have too few pictures left.", "Forget the whole task.")
    statistics = before.regroup(numbers)
    files = [*map(pack, (statistics.state(), gate.merge([gate], [numbers], statistics), fit.state))]

    share, parts = float(statistics.counts.sum() / before.counts.sum()), [*map(Part.of, files)]
    record = replace(task, classes=classes, statistics=parts[0], gate=parts[1], expert=parts[2])
    record = replace(record, examples=round(share * task.examples), groups=task.groups and round(share * task.groups))
    return with_accuracy(record, fit.tally, statistics.counts) if fit.tally else record, files


def commit_step(store: Store, task: TaskRecord, record: TaskRecord, files: list[bytes], what: str, detail: str) -> None:
    """Put `record` in the place of `task`, unless another writer has changed that."""

    def change(latest: Manifest) -> Manifest:
        if latest.find(task.name) != task:
            raise StaleError(f"another writer changed {task.name!r} in the meantime.", "Try again.")
        if record.expert != task.expert:
            latest.check_unread(task.name)
        return recorded(latest, renamed(latest, record, task.name), [task.name], task.name, what, detail)

    store.commit(change, files)
