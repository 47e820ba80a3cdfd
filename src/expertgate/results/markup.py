"""HTML for notebooks and reports. Text is escaped unless it is `Html`, which only `tag` makes."""

import base64
import io
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING

from expertgate.errors import name_some

if TYPE_CHECKING:
    from PIL.Image import Image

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
        styles = (_LEFT if at < text_columns else None for at in range(len(cells)))
        return tag("tr", *(tag(name, cell, style=next(styles)) for cell in cells))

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


def ranked(values: Mapping[str, float], form: str) -> str:
    best = sorted(values, key=lambda name: -values[name])
    return name_some((f"{name} {form.format(values[name])}" for name in best), 5)


def facts(found: Mapping[str, object]) -> Html:
    return table((), [(tag("b", name), value) for name, value in found.items() if value not in (None, "")], 2)


def card(title: str, *parts: object) -> Html:
    # Without these classes, Jupyter sets whatever lies between two dollar signs as mathematics.
    return tag("div", tag("p", tag("b", title)), *parts, class_="tex2jax_ignore mathjax_ignore")
