"""The commands that list, check, copy and delete tasks. Most need no torch, so they start at once."""

from typing import Annotated

import typer

from expertgate.cli.options import BankPath, ClassName, Json, Task, Yes, open_bank
from expertgate.cli.terminal import confirm, count, say, show, show_json, show_table
from expertgate.errors import name_some, on_command_line
from expertgate.results.intervals import with_interval
from expertgate.results.tasks import TaskInfo
from expertgate.store import checking, forgetting
from expertgate.store.copying import copy_tasks
from expertgate.store.folder import Store
from expertgate.store.renaming import class_number

_NAMES = {"task", "kind", "expert", "source"}


def tasks(bank: BankPath, as_json: Json = False) -> None:
    """List a bank's tasks."""
    infos = Store(bank).read_existing().infos()
    if as_json:
        show_json(infos)
        return
    rows = [*map(_row, infos)]
    header = [heading for heading in rows[0] if any(row[heading] for row in rows)] if rows else ["task"]
    show_table(header, ([row[heading] or "-" for heading in header] for row in rows), len(_NAMES & set(header)))
    for task in infos:
        if task.untried:
            say(f"These classes of {task.name!r} could not be tried, and count as wrong: {name_some(task.untried)}.")


def _row(task: TaskInfo) -> dict[str, object]:
    return {
        "task": task.name,
        "kind": task.kind,
        "expert": task.expert,
        "source": task.source or ", ".join(task.parents),
        "classes": len(task.classes),
        "examples": task.examples,
        "groups": task.groups,
        "balanced accuracy": with_interval(task.accuracy, task.accuracy_interval),
        "picture accuracy": with_interval(task.picture_accuracy, task.picture_accuracy_interval),
        "gain": None if task.gain is None else f"{task.gain:+.1f} dB",
        "score": None if task.score is None else f"{task.score:.1f}",
        "size": f"{task.bytes / 1e6:.1f} MB",
    }


def forget(
    bank: BankPath,
    task: Task,
    label: ClassName = None,
    yes: Yes = False,
    cascade: Annotated[bool, typer.Option("--cascade", help="Also forget the tasks that read from it.")] = False,
) -> None:
    """Delete a task for good, so that the bank answers as one that never had it. Or drop one of its classes."""
    store = Store(bank)
    if label is not None:
        class_number(store.read_existing().task(task), label)
        confirm(f"Forget the class {label!r} of {task!r}?", yes)
        with open_bank(bank, "cpu") as opened:
            opened.forget(task, label=label)
        show(f"Forgot the class '{label}' of '{task}'. `undo` brings it back, until `history --clear`.")
        return
    names = forgetting.doomed(store, task, cascade)
    name = names[0]
    confirm(f"Forget {', '.join(map(repr, names))}? This cannot be undone.", yes)
    forgotten = forgetting.forget(store, names)
    for gone in names:
        show(f"Forgot '{gone}'.")
    for descendant in forgotten.descendants:
        show(f"The expert of '{descendant}' was started from it. It keeps working, with what it took from '{name}'.")


def check(bank: BankPath, as_json: Json = False) -> None:
    """Read every file of a bank, and say what is damaged and how to mend it."""
    checked = checking.check(Store(bank), on_command_line)
    if as_json:
        show_json(checked)
    else:
        for damage in checked.damage:
            show(f"damaged: {damage.message}")
        if not checked.damage:
            show(f"{bank} is whole: {count(checked.tasks, 'task')} in {count(checked.files, 'file')}.")
        if checked.leftovers and not checked.damage:
            say(f"An unfinished write left {count(len(checked.leftovers), 'file')}, which the next write deletes.")
    raise typer.Exit(1 if checked.damage else 0)


def copy(
    bank: Annotated[str, typer.Argument(metavar="FROM_BANK", help="The bank that has the tasks.")],
    names: Annotated[list[str], typer.Argument(metavar="TASK...", help="The tasks to copy.")],
    to: Annotated[str, typer.Option(metavar="BANK", help="The bank to copy them into; it is made if need be.")],
) -> None:
    """Copy tasks into a bank of the same kind, gate and encoder."""
    for task in copy_tasks(Store(bank), names, Store(to)):
        show(f"Copied '{task.name}' to {to}.")
