"""The report's sections."""

from collections import defaultdict
from collections.abc import Iterator
from importlib.resources import files

from PIL.Image import Image

from expertgate.errors import a
from expertgate.kinds import Kind
from expertgate.report.charts import MOST_NUMBERED, bar, calibration_plot, heat_map, legend, scrolling
from expertgate.report.mistakes import Mistakes
from expertgate.report.thumbnails import thumbnail
from expertgate.results.answers import ACCEPT
from expertgate.results.markup import Html, full_name, join, table, tag
from expertgate.results.scores import Confusion, Details, Evaluation, confusions_table, scores_table

MOST_LISTED = 10
MOST_SKIPPED = 100
MOST_OPEN = 30
"""With more classes than this in all, each task's table starts folded."""
OPENING = '<!doctype html>\n<html lang="en"><meta charset="utf-8"><meta name="generator" content="expertgate report">'
"""Every report starts with this, and is known by it."""
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def page(name: str, kind: Kind, evaluation: Evaluation) -> str:
    details = evaluation.details
    assert details is not None
    mistakes = Mistakes(evaluation, details.mistakes, kind.display.thumbnails)
    sections = {
        "Tasks": _tasks(evaluation),
        "Routing": _routing(evaluation),
        "Classes": _classes(evaluation, details, mistakes),
        "Relatedness": _relatedness(details),
        "Calibration": _calibration(evaluation, details),
        "Strangers": _strangers(evaluation),
        "Findings": _findings(details),
        "Mistakes": mistakes.section(),
        "Skipped": _skipped(evaluation),
    }
    filled = {title: content for title, parts in sections.items() if (content := join(parts))}
    figures = {"tasks": str(len(evaluation.tasks)), **evaluation.formatted()}
    headline = (heading for heading in figures if not heading.startswith(("oracle", "input")))
    body = tag(
        "body",
        tag("h1", name),
        _note(f"An evaluation of {a(kind.name)} bank, with no task label. Every task counts the same."),
        tag("dl", *(tag("div", tag("dt", heading), tag("dd", figures[heading])) for heading in headline)),
        tag("nav", *(tag("a", title, href=f"#{title.lower()}") for title in filled)),
        *(tag("section", tag("h2", title), content, id=title.lower()) for title, content in filled.items()),
    )
    return document(f"{name}: evaluation", body)


def document(title: str, body: Html) -> str:
    head = [
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", Html(files(__package__).joinpath("page.css").read_text("utf-8"))),
    ]
    return f"{OPENING}{join(head)}{body}</html>\n"


def _tasks(evaluation: Evaluation) -> Iterator[Html]:
    quality = ""
    if evaluation.accuracy is not None:
        quality = (
            "Both accuracies need the right task and label: one counts every picture the same, and the balanced one "
            "every class. The oracle is told the task, and counts pictures. "
        )
    elif evaluation.psnr is not None:
        quality = (
            "PSNR (higher is better) and L1 (out of 255, lower is better) compare the output with its target. "
            "The input's are what doing nothing would score; the oracle is told the task. "
        )
    yield _note(
        f"Routing is the share sent to the right task. {quality}"
        "Unknown is the share that would be rejected; the other measures force an answer. In brackets are 95% "
        f"intervals, from {evaluation.groups:,} independent groups of pictures: shots of one object count as one."
    )
    yield scrolling(scores_table(evaluation), "Scores by task")


def _routing(evaluation: Evaluation) -> Iterator[Html]:
    routed, totals = evaluation.routed, {task: scores.pictures for task, scores in evaluation.tasks.items()}
    columns = list(dict.fromkeys([*routed, *(chosen for row in routed.values() for chosen in row)]))
    # The square root keeps a few strays visible beside a full diagonal.
    cells = {task: {to: ((n / totals[task]) ** 0.5, f"{n:,}") for to, n in routed[task].items()} for task in routed}
    yield _note("Each row counts one task's pictures by the task that the gates chose.")
    yield heat_map(cells, columns, "Routing confusion matrix")
    yield legend("a few of the row", "all")
    if len(columns) > MOST_NUMBERED and (astray := evaluation.misrouted()):
        yield confusions_table(astray[:MOST_LISTED])


