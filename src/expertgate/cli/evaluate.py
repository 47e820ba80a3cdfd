"""The command that scores a bank."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from expertgate.cli.options import BankPath, Device, Json, Label, Memory, open_bank
from expertgate.cli.terminal import count, full_name, say, say_skipped, show, show_json, show_table
from expertgate.errors import DataError, name_some
from expertgate.results.scores import Evaluation
from expertgate.store import MEMORY
from expertgate.store.folder import Store
from expertgate.store.manifest import Manifest

MOST_CONFUSIONS = 10


def evaluate(
    bank: BankPath,
    tests: Annotated[list[str], typer.Argument(metavar="TASK=DATA...", help="A task's name and its test data.")],
    as_json: Json = False,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a report, as one HTML file.")] = None,
    strangers: Annotated[str | None, typer.Option(metavar="DIR", help="Pictures that fit no task.")] = None,
    label: Label = None,
    memory: Memory = MEMORY,
    device: Device = None,
) -> None:
    """Measure routing and accuracy on pictures whose task and label are known."""
    manifest, data = Store(bank).read_existing(), dict[str, str]()
    for test in tests:
        task, path = _split(test, manifest)
        if data.setdefault(task, path) != path:
            raise DataError(f"the task {task!r} is given twice.", "Give each task one folder or CSV.")
    from expertgate.report import write_report  # It imports torch.

    with open_bank(bank, device, memory=memory) as opened:
        run = partial(write_report, opened, data, report) if report else partial(opened.evaluate, data)
        evaluation = run(strangers=strangers, label=label)
    say_skipped(evaluation.skipped)
    for task, untaught in evaluation.untaught.items():
        names = name_some(map(repr, untaught))
        say(f"{task!r} was never taught {names}, so those pictures count as wrong. Check the classes' names.")
    if report:
        say(f"Wrote the report to {report}.")
    if as_json:
        show_json({name: value for name, value in vars(evaluation).items() if name != "details"})
    else:
        _show_evaluation(evaluation)


def _split(test: str, manifest: Manifest) -> tuple[str, str]:
    """Both a name and a path may hold "=", so the longest name that the bank knows wins."""
    splits = [(test[:at], test[at + 1 :]) for at, character in enumerate(test) if character == "="]
    if not splits:
        raise DataError(f"{test!r} does not say which task it is for.", "Write TASK=DATA, such as birds=photos/birds.")
    task, path = next((split for split in reversed(splits) if manifest.find(split[0])), splits[0])
    return manifest.task(task).name, path


def _show_evaluation(evaluation: Evaluation) -> None:
    rows = [(name, *one.cells(evaluation)) for name, one in [*evaluation.tasks.items(), ("average", evaluation)]]
    show_table(["task", *evaluation.formatted()], rows)
    show()
    show("All but the last column force an answer, also for the pictures that are unknown.")
    show(f"In brackets are 95% intervals, from {count(evaluation.groups or 0, 'independent group')} of pictures.")
    show(f"Expected calibration error: {evaluation.calibration_error:.3f}")
    if evaluation.strangers:
        show()
        show(evaluation.strangers.summary())
        show_table(*evaluation.strangers.table())
    mistaken = [one for one in evaluation.confusions if one.label is not None]
    for header, confusions in (("task", "routed to"), evaluation.misrouted()), (("class", "taken for"), mistaken):
        if found := confusions[:MOST_CONFUSIONS]:
            lines = [(full_name(one.task, one.label), full_name(one.as_task, one.as_label), one.count) for one in found]
            show()
            show_table([*header, "pictures"], lines, text_columns=2)
