"""A task out of a bank, with every trace of it: also its unfinished training, in the user's cache."""

import hashlib
import logging
import os
import unicodedata
from collections.abc import Sequence
from copy import replace
from pathlib import Path

import platformdirs

from expertgate.results.tasks import Forgotten
from expertgate.store.files import remove
from expertgate.store.folder import Store
from expertgate.store.history import rewritten
from expertgate.store.manifest import Manifest, TaskRecord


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

    history = rewritten(bank.history, lambda task: without_mention(task) if names.isdisjoint(task.parents) else None)
    return Manifest(setup=bank.setup, tasks=tuple(map(without_mention, bank.tasks)), history=history)


logger = logging.getLogger(__name__)


def unfinished_stem(bank: Path, task: str) -> Path:
    """How the paths of all of the task's files begin."""
    cache = platformdirs.user_cache_path("expertgate")
    return cache / "unfinished" / hashlib.sha256(repr((os.path.realpath(bank), task)).encode()).hexdigest()[:32]


def discard_unfinished(bank: Path, task: str) -> None:
    try:
        stem = unfinished_stem(bank, task)
        for file in stem.parent.glob(f"{stem.name}*"):
            remove(file)
    except RuntimeError:
        return  # This user has no home, and so no cache.
    except OSError as error:
        logger.warning("cannot delete %s: %s. Delete it yourself.", error.filename, error.strerror)
