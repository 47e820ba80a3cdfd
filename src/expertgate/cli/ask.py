"""The commands that give a bank pictures to answer."""

import os
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from expertgate.cli.outputs import Outputs
from expertgate.cli.sheet import sheet
from expertgate.cli.sorting import Sorter
from expertgate.cli.teach import Ray, Workers, open_on
from expertgate.cli.terminal import (
    BankPath,
    Device,
    Json,
    count,
    open_bank,
    percent,
    say,
    say_skipped,
    show,
    show_json,
    show_table,
)
from expertgate.errors import DataError
from expertgate.report import write_report
from expertgate.results import ANSWER_FIELDS, DRAWING, Answer, Evaluation, Prediction, Scores
from expertgate.store import MEMORY, Manifest, Store

MOST_CONFUSIONS = 10

Memory = Annotated[int, typer.Option(min=0, metavar="MB", help="The budget for loaded experts.")]


def predict(
    bank: BankPath,
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="Pictures or clips, or folders of them.")],
    as_json: Json = False,
    task: Annotated[str | None, typer.Option(help="Skip the gates, and ask this task's expert.")] = None,
    always: Annotated[bool, typer.Option("--always", help="Answer even when no task fits.")] = False,
    threshold: Annotated[float | None, typer.Option(help="Also ask every expert whose gate is above this.")] = None,
    window: Annotated[int, typer.Option(metavar="N", help="Smooth the gates over N inputs that come in runs.")] = 1,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Where restored pictures and forecasts go.")] = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the answers to a new CSV file.")] = None,
    sort: Annotated[Path | None, typer.Option(metavar="DIR", help="Copy the pictures into DIR/task/label/.")] = None,
    link: Annotated[bool, typer.Option("--link", help="With --sort, make links in place of copies.")] = False,
    memory: Memory = MEMORY,
    device: Device = None,
    ray: Ray = None,
    workers: Workers = None,
) -> None:
    """Answer pictures, with no task label. The exit status is 1 if any could not be read."""
    manifest = Store(bank).read_existing()
    kind = manifest.setup.kind if manifest.setup else "route"
    _check_options(bank, kind, out, sort, link)
    if ray and sort and any("://" in given for given in inputs):
        raise DataError("--sort copies files of this machine, not of an object store. Use --csv to list the answers.")
    outputs, failed, unknown = Outputs(out, inputs), False, 0
    sorter = Sorter(sort, {one.name: one.classes for one in manifest.tasks}, link) if sort else None
    inputs = sorter.without_sorted(inputs) if sorter else inputs
    experts = bool(out) or kind not in DRAWING
    own = ANSWER_FIELDS.get(kind) if experts else None
    columns = ["input", "task", own, "confidence", threshold is not None and "also", sorter and "sorted", "error"]
    table = sheet(csv, [name for name in columns if isinstance(name, str)]) if csv else nullcontext()
    with table as add_row, open_on(ray, workers, bank, device, memory) as opened:
        for prediction in opened.stream(
            inputs, task=task, always=always, threshold=threshold, window=window, experts=experts
        ):
            if outputs.wrote(prediction.input) or (csv and prediction.error and _same(prediction.input, csv)):
                continue
            failed |= prediction.error is not None
            unknown += prediction.task is None and prediction.error is None
            row: dict[str, Any] = prediction.as_json(
                kind, partial(outputs.write, prediction.input), threshold is not None
            )
            if sorter:
                row["sorted"] = None if prediction.error else sorter.place(prediction)
            if add_row:
                add_row(row | {"also": "; ".join(map(_describe_one, prediction.also))})
            if as_json:
                show_json(row)
            elif prediction.error:
                say(f"error: {prediction.input}: {prediction.error}")
            else:
                made = [*(one.get("output") for one in (row, *row.get("also", ()))), row.get("sorted")]
                show(f"{prediction.input}: {describe(prediction)}" + "".join(f" -> {file}" for file in made if file))
    if out and unknown:
        say(f"Nothing was written for {count(unknown, 'unknown input')}. Use --always or --task to answer those too.")
    if sorter:
        there = f"; {sorter.there} already there" if sorter.there else ""
        say(f"{'Linked' if link else 'Copied'} {count(sorter.new, 'picture')} into {sort}{there}.")
    raise typer.Exit(int(failed))


def _check_options(bank: str, kind: str, out: Path | None, sort: Path | None, link: bool) -> None:
    if out and kind not in DRAWING:
        raise DataError(f"--out is for restored pictures and forecasts, and {bank} makes neither. Leave it out.")
    if link and not sort:
        raise typer.BadParameter("it says how to sort, so give --sort DIR too.", param_hint="--link")
    if sort and kind == "forecast":
        raise DataError(f"--sort is for pictures, and {bank} answers clips. Use --csv to list each clip's task.")
    if not out and not sort and kind in DRAWING:
        say("No picture is saved without --out DIR.")


def _same(given: str, path: Path) -> bool:
    return os.path.realpath(given) == os.path.realpath(path)


def describe(prediction: Prediction) -> str:
    if prediction.task is None:
        return "unknown"
    return ", also ".join([_describe_one(prediction), *map(_describe_one, prediction.also)])


def _describe_one(answer: Prediction | Answer) -> str:
    label = answer.label if answer.action is None else f"action {answer.action}"
    return f"{_name(str(answer.task), label)} ({answer.confidence:.0%})"


def _name(task: str, label: str | None) -> str:
    return task if label is None else f"{task} / {label}"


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
    show(f"Expected calibration error: {evaluation.calibration_error:.3f}")
    misrouted = [
        (task, chosen, number)
        for task, routed in evaluation.routed.items()
        for chosen, number in routed.items()
        if chosen != task
    ]
    mistaken = [
        (_name(found.task, found.label), _name(found.as_task, found.as_label), found.count)
        for found in evaluation.confusions
        if found.label is not None
    ]
    for header, confusions in (("task", "routed to"), misrouted), (("class", "taken for"), mistaken):
        if confusions:
            show()
            commonest = sorted(confusions, key=lambda confusion: -confusion[2])[:MOST_CONFUSIONS]
            show_table([*header, "pictures"], commonest, text_columns=2)
