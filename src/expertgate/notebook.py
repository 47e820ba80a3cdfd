"""Results as HTML, for notebooks and reports. Text is escaped unless it is `Html`, which only `tag` makes."""

import base64
import io
from collections.abc import Iterable, Mapping, Sequence
from functools import singledispatch
from html import escape
from typing import TYPE_CHECKING

from expertgate.results import (
    Answer,
    Confusion,
    Evaluation,
    Forgotten,
    Learned,
    Played,
    Prediction,
    Scores,
    Skipped,
    TaskInfo,
)

if TYPE_CHECKING:
    from PIL.Image import Image

MOST_LISTED = 10
LONGEST_SIDE = 384
_LEFT = "text-align:left"


class Html(str):
    """Markup that is safe as it is."""


def join(parts: Iterable[object]) -> Html:
    return Html("".join(part if isinstance(part, Html) else escape(str(part)) for part in parts if part is not None))


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """An element. Write `class_` for class and `aria_label` for aria-label. Whatever is None is left out."""
    given = ((key.rstrip("_").replace("_", "-"), value) for key, value in attributes.items() if value is not None)
    start = name + "".join(f' {key}="{escape(str(value))}"' for key, value in given)
    return Html(f"<{start}>" if name in ("img", "meta") else f"<{start}>{join(children)}</{name}>")


def table(header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> Html:
    """The first `text_columns` are set to the left."""

    def row(name: str, cells: Sequence[object]) -> Html:
        return tag(
            "tr", *(tag(name, cell, style=_LEFT if at < text_columns else None) for at, cell in enumerate(cells))
        )

    head = tag("thead", row("th", header)) if header else None
    return tag("table", head, tag("tbody", *(row("td", cells) for cells in rows)))


def picture(image: Image, alt: str) -> Html:
    """The picture itself, so that the page needs no file beside it."""
    small, content = image.copy(), io.BytesIO()
    small.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    small.save(content, "PNG", icc_profile=None)
    return tag("img", src=f"data:image/png;base64,{base64.b64encode(content.getvalue()).decode()}", alt=alt)


def percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.1%}"


def full_name(task: str, label: str | None) -> Html:
    """Each part is set apart, so that a name written from right to left cannot reorder its neighbours."""
    return join([tag("bdi", task), *(() if label is None else (" / ", tag("bdi", label)))])


def measures(scores: Scores) -> dict[str, str]:
    """Those that this kind of bank has, by their headings."""
    shares = {"routing": scores.routing, "accuracy": scores.accuracy, "oracle": scores.oracle}
    decibels = {"input PSNR": scores.input_psnr, "PSNR": scores.psnr, "oracle PSNR": scores.oracle_psnr}
    absolute = {"input L1": scores.input_l1, "L1": scores.l1, "oracle L1": scores.oracle_l1}
    found = {"pictures": f"{scores.pictures:,}"}
    for values, form in (shares, "{:.1%}"), (decibels, "{:.1f} dB"), (absolute, "{:.2f}"):
        found |= {name: form.format(value) for name, value in values.items() if value is not None}
    return found | {"unknown": f"{scores.unknown:.1%}"}


def scores_table(evaluation: Evaluation) -> Html:
    rows = [(name, *measures(scores).values()) for name, scores in evaluation.tasks.items()]
    average = [tag("b", cell) for cell in ("all tasks", *measures(evaluation).values())]
    return table(["task", *measures(evaluation)], [*rows, average])


def confusions_table(confusions: Sequence[Confusion]) -> Html:
    rows = [(full_name(one.task, one.label), full_name(one.as_task, one.as_label), one.count) for one in confusions]
    return table(["truth", "taken for", "pictures"], rows, text_columns=2)


def bank_html(name: str, tasks: Sequence[TaskInfo]) -> str:
    """A bank, from its name and `Bank.tasks()`."""
    if not tasks:
        return _card(name, tag("p", "A bank with no tasks yet."))
    facts = [_task_facts(task) for task in tasks]
    header = [heading for heading in facts[0] if heading != "kind" and any(one[heading] for one in facts)]
    rows = [(task.name, *(one[heading] for heading in header)) for task, one in zip(tasks, facts, strict=True)]
    summary = tag("p", f"A {tasks[0].kind} bank of {len(tasks)} task{'s' * (len(tasks) > 1)}.")
    return _card(name, summary, table(["task", *header], rows, text_columns=len(header) - 1))


