"""The commands that put a bank right, and take that back."""

import sys
from datetime import datetime
from typing import Annotated

import typer

from expertgate.cli.options import BankPath, ClassName, Device, Json, Task, Yes, open_bank
from expertgate.cli.terminal import bar_put_away, confirm, count, full_name, say_skipped, show, show_json, show_table
from expertgate.errors import BankError
from expertgate.results.changes import NewLabel
from expertgate.store import history as steps
from expertgate.store import renaming
from expertgate.store.folder import Store


def undo(bank: BankPath, task: Task) -> None:
    """Take back a task's last change, exactly."""
    change = steps.undo(Store(bank), task)
    show(f"Took back the last change of '{change.task}': {change.change}, {change.detail}.")


def history(
    bank: BankPath,
    task: Annotated[str | None, typer.Argument(metavar="[TASK]", help="One task alone.")] = None,
    as_json: Json = False,
    clear: Annotated[bool, typer.Option("--clear", help="Delete the history. No answer changes.")] = False,
    yes: Yes = False,
) -> None:
    """List the changes that `undo` can take back, the latest first."""
    changes = steps.changes((store := Store(bank)).read_existing(), task)
    if clear:
        confirm(f"Clear {count(len(changes), 'change')} from the history? This cannot be undone.", yes)
        steps.clear(store, task)
        show(f"Cleared {count(len(changes), 'change')}.")
    elif as_json:
        show_json(changes)
    elif changes:
        times = (f"{datetime.fromisoformat(one.time).astimezone():%Y-%m-%d %H:%M}" for one in changes)
        rows = ((one.task, time, one.change, one.detail) for one, time in zip(changes, times, strict=True))
        show_table(["task", "when", "change", "what"], rows, text_columns=4)
    else:
        show("There is no change to take back.")


def rename(
    bank: BankPath,
    task: Task,
    to: Annotated[str, typer.Option(metavar="NAME", help="The new name.")],
    label: ClassName = None,
    yes: Yes = False,
) -> None:
    """Rename a task or a class. A class that is renamed to another joins it."""
    record = (store := Store(bank)).read_existing().task(task)
    if label is None:
        show(f"Renamed '{record.name}' to '{renaming.rename_task(store, task, to).name}'.")
    elif renaming.class_spelling(to) in record.classes:
        if renaming.class_number(record, label) != renaming.class_number(record, to):
            confirm(f"{record.name!r} already has a class {to!r}. Join {label!r} to it?", yes)
        with open_bank(bank, "cpu") as opened:
            opened.rename(task, label=label, to=to, join=True)
        show(f"Joined '{label}' to '{to}' in '{record.name}'.")
    else:
        renaming.rename_class(store, task, label, to)
        show(f"Renamed '{label}' to '{to}' in '{record.name}'.")


def correct(
    bank: BankPath,
    sheet: Annotated[str, typer.Argument(metavar="FILE.csv", help="From `predict --csv`, with answers put right.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Make classes of new labels without asking.")] = False,
    device: Device = None,
) -> None:
    """Learn from a sheet of answers whose `task` and `label` a person has edited."""
    Store(bank).read_existing()
    with open_bank(bank, device) as opened:
        corrected = opened.correct(sheet, new=yes or _ask)
    say_skipped(corrected.skipped)
    for one in corrected.corrections:
        show(f"{one.input}: now {full_name(one.task, one.label)}")
    show(f"Corrected {count(len(corrected.corrections), 'picture')}; {corrected.unchanged} needed no change.")
    raise typer.Exit(int(bool(corrected.skipped)))


@bar_put_away()
def _ask(new: NewLabel) -> str:
    if not sys.stdin.isatty():
        raise BankError(f"the label {new} is new.", "Mend its spelling, or add --yes to make classes of new labels.")
    if new.nearly and typer.confirm(
        f"{new.task!r} has no class {new.label!r}. Is {new.nearly!r} meant?", True, err=True
    ):
        return new.nearly
    confirm(f"Make {new.label!r} a new class of {new.task!r}?", yes=False)
    return new.label
