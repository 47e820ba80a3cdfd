"""The command that scores a bank."""

from pathlib import Path
from typing import Annotated

import typer

from expertgate.cli.options import BankPath, Device, Json, Memory, open_bank
from expertgate.cli.terminal import full_name, percent, say, say_skipped, show, show_json, show_table
from expertgate.errors import DataError, name_some
from expertgate.report import write_report
from expertgate.results import Evaluation, Scores
from expertgate.store import MEMORY, Manifest, Store

MOST_CONFUSIONS = 10


def evaluate(
    bank: BankPath,
    tests: Annotated[list[str], typer.Argument(metavar="TASK=DATA...", help="A task's name and its test data.")],
    as_json: Json = False,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a report, as one HTML file.")] = None,
    memory: Memory = MEMORY,
    device: Device = None,
) -> None:
    """Measure routing and accuracy on pictures whose task and label are known."""
    manifest, data = Store(bank).read_existing(), dict[str, str]()
    for test in tests:
        task, path = _split(test, manifest)
        if data.setdefault(task, path) != path:
            raise DataError(f"the task {task!r} is given twice. Give each task one folder or CSV.")
    with open_bank(bank, device, memory=memory) as opened:
        evaluation = write_report(opened, data, report) if report else opened.evaluate(data)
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
        raise DataError(f"{test!r} does not say which task it is for. Write TASK=DATA, such as birds=photos/birds.")
    task, path = next((split for split in reversed(splits) if manifest.find(split[0])), splits[0])
    return manifest.task(task).name, path


def _show_evaluation(evaluation: Evaluation) -> None:
    def row(name: str, scores: Scores) -> list[object]:
        quality = [percent(scores.accuracy), percent(scores.oracle)]
        if scores.psnr is not None:
            quality = [f"{value:.1f} dB" for value in (scores.input_psnr, scores.psnr, scores.oracle_psnr)]
            quality += [f"{value:.2f}" for value in (scores.input_l1, scores.l1)]
        return [name, scores.pictures, percent(scores.routing), *quality, percent(scores.unknown)]

    rows = [*(row(name, scores) for name, scores in evaluation.tasks.items()), row("average", evaluation)]
    quality = ["accuracy", "oracle"] if evaluation.psnr is None else ["input", "output", "oracle", "input L1", "L1"]
    show_table(["task", "pictures", "routing", *quality, "unknown"], rows)
    show()
    show("All but the last column force an answer, also for the pictures that are unknown.")
    show(f"Expected calibration error: {evaluation.calibration_error:.3f}")
    misrouted = [
        (task, chosen, number)
        for task, routed in evaluation.routed.items()
        for chosen, number in routed.items()
        if chosen != task
    ]
    mistaken = [
        (full_name(found.task, found.label), full_name(found.as_task, found.as_label), found.count)
        for found in evaluation.confusions
        if found.label is not None
    ]
    for header, confusions in (("task", "routed to"), misrouted), (("class", "taken for"), mistaken):
        if confusions:
            show()
            commonest = sorted(confusions, key=lambda confusion: -confusion[2])[:MOST_CONFUSIONS]
            show_table([*header, "pictures"], commonest, text_columns=2)
