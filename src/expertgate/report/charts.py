"""Heat maps as tables and plots as SVG: the browser sets any script, and every name can be searched for."""

from collections.abc import Mapping, Sequence
from math import ceil

from expertgate.results.markup import Html, tag
from expertgate.results.scores import Bin

MOST_NUMBERED = 20
"""With more columns than this, a cell shows its number only when it is pointed at."""
SHADES = 8
_PLOT = 240


def heat_map(cells: Mapping[str, Mapping[str, tuple[float, str]]], columns: Sequence[str], title: str) -> Html:
    """`cells[row][column]` is a strength from 0 to 1 and its text. A cell that is left out stays blank."""
    dense = len(columns) > MOST_NUMBERED

    def heading(name: str, scope: str) -> Html:
        return tag("th", tag("bdi", _short(name, 16 if dense else 24)), scope=scope, title=name)

    def cell(row: str, column: str) -> Html:
        if column not in cells[row]:
            return tag("td")
        strength, text = cells[row][column]
        hint = f"{_short(row)} → {_short(column)}: {text}"
        return tag("td", None if dense else text, class_=f"s{min(max(ceil(strength * SHADES), 0), SHADES)}", title=hint)

    head = tag("thead", tag("tr", tag("td"), *(heading(name, "col") for name in columns)))
    rows = (tag("tr", heading(row, "row"), *(cell(row, column) for column in columns)) for row in cells)
    return scrolling(tag("table", head, tag("tbody", *rows), class_="map dense" if dense else "map"), title)


def legend(low: str, high: str) -> Html:
    return tag("p", low, *(tag("i", class_=f"s{shade}") for shade in range(1, SHADES + 1)), high, class_="legend")


def scrolling(content: Html, title: str) -> Html:
    """Wide content scrolls by itself, by keyboard too, and leaves the page as wide as the screen."""
    return tag("div", content, class_="scroll", tabindex=0, role="region", aria_label=title)


def bar(share: float) -> Html:
    return tag("span", tag("i", style=f"width:{share:.0%}"), class_="bar")


def calibration_plot(bins: Sequence[Bin]) -> Html:
    """A dot's area grows with its pictures."""
    parts = []
    for tick in 0, 0.25, 0.5, 0.75, 1:
        x, y = _point(tick, tick)
        parts += [
            tag("path", d=f"M{x} 0V{_PLOT}M0 {y}H{_PLOT}", class_="grid"),
            tag("text", f"{tick:.0%}", x=x, y=_PLOT + 24),
            tag("text", f"{tick:.0%}", x=-26, y=y + 4),
        ]
    parts += [
        tag("path", d=f"M0 {_PLOT}L{_PLOT} 0", class_="ideal"),
        tag("text", "confidence", x=_PLOT / 2, y=_PLOT + 42),
        tag("text", "right answers", transform=f"translate(-48 {_PLOT / 2}) rotate(-90)"),
    ]
    most = max(one.pictures for one in bins)
    for one in bins:
        x, y = _point(one.confidence, one.accuracy)
        hint = tag("title", f"{one.confidence:.0%} confident, {one.accuracy:.0%} right, of {one.pictures:,}")
        parts.append(tag("circle", hint, cx=x, cy=y, r=round(2.5 + 7 * (one.pictures / most) ** 0.5, 1)))
    box = f"-62 -14 {_PLOT + 82} {_PLOT + 62}"
    return tag("svg", *parts, viewBox=box, role="img", aria_label="The share of right answers against confidence")


def _point(confidence: float, accuracy: float) -> tuple[float, float]:
    return round(confidence * _PLOT, 1), round((1 - accuracy) * _PLOT, 1)


def _short(name: str, most: int = 24) -> str:
    """Cut in the middle, since long names often differ only at the end."""
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"
