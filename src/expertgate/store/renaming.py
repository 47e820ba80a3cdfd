"""Another name for a task or a class. No part changes, and so no answer does."""

import unicodedata
from collections.abc import Callable
from copy import replace

from expertgate.errors import ConflictError, NoTaskError, Option, OptionError
from expertgate.results.tasks import TaskInfo
from expertgate.store.folder import Store
from expertgate.store.forgetting import discard_unfinished
from expertgate.store.history import recorded, renamed
from expertgate.store.manifest import GENERALIST, Manifest, TaskRecord, listed, task_name


def rename_task(store: Store, name: str, to: str) -> TaskInfo:
    def record(bank: Manifest, task: TaskRecord) -> tuple[TaskRecord, str]:
        bank.check_free(task_name(to), store.name, "Choose another name, or `merge` the two.")
        return replace(task, name=task_name(to)), f"{task.name!r} to {task_name(to)!r}"

    info = _rename(store, name, record)
    discard_unfinished(store.path, unicodedata.normalize("NFC", name))
    return info


def rename_class(store: Store, name: str, label: str, to: str) -> TaskInfo:
    def record(bank: Manifest, task: TaskRecord) -> tuple[TaskRecord, str]:
        old, new = task.classes[class_number(task, label)], class_spelling(to)
        if new in task.classes:
            cause = f"{task.name!r} already has a class {new!r}."
            raise ConflictError(cause, t"To make one class of the two, give {Option('join', True)}.")
        classes, untried = (tuple(new if one == old else one for one in own) for own in (task.classes, task.untried))
        return replace(task, classes=classes, untried=untried), f"class {old!r} to {new!r}"

    return _rename(store, name, record)


def class_spelling(label: object) -> str:
    if not (name := unicodedata.normalize("NFC", str(label)).strip()) or not name.isprintable():
        raise OptionError(f"{label!r} cannot be a class's name.", "Give one that can be typed, such as 'robin'.")
    return name


def class_number(task: TaskRecord, label: object) -> int:
    for name in str(label), unicodedata.normalize("NFC", str(label)).strip():
        if name in task.classes:
            return task.classes.index(name)
    raise NoTaskError(f"{task.name!r} has no class {label!r}.", f"Its classes are: {listed(task.classes) or 'none'}.")


def own_task(bank: Manifest, name: str) -> TaskRecord:
    if (task := bank.task(name)).name == GENERALIST:
        raise ConflictError("the generalist is the pretrained network, and cannot be changed.", "It can be forgotten.")
    return task


def _rename(store: Store, name: str, make: Callable[[Manifest, TaskRecord], tuple[TaskRecord, str]]) -> TaskInfo:
    names: list[str] = []

    def change(latest: Manifest) -> Manifest:
        record, detail = make(latest, task := own_task(latest, name))
        names.append(record.name)
        return recorded(latest, renamed(latest, record, task.name), [task.name], record.name, "rename", detail)

    store.read_existing()
    return next(task for task in store.commit(change).infos() if task.name == names[-1])
