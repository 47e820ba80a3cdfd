"""A task's last changes. Parts never change, so an earlier record is all that it takes to go back."""

from collections.abc import Callable, Iterable, Sequence
from copy import replace
from datetime import UTC, datetime

from expertgate.errors import BankError, ConflictError, short_cause
from expertgate.results.changes import Change
from expertgate.store.folder import Store
from expertgate.store.manifest import Manifest, Part, Past, Step, TaskRecord

STEPS = 10

type Rewrite = Callable[[TaskRecord], TaskRecord | None]


def recorded(before: Manifest, after: Manifest, was: Sequence[str], name: str, change: str, detail: str) -> Manifest:
    """`after`, with the step that made its task `name` out of those that `was` names in `before`."""
    pasts = []
    for task in map(before.task, was):
        earlier = _trimmed(before.last_step(task.name), STEPS - 1)
        pasts.append(Past(task, before.tasks.index(task), _columns(before.tasks, task), earlier))
    step = Step(name, change, detail, datetime.now(UTC).isoformat(timespec="seconds"), tuple(pasts))
    return _bank(after, after.tasks, [*(one for one in after.history if one.task not in (name, *was)), step])


def changes(bank: Manifest, name: str | None = None) -> list[Change]:
    """Task by task, the latest first."""
    lasts = [bank.last_step(bank.task(name).name)] if name is not None else bank.history
    return [Change(last.task, one.change, one.detail, one.time) for last in lasts if last for one in last.descent()]


def clear(store: Store, name: str | None = None) -> None:
    def change(latest: Manifest) -> Manifest:
        kept = [step for step in latest.history if name is not None and step.task != latest.task(name).name]
        return _bank(latest, latest.tasks, kept)

    changes(store.read_existing(), name)  # It refuses a name that the bank lacks.
    store.commit(change)


def undo(store: Store, name: str) -> Change:
    undone: list[Change] = []

    def change(latest: Manifest) -> Manifest:
        task = latest.task(name)
        if (step := latest.last_step(task.name)) is None:
            raise ConflictError(f"{task.name!r} has no change to take back.", "To remove the task, `forget` it.")
        undone[:] = changes(latest, name)[:1]
        try:
            return _taken_back(store, latest, task, step)
        except ValueError as error:  # Its records do not make a bank.
            cause = f"the history of {task.name!r} is damaged ({short_cause(error)})."
            raise BankError(cause, "Restore bank.json from a backup, or clear the task's history.") from error

    store.read_existing()
    store.commit(change)
    return undone[0]


def renamed(bank: Manifest, record: TaskRecord, old: str) -> Manifest:
    """With `record` in the place of the task `old`, which loses its history. The others call it by its new name."""

    def follow(task: TaskRecord) -> TaskRecord:
        parents = tuple(record.name if parent == old else parent for parent in task.parents)
        return replace(task, parents=parents, source=record.name if task.source == old else task.source)

    tasks = [record if task.name == old else follow(task) for task in bank.tasks]
    return _bank(bank, tasks, rewritten((step for step in bank.history if step.task != old), follow))


def rewritten(steps: Iterable[Step | None], rewrite: Rewrite) -> tuple[Step, ...]:
    """With every past record rewritten. A history ends before a record that becomes None."""
    found = []
    for step in filter(None, steps):
        pasts = [
            replace(past, task=task, step=next(iter(rewritten([past.step], rewrite)), None))
            for past in step.before
            if (task := rewrite(past.task))
        ]
        found += [replace(step, before=tuple(pasts))] * (len(pasts) == len(step.before))
    return tuple(found)


def _taken_back(store: Store, bank: Manifest, task: TaskRecord, step: Step) -> Manifest:
    others = {one.name for one in bank.tasks} - {task.name}
    for past in step.before:
        if past.task.name in others:
            raise ConflictError(f"another task is now called {past.task.name!r}.", "Rename that one first.")
        if _columns(bank.tasks, past.task) != past.reads:
            raise ConflictError(f"{past.task.name!r} read from a column that has since changed.", "Undo that first.")
        for part in set(past.task.parts) - set(task.parts):
            try:
                store.read_part(part)
            except OSError as error:
                cause = f"the earlier {past.task.name!r} cannot use {store.file(part)}: {error.strerror}."
                raise BankError(cause, "Restore it from a backup.") from error
    earlier = [past.step for past in step.before if past.step]
    if len(step.before) == 1:
        if (record := step.before[0].task).expert != task.expert:
            bank.check_unread(task.name)
        bank = renamed(bank, record, task.name)
        return _bank(bank, bank.tasks, [*bank.history, *earlier])
    rest = bank.without(task.name)
    tasks = list(rest.tasks)
    for past in sorted(step.before, key=lambda past: past.position):
        tasks.insert(past.position, past.task)
    return _bank(bank, tasks, [*rest.history, *earlier])


def _columns(tasks: Sequence[TaskRecord], reader: TaskRecord) -> tuple[Part | None, ...]:
    return tuple(next((task.expert for task in tasks if task.name == name), None) for name in reader.parents)


def _trimmed(step: Step | None, steps: int) -> Step | None:
    if step is None or not steps:
        return None
    return replace(step, before=tuple(replace(past, step=_trimmed(past.step, steps - 1)) for past in step.before))


def _bank(like: Manifest, tasks: Iterable[TaskRecord], history: Iterable[Step]) -> Manifest:
    return Manifest(setup=like.setup, tasks=tuple(tasks), history=tuple(sorted(history, key=lambda step: step.task)))
