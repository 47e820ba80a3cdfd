"""Heat maps for a report, from a kind whose answers have them."""

from collections import defaultdict
from copy import replace
from functools import partial
from heapq import nlargest
from typing import Any

from PIL import Image

from expertgate.inputs import Item
from expertgate.kinds import Outcome
from expertgate.results.answers import Answer
from expertgate.results.heat import overlaid

MOST = 6  # For each task.


class Findings:
    """The hottest of the pictures that were rightly failed."""

    def __init__(self) -> None:
        self._hottest = defaultdict[str, list[tuple[float, Item]]](list)

    def add(self, outcome: Outcome) -> None:
        if outcome.is_right and outcome.answer.heat is not None and outcome.answer.extra.get("boxes"):
            own = [*self._hottest[outcome.task], (float(outcome.answer.heat.max()), under_heat(outcome))]
            self._hottest[outcome.task] = nlargest(MOST, own, key=lambda pair: pair[0])

    def items(self) -> dict[str, list[Item]]:
        return {task: [item for _, item in own] for task, own in self._hottest.items()}


def under_heat(outcome: Outcome) -> Item:
    """Its item, which loads with the answer's heat map over it if there is one."""
    item, answer = outcome.item, outcome.answer
    return item if answer.heat is None else replace(item, picture=partial(_drawn, item, answer))


def _drawn(item: Item, answer: Answer) -> Image.Image:
    boxes: Any = answer.extra.get("boxes", ())
    assert answer.heat is not None
    return overlaid(item.load(), answer.heat, boxes)
