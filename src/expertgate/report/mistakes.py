"""The report's mistakes: each class's wrong answers and unknown pictures, or else the poorest outputs."""

from collections.abc import Iterator, Sequence

from expertgate.report.charts import scrolling
from expertgate.report.thumbnails import thumbnail
from expertgate.results.markup import Html, full_name, join, picture, table, tag
from expertgate.results.scores import Evaluation, Mistake

type _Class = tuple[str, str | None]


class Mistakes:
    def __init__(self, evaluation: Evaluation, mistakes: Sequence[Mistake], captions: Sequence[str]) -> None:
        self._evaluation, self._captions = evaluation, captions
        self._poorest = [one for one in mistakes if one.psnr is not None]
        classes = dict[_Class, list[Mistake]]()
        for one in mistakes:
            if one.psnr is None:
                classes.setdefault((one.task, one.label), []).append(one)
        self._classes = dict(sorted(classes.items(), key=lambda pair: -len(pair[1])))
        self._anchors = {key: f"mistakes-{number}" for number, key in enumerate(self._classes, 1)}

    def link(self, task: str, label: str | None) -> Html | None:
        """To a class's own, with their totals."""
        own = self._classes.get((task, label))
        return tag("a", _totals(own), href=f"#{self._anchors[task, label]}") if own else None

    def section(self) -> Iterator[Html]:
        yield tag("p", self._summary(), class_="note")
        if self._poorest:
            yield tag("p", "The outputs furthest from their targets, with a limit for each task.", class_="note")
            yield tag("div", *map(self._card, self._poorest), class_="cards wide")
        for key, own in self._classes.items():
            yield tag("h3", full_name(*key), " ", tag("small", _totals(own)), id=self._anchors[key])
            yield tag("div", *(self._card(one) for one in own if one.thumbnails), class_="cards")
            if rest := [(one.input, join(_verdicts(one))) for one in own if not one.thumbnails]:
                yield scrolling(table(["not shown", "answer"], rest, text_columns=2), "Mistakes with no thumbnail")

    def _summary(self) -> str:
        found = self._evaluation
        wrong = sum(one.count for one in found.confusions)
        unknown = sum(round(one.unknown * one.pictures) for one in found.tasks.values())
        if not (wrong or unknown or self._poorest):
            return "Every answer was right, and no input would be turned away."
        labelled = any(label is not None for _, label in self._classes)
        what = "got a wrong answer" if labelled else "went to the wrong task"
        both = sum(one.is_wrong and not one.known for own in self._classes.values() for one in own)
        order = " All are here, starting with the most confident." if self._classes else ""
        totals = f"Of {found.pictures:,} inputs, {wrong:,} {what}, and {unknown:,} would be turned away as unknown"
        return totals + (f" ({both:,} count as both)." if both else ".") + order

    def _card(self, mistake: Mistake) -> Html:
        shown = [*zip(mistake.thumbnails, self._captions, strict=False)]
        if mistake.psnr is None:
            views, title = [tag("div", thumbnail(image, view)) for image, view in shown], None
        else:  # JPEG's own faults would pass for the expert's.
            views = [tag("div", picture(image, view), tag("small", view)) for image, view in shown]
            title = tag("b", full_name(mistake.task, mistake.label), f": {mistake.psnr:.1f} dB")
        path = tag("small", tag("bdi", mistake.input), class_="path", title=mistake.input)
        return tag("figure", tag("div", *views, class_="views"), tag("figcaption", title, *_verdicts(mistake), path))


def _verdicts(mistake: Mistake) -> Iterator[Html]:
    if mistake.is_wrong:
        answer = full_name(mistake.as_task, mistake.as_label)
        yield tag("span", "taken for ", answer, f" ({mistake.confidence:.0%}) ", class_="wrong")
    if not mistake.known:
        yield tag("span", "unknown" if mistake.is_wrong or mistake.psnr is not None else "right, but unknown")


def _totals(mistakes: Sequence[Mistake]) -> str:
    counts = {"wrong": sum(one.is_wrong for one in mistakes), "unknown": sum(not one.known for one in mistakes)}
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
