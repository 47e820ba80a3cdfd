"""The commands that teach a bank."""

import shlex
import sys
from typing import Annotated, Any

import typer

from expertgate.cli.learned import knowledge, show_learned
from expertgate.cli.options import BankPath, Device, Json, Label, Ray, Workers, Yes, open_bank, open_on
from expertgate.cli.summary import show_dry_run, show_summary
from expertgate.cli.terminal import say, say_skipped, show, show_json, show_table
from expertgate.errors import BankError, name_some
from expertgate.store.folder import Store

_DATA = "Class folders, an archive, a table of path and label, input/ and target/, clips, or a game."
DataPath = Annotated[str, typer.Argument(metavar="DATA", help=_DATA)]


def learn(
    bank: BankPath,
    task: Annotated[str, typer.Argument(metavar="TASK", help="The task's name.")],
    data: DataPath,
    label: Label = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be learned.")] = False,
    group: Annotated[
        str | None, typer.Option(metavar="PATTERN", help=r"Names each picture's object from its path, as '^(\d+)_'.")
    ] = None,
    validation: Annotated[str | None, typer.Option(metavar="DATA", help="Validate on this, in place of folds.")] = None,
    kind: Annotated[
        str | None, typer.Option(help="classify (default), route, anomaly, restore, forecast or play.")
    ] = None,
    gate: Annotated[str | None, typer.Option(help="gaussian (default), autoencoder or detector.")] = None,
    encoder: Annotated[str | None, typer.Option(help="fast, best, light, a timm model or a file.")] = None,
    expert: Annotated[str | None, typer.Option(help="linear (default), network, column, or a plug-in's.")] = None,
    tune: Annotated[bool, typer.Option("--tune", help="Also train a network, and keep it if it wins.")] = False,
    preset: Annotated[str | None, typer.Option(help="paper: the published gate, network and experts.")] = None,
    reference: Annotated[
        str | None, typer.Option(metavar="DIR", help="General photos, for an unusual encoder.")
    ] = None,
    generalist: Annotated[bool, typer.Option("--generalist", help="Also add ImageNet's classifier as a task.")] = False,
    add: Annotated[bool, typer.Option("--add", help="Teach a known task more examples or classes.")] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Start a known task again.")] = False,
    sources: Annotated[int | None, typer.Option(help="How many related experts a trained one starts from (1).")] = None,
    steps: Annotated[int | None, typer.Option(help="Steps for an expert that trains. By default, by its data.")] = None,
    parents: Annotated[
        str | None, typer.Option(metavar="all|N", help="The columns to read from: all, or the N most related (2).")
    ] = None,
    parent: Annotated[list[str] | None, typer.Option(metavar="TASK", help="A column to read from; repeatable.")] = None,
    parallel: Annotated[bool, typer.Option("--parallel", help="Train the gate and the expert at once.")] = False,
    seed: Annotated[int, typer.Option(help="The seed for anything random.")] = 0,
    device: Device = None,
    ray: Ray = None,
    workers: Workers = None,
) -> None:
    """Learn a task. The first one makes the bank, and fixes its kind, gate and encoder."""
    if parent and parents:
        raise BankError("--parent names the columns, and --parents chooses them.", "Give only one of the two.")
    chosen: Any = parent or (int(parents) if parents and parents.isdecimal() else parents)
    if replace and not add and not Store(bank).read().find(task):
        say(f"There is no task {task!r} to replace, so it is learned as a new one.")
    options: Any = {"kind": kind, "gate": gate, "encoder": encoder, "preset": preset, "reference": reference}
    options |= {"expert": expert, "tune": tune, "sources": sources, "steps": steps, "seed": seed}
    options |= {"parents": chosen, "parallel": parallel, "group": group, "validation": validation}
    options |= {"add": add, "replace": replace, "generalist": generalist, "label": label}
    if dry_run:
        show_dry_run(bank, task, data, options, on_ray=ray is not None)
        return
    with open_on(ray, workers, bank, device) as opened:
        learned = opened.learn(task, data, on_read=show_summary, **options)
    say_skipped(learned.skipped)
    show_learned(learned)
    if learned.merge_with:
        names = [bank, learned.merge_with, learned.task.name]
        dashes = ["--"] if any(name.startswith("-") for name in names) else []
        command = shlex.join(["expertgate", "merge", f"--as={learned.merge_with}", *dashes, *names])
        show(f"The two are nearly one task. To join them: {command}")


def related(
    bank: BankPath,
    data: DataPath,
    as_json: Json = False,
    generalist: Annotated[bool, typer.Option("--generalist", help="Include the generalist.")] = False,
    device: Device = None,
) -> None:
    """Say how related new data is to each task, without learning it. About 1 is the same task."""
    with open_bank(bank, device) as opened:
        found = opened.related(data, generalist=generalist)
    if as_json:
        show_json(found)
    else:
        show_table(["task", "relatedness"], [(task, f"{value:.2f}") for task, value in found.items()])


def merge(
    bank: BankPath,
    first: Annotated[str, typer.Argument(metavar="TASK", help="One task.")],
    second: Annotated[str, typer.Argument(metavar="TASK", help="The other.")],
    name: Annotated[str, typer.Option("--as", help="The merged task's name; it may be one of theirs.")],
    yes: Yes = False,
) -> None:
    """Replace two tasks with one, without their data. Classes of the same name become one class."""
    manifest = Store(bank).read_existing()
    shared = sorted(set(manifest.task(first).classes) & set(manifest.task(second).classes))
    joined = f"Classes that both have become one: {name_some(shared)}."
    if not yes and sys.stdin.isatty():
        if shared:
            say(joined)
        typer.confirm(f"Merge {first!r} and {second!r}?", abort=True, err=True)
    with open_bank(bank, "cpu") as opened:
        task = opened.merge(first, second, name)
    show(f"Merged '{first}' and '{second}' into '{task.name}'. It knows {knowledge(task)}.")
    if shared:
        show(joined)
