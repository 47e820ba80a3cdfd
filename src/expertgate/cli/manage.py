"""The commands that list, check, copy and delete tasks. They need no torch, so they start at once."""

import sys
from typing import Annotated

import typer

from expertgate.cli.options import BankPath, Json, Yes
from expertgate.cli.terminal import count, say, show, show_json, show_table
from expertgate.errors import BankError, name_some, on_command_line
from expertgate.results.intervals import with_interval
from expertgate.results.tasks import TaskInfo
from expertgate.store import checking, forgetting
from expertgate.store.copying import copy_tasks
from expertgate.store.folder import Store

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
    task: Annotated[str, typer.Argument(metavar="TASK", help="The task's name.")],
    yes: Yes = False,
    cascade: Annotated[bool, typer.Option("--cascade", help="Also forget the tasks that read from it.")] = False,
) -> None:
    """Delete a task for good. The bank then answers as one that never had it."""
    store = Store(bank)
    names = forgetting.doomed(store, task, cascade)
    name = names[0]
    if not yes:
        if not sys.stdin.isatty():
            raise BankError(f"forgetting {name!r} cannot be undone, and there is no terminal to ask at.", "Add --yes.")
        typer.confirm(f"Forget {', '.join(map(repr, names))}? This cannot be undone.", abort=True, err=True)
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
