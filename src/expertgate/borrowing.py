"""What a new expert takes from earlier ones: weights to start from, or columns to read from."""

from collections.abc import Mapping

from msgspec.structs import replace

from expertgate.errors import BankError
from expertgate.loaded import Loader
from expertgate.relatedness import source_weights
from expertgate.request import Parents
from expertgate.sources import Source
from expertgate.store import Manifest, TaskRecord


def choose_sources(
    loader: Loader, bank: Manifest, candidates: Mapping[str, TaskRecord], related: Mapping[str, float], count: int
) -> list[Source]:
    sources = []
    for name, weight in source_weights(related, count).items():
        task = candidates[name]
        if task.expert:
            predict = loader.expert(bank, task).predict
            sources.append(Source(name, related[name], weight, loader.state(task, task.expert), predict))
        else:
            sources.append(Source(name, related[name], weight, {}, None))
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
