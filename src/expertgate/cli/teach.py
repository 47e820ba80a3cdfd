"""The commands that teach a bank."""

import shlex
import sys
from itertools import islice
from typing import Annotated, Any

import typer

from expertgate.cli.options import BankPath, Device, Json, Ray, Workers, Yes, open_bank, open_on
from expertgate.cli.terminal import count, percent, say, say_skipped, show, show_json, show_table
from expertgate.errors import BankError, name_some
from expertgate.results import Learned, TaskInfo
from expertgate.store import Store
from expertgate.store.manifest import GENERALIST

Data = Annotated[
    str,
    typer.Argument(
        metavar="DATA", help="Class folders, a CSV of path and label, input/ and target/, clips, or a game."
    ),
]


def learn(
    bank: BankPath,
    task: Annotated[str, typer.Argument(metavar="TASK", help="The task's name.")],
    data: Data,
    kind: Annotated[str | None, typer.Option(help="classify (default), route, restore, forecast or play.")] = None,
    gate: Annotated[str | None, typer.Option(help="gaussian (default), autoencoder or detector.")] = None,
    encoder: Annotated[
        str | None, typer.Option(help="light, fast, a timm model, a .safetensors file or NAME=FILE; @SIZE may follow.")
    ] = None,
    expert: Annotated[
        str | None, typer.Option(help="linear (default), network, column, or a type that a plug-in brings.")
    ] = None,
    tune: Annotated[bool, typer.Option("--tune", help="Also tune the last blocks, and keep them if they win.")] = False,
    preset: Annotated[str | None, typer.Option(help="paper: the published gate, network and experts.")] = None,
    reference: Annotated[
        str | None, typer.Option(metavar="DIR", help="General photos, for an encoder with no ImageNet statistics.")
    ] = None,
    generalist: Annotated[bool, typer.Option("--generalist", help="Also add ImageNet's classifier as a task.")] = False,
    add: Annotated[bool, typer.Option("--add", help="Teach a known task more examples or classes.")] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Start a known task again.")] = False,
    sources: Annotated[int | None, typer.Option(help="How many related experts a trained one starts from (1).")] = None,
    steps: Annotated[
        int | None, typer.Option(help="Training steps for an expert that trains. By default, by its data.")
    ] = None,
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
        raise BankError("--parent names the columns, and --parents chooses them. Give only one of the two.")
    chosen: Any = parent or (int(parents) if parents and parents.isdecimal() else parents)
    if replace and not add and not Store(bank).read().find(task):
        say(f"There is no task {task!r} to replace, so it is learned as a new one.")
    with open_on(ray, workers, bank, device) as opened:
        learned = opened.learn(
            task,
            data,
            kind=kind,
            gate=gate,
            encoder=encoder,
            expert=expert,
            tune=tune,
            preset=preset,
            reference=reference,
            generalist=generalist,
            add=add,
            replace=replace,
            sources=sources,
            steps=steps,
            seed=seed,
            parents=chosen,
            parallel=parallel,
        )
    say_skipped(learned.skipped)
    show_learned(learned)
    if learned.merge_with:
        names = [bank, learned.merge_with, learned.task.name]
        dashes = ["--"] if any(name.startswith("-") for name in names) else []
        command = shlex.join(["expertgate", "merge", f"--as={learned.merge_with}", *dashes, *names])
        show(f"The two are nearly one task. To join them: {command}")


def related(
    bank: BankPath,
    data: Data,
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
        typer.confirm(f"Merge {first!r} and {second!r}? Only their data could part them again.", abort=True, err=True)
    with open_bank(bank, "cpu") as opened:
        task = opened.merge(first, second, name)
    show(f"Merged '{first}' and '{second}' into '{task.name}'. It knows {_knowledge(task)}.")
    if shared:
        show(joined)


def _knowledge(task: TaskInfo) -> str:
    classes = f" in {count(len(task.classes), 'class', 'classes')}" if task.classes else ""
    return count(task.examples, "frame" if task.kind in ("forecast", "play") else "picture") + classes


def show_learned(learned: Learned) -> None:
    task = learned.task
    skipped = f"; {count(len(learned.skipped), 'file')} skipped" if learned.skipped else ""
    show(f"Learned '{task.name}' from {learned.origin}. It knows {_knowledge(task)}{skipped}.")
    if learned.new_classes:
        show(f"New classes: {name_some(learned.new_classes)}.")
    measures = {
        "labelled right by its expert": task.accuracy if task.classes[1:] else None,
        "routed to it": learned.routing,
    }
    doing_nothing = "repeating the last frame" if task.kind == "forecast" else "the input"
    found = [] if task.gain is None else [f"{task.gain:.1f} dB gained over {doing_nothing}"]
    if found := found + [f"{percent(share)} {measure}" for measure, share in measures.items() if share is not None]:
        show(f"On held-back examples: {', '.join(found)}.")
    if task.gain is not None and task.gain <= 0:
        so = ", so it leaves pictures as they are" if task.kind == "restore" else ""
        show(f"Its expert did no better than {doing_nothing}{so}. For more, --replace it with more data or --steps.")
    if task.score is not None:
        show(f"Its last episodes of training scored {task.score:.1f} on average.")
    if task.parents:
        show(f"Its column reads from {', '.join(map(repr, task.parents))}.")
    # The generalist is no task of the user's, and matters only as a source.
    related = ((name, value) for name, value in learned.relatedness.items() if name != GENERALIST or task.source)
    for name, value in islice(related, 1):
        started = {
            "lwf": " Its expert started from there, by LwF.",
            "fine-tune": " Its expert was fine-tuned from there.",
        }
        show(f"It is most related to '{name}' ({value:.2f}; 1 is the same task).{started.get(task.transfer or '', '')}")
    if learned.tuning_lost:
        flawless = percent(task.accuracy) == percent(1)
        why = "it makes no mistake, so tuning was not tried" if flawless else "tuning did not beat it"
        show(f"The linear expert was kept: on held-back examples {why}.")
    for overlap in learned.overlaps:
        show(
            f"It overlaps '{overlap.task}': it will take about {overlap.takes:.0%} of that task's pictures, "
            f"and lose about {overlap.gives:.0%} of its own to it."
        )
    if any(overlap.is_large for overlap in learned.overlaps):
        show("Tasks whose inputs look alike cannot be told apart. When you know the task, say so with --task.")
    if not learned.overlaps:
        show(
            "Too few of the pictures were new to tell whether it overlaps another task."
            if learned.routing is None
            else "It overlaps no other task."
        )
