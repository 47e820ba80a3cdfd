"""What a new expert takes from earlier ones: weights to start from, or columns to read from."""

from collections.abc import Mapping
from copy import replace

from expertgate.errors import BankError
from expertgate.experts import expert_type
from expertgate.loaded import Loader
from expertgate.relatedness import LWF_ABOVE, source_weights
from expertgate.request import Parents
from expertgate.sources import Source
from expertgate.store import Manifest, TaskRecord


def choose_sources(
    loader: Loader,
    bank: Manifest,
    expert: str,
    candidates: Mapping[str, TaskRecord],
    related: Mapping[str, float],
    count: int,
) -> list[Source]:
    """Any classifier can teach another. Other experts can only take over weights of their own type."""
    teachable, sources = expert_type(expert).kind == "classify", []
    usable = {name: value for name, value in related.items() if teachable or candidates[name].expert_type == expert}
    for name, weight in source_weights(usable, count).items():
        task, transfer = candidates[name], "lwf" if teachable and related[name] > LWF_ABOVE else "fine-tune"
        predict = loader.expert(bank, task).predict if task.expert else None
        sources.append(Source(name, transfer, weight, loader.state(task, task.expert), predict))
    return sources


def columns_to_read(bank: Manifest, expert: str, new: str, wanted: Parents) -> list[TaskRecord]:
    """The columns that may become parents: those named, or else all of this type of expert."""
    columns = [task for task in bank.tasks if task.expert_type == expert and task.name != new]
    if isinstance(wanted, str | int):
        return columns
    named = list(dict.fromkeys(map(bank.task, wanted)))
    if wrong := [task.name for task in named if task not in columns]:
        raise BankError(f"{wrong[0]!r} is not an earlier column of the type {expert}. Choose another parent.")
    return named


def choose_parents(columns: list[TaskRecord], related: Mapping[str, float], wanted: Parents) -> tuple[str, ...]:
    names = [task.name for task in columns]
    return tuple([name for name in related if name in names][:wanted] if isinstance(wanted, int) else names)


def with_sources(record: TaskRecord, sources: list[Source], candidates: Mapping[str, TaskRecord]) -> TaskRecord:
    if not sources:
        return record
    lenders = [candidates[source.name] for source in sources]
    borrowed = sorted({identity for task in lenders for identity in task.identities + task.borrowed})
    return replace(record, source=sources[0].name, transfer=sources[0].transfer, borrowed=tuple(borrowed))
