"""Two tasks into one, from their statistics alone."""

from copy import replace
from functools import reduce
from operator import add

import torch
from torch import Tensor

from expertgate.engine.corrections import renumbered, with_corrections
from expertgate.engine.snapshot import Snapshot
from expertgate.errors import BankError, Option
from expertgate.gates import gate_type
from expertgate.kinds import load_kind
from expertgate.results.tasks import TaskInfo
from expertgate.runtime.state import pack
from expertgate.store.damage import StaleError
from expertgate.store.history import recorded
from expertgate.store.manifest import Manifest, Packed, Setup, TaskRecord, joined, task_name


def can_merge(setup: Setup, first: TaskRecord, second: TaskRecord) -> bool:
    kept = first.expert_type
    experts = kept == second.expert_type and (kept is None or load_kind(setup.kind).expert_type(kept).grows)
    return experts and gate_type(setup.gate).grows


def merge(bank: Snapshot, first: str, second: str, name: str) -> TaskInfo:
    loader, name = bank.loader, task_name(name)
    tasks = [bank.manifest.task(first), bank.manifest.task(second)]
    if tasks[0] == tasks[1]:
        raise BankError(f"{first!r} cannot be merged with itself.", "Name two different tasks.")
    if not can_merge(bank.setup, *tasks):
        trained = " and ".join(dict.fromkeys(str(task.expert_type) for task in tasks)) + " experts"
        theirs = trained if gate_type(bank.setup.gate).grows else "detectors"
        cause = f"{first!r} and {second!r} cannot be merged without their data, for they have {theirs}."
        raise BankError(cause, t"Keep both and predict with {Option('threshold')}, or learn them again as one.")
    classes = tuple(dict.fromkeys(tasks[0].classes + tasks[1].classes))
    positions = {label: number for number, label in enumerate(classes)}
    numbers = [torch.tensor([positions[label] for label in task.classes] or [0]) for task in tasks]
    record, files = joined([_merged(stage, [first, second], numbers, name, classes) for stage in bank.stages])
    borrowed = tuple(sorted({*tasks[0].borrowed, *tasks[1].borrowed}))
    record = replace(record, identities=tasks[0].identities + tasks[1].identities, borrowed=borrowed)
    record = replace(record, groups=tasks[0].groups and tasks[1].groups and tasks[0].groups + tasks[1].groups)
    record, corrections = with_corrections(
        record, [renumbered(loader, *one) for one in zip(tasks, numbers, strict=True)]
    )
    names = [task.name for task in tasks]

    def change(latest: Manifest) -> Manifest:
        if not set(tasks) <= set(latest.tasks):
            raise StaleError(f"another writer changed {loader.store.name} during the merge.", "Try again.")
        rest = latest.without(*names)
        rest.check_free(name, loader.store.name, "Give the merged task another name.")
        return recorded(
            latest, rest.with_task(bank.setup, record), names, name, "merge", " and ".join(map(repr, names))
        )

    loader.store.commit(change, files + corrections)
    return record.info(bank.setup.kind)


def _merged(stage: Snapshot, names: list[str], numbers: list[Tensor], name: str, classes: tuple[str, ...]) -> Packed:
    loader, tasks = stage.loader, [*map(stage.manifest.task, names)]
    gates = [loader.gate(stage.setup, task) for task in tasks]
    parts = [loader.statistics(task).renumber(own, len(classes) or 1) for task, own in zip(tasks, numbers, strict=True)]
    statistics = reduce(add, parts).cut()
    files = [pack(statistics.state()), pack(gate_type(stage.setup.gate).merge(gates, numbers, statistics))]
    if kept_type := tasks[0].expert_type:
        states = [loader.state(task, task.expert) for task in tasks]
        files.append(pack(stage.kind.expert_type(kept_type).merge(states, numbers)))
    return TaskRecord.of(name, classes, sum(task.examples for task in tasks), files, expert_type=kept_type), files
