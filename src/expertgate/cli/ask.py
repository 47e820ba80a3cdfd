"""The commands that give a bank pictures to answer."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from expertgate.cli.outputs import Outputs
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
from expertgate.results import Answer, Evaluation, Prediction, Scores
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
    memory: Memory = MEMORY,
    device: Device = None,
) -> None:
    """Answer pictures, with no task label. The exit status is 1 if any could not be read."""
    setup = Store(bank).read_existing().setup
    kind = setup.kind if setup else "route"
    if out and kind not in ("restore", "forecast"):
        raise DataError(f"--out is for restored pictures and forecasts, and {bank} makes neither. Leave it out.")
    if not out and kind in ("restore", "forecast"):
        say("No picture is saved without --out DIR.")
    outputs, failed, unknown = Outputs(out, inputs), False, 0
    with open_bank(bank, device, memory=memory) as opened:
        for prediction in opened.stream(inputs, task=task, always=always, threshold=threshold, window=window):
            if outputs.wrote(prediction.input):
                continue
            failed |= prediction.error is not None
            unknown += prediction.task is None and prediction.error is None
            save = partial(outputs.write, prediction.input)
            if as_json:
                show_json(prediction.as_json(kind, save, also=threshold is not None))
            elif prediction.error:
                say(f"error: {prediction.input}: {prediction.error}")
            else:
                outs = [prediction.output, *(other.output for other in prediction.also)]
                files = "".join(f" -> {file}" for one in outs if one and (file := save(one)))
                show(f"{prediction.input}: {describe(prediction)}{files}")
    if out and unknown:
        say(f"Nothing was written for {count(unknown, 'unknown input')}. Use --always or --task to answer those too.")
    raise typer.Exit(int(failed))


def describe(prediction: Prediction) -> str:
    if prediction.task is None:
        return "unknown"
    answers: list[Prediction | Answer] = [prediction, *prediction.also]
    found = ((one, one.label if one.action is None else f"action {one.action}") for one in answers)
    return ", also ".join(f"{_name(str(one.task), label)} ({one.confidence:.0%})" for one, label in found)


def _name(task: str, label: str | None) -> str:
    return task if label is None else f"{task} / {label}"


def evaluate(
    bank: BankPath,
    tests: Annotated[list[str], typer.Argument(metavar="TASK=DATA...", help="A task's name and its test data.")],
    as_json: Json = False,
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
        evaluation = opened.evaluate(data)
    say_skipped(evaluation.skipped)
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
