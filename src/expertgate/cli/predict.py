"""The command that answers pictures."""

import os
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from expertgate.cli.options import BankPath, Device, Json, Memory, Ray, Workers, open_on
from expertgate.cli.outputs import Outputs
from expertgate.cli.sheet import sheet
from expertgate.cli.sorting import Sorter, check_outside
from expertgate.cli.terminal import closed_pipe_ignored, count, full_name, say, show, show_json
from expertgate.errors import DataError
from expertgate.results.answers import ACCEPT, Answer, Likely, Prediction
from expertgate.runtime.addresses import local_path
from expertgate.store import MEMORY
from expertgate.store.folder import Store

if TYPE_CHECKING:
    from expertgate.kinds import Kind


def predict(
    bank: BankPath,
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="Pictures or clips, or folders of them.")],
    as_json: Json = False,
    task: Annotated[str | None, typer.Option(help="Skip the gates, and ask this task's expert.")] = None,
    always: Annotated[bool, typer.Option("--always", help="Answer even when no task fits.")] = False,
    accept: Annotated[float, typer.Option(metavar="P", help="The share of a task's own pictures to let in.")] = ACCEPT,
    top: Annotated[int | None, typer.Option(metavar="K", help="Give the K most probable labels.")] = None,
    threshold: Annotated[float | None, typer.Option(help="Also ask every expert whose gate is above this.")] = None,
    window: Annotated[int, typer.Option(metavar="N", help="Smooth the gates over N inputs that come in runs.")] = 1,
    explain: Annotated[bool, typer.Option("--explain", help="Draw which regions spoke for the label.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Where pictures and heat maps go.")] = None,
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
    from expertgate.kinds import load_kind
    from expertgate.kinds.reader import DEFAULT_KIND

    kind = load_kind(manifest.setup.kind if manifest.setup else DEFAULT_KIND)
    _check_options(bank, kind, out, sort, link, explain)
    if ray and sort and any("://" in given for given in inputs):
        cause = "--sort copies files of this machine, not of an object store."
        raise DataError(cause, "Use --csv to list the answers.")
    inputs = inputs if ray else [local_path(given) if given.startswith("file://") else given for given in inputs]
    outputs, failed, unknown = Outputs(out, inputs), False, 0
    sorter = Sorter(sort, {one.name: kind.labels(one) for one in manifest.tasks}, link) if sort else None
    inputs = sorter.without_sorted(inputs) if sorter else inputs
    experts = bool(out) or kind.display.field != "output"
    own = kind.display.field if experts else None
    columns = ["input", "task", own, "confidence", threshold is not None and "also", sorter and "sorted", "error"]
    explain = explain or bool(out and kind.verdicts)
    columns += ["novelty", "top" if top else None, *kind.extras, explain and "output"]
    table = sheet(csv, [name for name in columns if isinstance(name, str)]) if csv else nullcontext()
    with table as add_row, open_on(ray, workers, bank, device, memory) as opened:
        asking: Any = {"task": task, "always": always, "threshold": threshold, "window": window}
        for prediction in opened.stream(inputs, accept=accept, top=top, experts=experts, explain=explain, **asking):
            if outputs.is_output(prediction.input) or (csv and prediction.error and _same(prediction.input, csv)):
                continue
            prediction, placed = sorter.place(prediction) if sorter else (prediction, None)
            failed |= prediction.error is not None
            unknown += prediction.task is None and prediction.error is None
            save = partial(outputs.write, prediction.input)
            row: dict[str, Any] = prediction.as_json(kind.display.field, save, threshold is not None, bool(top))
            if sorter:
                row["sorted"] = placed
            if add_row:
                add_row(row | {"also": "; ".join(map(_describe_one, prediction.also)), "top": _likely(prediction.top)})
            with closed_pipe_ignored() if csv or sort or out else nullcontext():
                _show(prediction, row, as_json)
    if out and unknown:
        say(f"Nothing was written for {count(unknown, 'unknown input')}. Use --always or --task to answer those too.")
    if sorter:
        there = f"; {sorter.there} already there" if sorter.there else ""
        say(f"{'Linked' if link else 'Copied'} {count(sorter.new, 'picture')} into {sort}{there}.")
    raise typer.Exit(int(failed))


def _show(prediction: Prediction, row: dict[str, Any], as_json: bool) -> None:
    if as_json:
        show_json(row)
    elif prediction.error:
        say(f"error: {prediction.input}: {prediction.error}")
    else:
        made = [*(one.get("output") for one in (row, *row.get("also", ()))), row.get("sorted")]
        show(f"{prediction.input}: {describe(prediction)}" + "".join(f" -> {file}" for file in made if file))


def _check_options(bank: str, kind: Kind, out: Path | None, sort: Path | None, link: bool, explain: bool) -> None:
    if out and not (explain or kind.verdicts or kind.display.field == "output"):
        remedy = "Leave it out, or add --explain for heat maps." if kind.reader.labelled else "Leave it out."
        raise DataError(f"--out is for answers that are pictures, and {bank} makes none.", remedy)
    if explain and not out:
        raise typer.BadParameter("it draws heat maps, so give --out DIR too.", param_hint="--explain")
    for folder in filter(None, (out, sort)):
        check_outside(bank, folder)
    if link and not sort:
        raise typer.BadParameter("it says how to sort, so give --sort DIR too.", param_hint="--link")
    if sort and kind.reader.frames > 1:
        cause = f"--sort is for pictures, and {bank} answers {kind.display.input}s."
        raise DataError(cause, "Use --csv to list the answers.")
    if not out and not sort and kind.display.field == "output":
        say("No picture is saved without --out DIR.")


def _same(given: str, path: Path) -> bool:
    return os.path.realpath(given) == os.path.realpath(path)


def describe(prediction: Prediction) -> str:
    if prediction.task is None:
        return "unknown"
    return ", also ".join([_describe_one(prediction), *map(_describe_one, prediction.also)])


def _describe_one(answer: Prediction | Answer) -> str:
    label = answer.label if answer.action is None else f"action {answer.action}"
    extra = "".join(f", {name} {value}" for name, value in answer.extra.items() if value != [])
    others = f"; next: {_likely(answer.top[1:])}" if answer.top[1:] else ""
    return f"{full_name(str(answer.task), label)} ({answer.confidence:.0%}){extra}{others}"


def _likely(labels: tuple[Likely, ...]) -> str:
    return ", ".join(f"{one.label} ({one.probability:.0%})" for one in labels)
