"""The commands that teach a bank."""

from typing import Annotated

import typer

from expertgate.cli.terminal import BankPath, Device, count, open_bank, percent, say_skipped, show
from expertgate.results import Learned

Data = Annotated[
    str, typer.Argument(metavar="DATA", help="A folder with a folder for each class, or a CSV of path and label.")
]


def learn(
    bank: BankPath,
    task: Annotated[str, typer.Argument(metavar="TASK", help="The task's name.")],
    data: Data,
    kind: Annotated[str | None, typer.Option(help="classify (default), or route for pictures with no labels.")] = None,
    gate: Annotated[str | None, typer.Option(help="gaussian (default).")] = None,
    encoder: Annotated[
        str | None, typer.Option(help="light, a timm model, a .safetensors file or NAME=FILE; @SIZE may follow.")
    ] = None,
    expert: Annotated[str | None, typer.Option(help="linear (default), or a type that a plug-in brings.")] = None,
    add: Annotated[bool, typer.Option("--add", help="Teach a known task more examples or classes.")] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Start a known task again.")] = False,
    seed: Annotated[int, typer.Option(help="The seed for anything random.")] = 0,
    device: Device = None,
) -> None:
    """Learn a task. The first one makes the bank, and fixes its kind, gate and encoder."""
    with open_bank(bank, device) as opened:
        learned = opened.learn(
            task, data, kind=kind, gate=gate, encoder=encoder, expert=expert, add=add, replace=replace, seed=seed
        )
    say_skipped(learned.skipped)
    show_learned(learned)


def show_learned(learned: Learned) -> None:
    task = learned.task
    classes = f" in {count(len(task.classes), 'class', 'classes')}" if task.classes else ""
    skipped = f"; {count(len(learned.skipped), 'file')} skipped" if learned.skipped else ""
    show(f"Learned '{task.name}' from {learned.origin}. It knows {count(task.examples, 'picture')}{classes}{skipped}.")
    measures = {"labelled right by its expert": task.accuracy, "routed to it": learned.routing}
    if found := [f"{percent(share)} {measure}" for measure, share in measures.items() if share is not None]:
        show(f"On held-back examples: {', '.join(found)}.")
    for overlap in learned.overlaps:
        show(
            f"It overlaps '{overlap.task}': it will take about {overlap.takes:.0%} of that task's pictures, "
            f"and lose about {overlap.gives:.0%} of its own to it."
        )
    if not learned.overlaps:
        show("It overlaps no other task.")