@singledispatch
def result_html(result: object) -> str | None:
    """None leaves the notebook to show the result as text."""
    return None


@result_html.register
def _prediction(result: Prediction) -> str:
    if result.error:
        return _card(result.input, _facts({"error": result.error}))
    facts: dict[str, object] = _answer_facts(result) if result.task is not None else {"task": tag("i", "unknown")}
    facts["gates"] = _ranked(result.tasks, "{:.1%}")
    others = (_facts({"also asked": other.task, **_answer_facts(other), "task": None}) for other in result.also)
    return _card(result.input, _facts(facts), *others)


@result_html.register
def _answer(result: Answer) -> str:
    return _card("Answer", _facts(_answer_facts(result)))


@result_html.register
def _task(result: TaskInfo) -> str:
    return _card(result.name, _facts(_task_facts(result)))


@result_html.register
def _learned(result: Learned) -> str:
    overlaps = [f"{one.task} (takes {one.takes:.0%} of its pictures, gives {one.gives:.0%})" for one in result.overlaps]
    facts = {
        "data": result.origin,
        **_task_facts(result.task),
        "routed here": percent(result.routing),
        "related to": _ranked(result.relatedness, "{:.2f}"),
        "overlaps": _some(overlaps),
        "consider merging with": result.merge_with,
        "tuning": "did not beat the linear expert, which was kept" if result.tuning_lost else None,
        "skipped": _skipped(result.skipped),
    }
    return _card(f"Learned {result.task.name}", _facts(facts))


@result_html.register
def _forgotten(result: Forgotten) -> str:
    facts = {"also forgot": _some(result.dependants), "started from it, and kept": _some(result.descendants)}
    return _card(f"Forgot {result.task}", _facts(facts))


@result_html.register
def _played(result: Played) -> str:
    facts = {
        "mean score": f"{sum(result.scores) / len(result.scores):g}" if result.scores else None,
        "episodes": _some([f"{score:g}" for score in result.scores]),
        "frames played by": _ranked(result.tasks, "{:,}"),
        "unknown frames": result.unknown,
    }
    return _card("Played", _facts(facts))


@result_html.register
def _scores(result: Scores) -> str:
    return _card("Scores", _facts(measures(result)))


@result_html.register
def _evaluation(result: Evaluation) -> str:
    facts = {"calibration error": f"{result.calibration_error:.3f}", "skipped": _skipped(result.skipped)}
    confusions = confusions_table(result.confusions[:MOST_LISTED]) if result.confusions else None
    return _card("Evaluation", scores_table(result), _facts(facts), confusions)


def _answer_facts(answer: Prediction | Answer) -> dict[str, object]:
    frames = answer.output if isinstance(answer.output, tuple) else [answer.output] if answer.output else []
    return {
        "task": answer.task,
        "label": answer.label,
        "action": answer.action,
        "output": join(part for at, frame in enumerate(frames, 1) for part in (picture(frame, f"output {at}"), " ")),
        "confidence": percent(answer.confidence),
    }


def _task_facts(task: TaskInfo) -> dict[str, str | None]:
    return {
        "kind": task.kind,
        "classes": _some(task.classes, 5),
        "expert": task.expert,
        "started from": task.source and task.source + (f" ({task.transfer})" if task.transfer else ""),
        "reads from": _some(task.parents),
        "held-back accuracy": percent(task.accuracy),
        "held-back gain": None if task.gain is None else f"{task.gain:+.1f} dB",
        "score": None if task.score is None else f"{task.score:.1f}",
        "examples": f"{task.examples:,}",
        "size": f"{task.bytes / 1e6:.1f} MB",
    }


def _skipped(skipped: Sequence[Skipped]) -> str:
    return _some([f"{one.input} ({one.reason})" for one in skipped], 3)


def _ranked(values: Mapping[str, float], form: str) -> str:
    return _some([f"{name} {form.format(values[name])}" for name in sorted(values, key=lambda name: -values[name])], 5)


def _some(names: Sequence[str], most: int = MOST_LISTED) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def _facts(facts: Mapping[str, object]) -> Html:
    return table((), [(tag("b", name), value) for name, value in facts.items() if value not in (None, "")], 2)


def _card(title: str, *parts: object) -> Html:
    # Without these classes, Jupyter sets whatever lies between two dollar signs as mathematics.
    return tag("div", tag("p", tag("b", title)), *parts, class_="tex2jax_ignore mathjax_ignore")
