"""A task out of a bank, with every trace of it."""

import unicodedata
from collections.abc import Sequence
from copy import replace

from expertgate.results import Forgotten
from expertgate.store.folder import Store
from expertgate.store.manifest import Manifest, TaskRecord
from expertgate.store.unfinished import discard_unfinished


def doomed(store: Store, name: str, cascade: bool) -> list[str]:
    """The task, and those that would go with it. Raises `BankError` if it cannot be forgotten."""
    if store.read().find(name) is None:
        # An interrupted `learn` or `forget` leaves traces of a task that the bank does not list.
        discard_unfinished(store.path, unicodedata.normalize("NFC", name))
        store.tidy()
    manifest = store.read_existing()
    name = manifest.task(name).name
    if not cascade:
        manifest.check_unread(name)
    return [name, *manifest.readers(name)]


def forget(store: Store, names: Sequence[str]) -> Forgotten:
    """Delete the `doomed` tasks. If another has come to read from them since, nothing is deleted."""
    descendants: list[str] = []

    def change(latest: Manifest) -> Manifest:
        gone = [latest.task(name) for name in names]
        left = latest.without(*names)
        identities = {identity for task in gone for identity in task.identities}
        descendants[:] = [task.name for task in left.tasks if identities.intersection(task.borrowed)]
        return _unmentioned(left, set(names), identities)

    store.commit(change)
    for name in names:
        discard_unfinished(store.path, name)
    return Forgotten(names[0], tuple(descendants), tuple(names[1:]))


def _unmentioned(bank: Manifest, names: set[str], identities: set[str]) -> Manifest:
    """Whatever borrowed from the forgotten tasks, under any of their names, now speaks only of those that stay."""
    staying = filter(None, (bank.setup.generalist if bank.setup else None, *bank.tasks))
    known = {text for task in staying for text in (task.name, *task.identities)}

    def without_mention(task: TaskRecord) -> TaskRecord:
        if task.source not in names and identities.isdisjoint(task.borrowed):
            return task
        task = replace(task, borrowed=tuple(identity for identity in task.borrowed if identity in known))
        return task if task.source in known else replace(task, source=None, transfer=None)

    return Manifest(setup=bank.setup, tasks=tuple(map(without_mention, bank.tasks)))