def _classes(evaluation: Evaluation, details: Details, mistakes: Mistakes) -> Iterator[Html]:
    if evaluation.accuracy is None:
        return
    wrong = defaultdict[tuple[str, str | None], list[Confusion]](list)
    for confusion in evaluation.confusions:
        wrong[confusion.task, confusion.label].append(confusion)
    unfolded = "" if sum(map(len, details.classes.values())) <= MOST_OPEN else None
    yield _note("Each task's classes, from the least accurate up.")
    for task, counts in details.classes.items():
        right = {label: count - sum(one.count for one in wrong[task, label]) for label, count in counts.items()}
        rows = []
        for share, label in sorted((right[label] / counts[label], label) for label in counts):
            taken_for = join(_taken_for(one) for one in wrong[task, label][:1])
            accuracy = join([bar(share), f"{share:.1%}"])
            rows.append((label, taken_for, mistakes.link(task, label), accuracy, f"{counts[label]:,}"))
        summary = tag("summary", tag("bdi", task), " ", tag("small", f"{evaluation.tasks[task].accuracy:.1%}"))
        content = table(["class", "most often taken for", "mistakes", "accuracy", "pictures"], rows, text_columns=3)
        yield tag("details", summary, scrolling(content, f"Classes of {task}"), open=unfolded)


def _taken_for(one: Confusion) -> Html:
    name = tag("bdi", one.as_label) if one.as_task == one.task else full_name(one.as_task, one.as_label)
    return join([name, " ", tag("small", f"({one.count:,})")])


def _relatedness(details: Details) -> Iterator[Html]:
    related = details.relatedness
    columns = list(dict.fromkeys([*related, *next(iter(related.values()))]))
    # Relatedness falls without limit. The ratio of the errors, own to other's, stays between 0 and about 1.
    cells = {
        task: {other: (1 / max(2 - value, 1), f"{value:.{2 if value > -10 else 0}f}") for other, value in row.items()}
        for task, row in related.items()
    }
    yield _note(
        "How well each column's gate explains a row's test pictures, beside the row's own gate (Expert Gate's "
        "equation 2). 1 is as well; 0 is twice the error; there is no lower limit."
    )
    yield heat_map(cells, columns, "Relatedness heat map")
    yield legend("-6 or less", "1")
    if len(columns) > MOST_NUMBERED:
        pairs = [(task, other, value) for task, row in related.items() for other, value in row.items() if other != task]
        closest = sorted(pairs, key=lambda pair: -pair[2])[:MOST_LISTED]
        yield table(["task", "closest to", "relatedness"], [(*pair[:2], f"{pair[2]:.2f}") for pair in closest], 2)


def _calibration(evaluation: Evaluation, details: Details) -> Iterator[Html]:
    right = "the task is right" if evaluation.accuracy is None else "both the task and the label are right"
    yield _note(
        f"Confidence is the probability that {right}. Dots below the diagonal are overconfident, and larger dots hold "
        f"more pictures. The expected calibration error is {evaluation.calibration_error:.3f}."
    )
    rows = [(f"{one.confidence:.1%}", f"{one.accuracy:.1%}", f"{one.pictures:,}") for one in details.calibration]
    numbers = table(["confidence", "right", "pictures"], rows, text_columns=0)
    yield tag("div", calibration_plot(details.calibration), numbers, class_="beside")


def _strangers(evaluation: Evaluation) -> Iterator[Html]:
    if strangers := evaluation.strangers:
        yield _note(
            f"{strangers.summary()}. That is the probability that a stranger is more novel than one of the tasks' own "
            f"pictures. Each row is a setting of accept, whose default is {ACCEPT}."
        )
        yield scrolling(table(*strangers.table()), "Settings of accept")


def _findings(details: Details) -> Iterator[Html]:
    if details.findings:
        yield _note("The worst faults that were found in each task, under their heat maps.")
    for task, own in details.findings.items():
        yield tag("h3", tag("bdi", task))
        yield tag("div", *(_finding(name, image) for name, image in own.items()), class_="cards")


def _finding(name: str, image: Image) -> Html:
    view = tag("div", tag("div", thumbnail(image, "heat map")), class_="views")
    return tag("figure", view, tag("figcaption", tag("small", tag("bdi", name), class_="path", title=name)))


def _skipped(evaluation: Evaluation) -> Iterator[Html]:
    if skipped := evaluation.skipped:
        shown = f" These are the first {MOST_SKIPPED}." if skipped[MOST_SKIPPED:] else ""
        yield _note(f"No measure counts the {len(skipped):,} that could not be used.{shown}")
        yield table(["input", "reason"], [(one.input, one.reason) for one in skipped[:MOST_SKIPPED]], text_columns=2)


def _note(text: str) -> Html:
    return tag("p", text, class_="note")
