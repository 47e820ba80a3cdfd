"""Drift: many inputs that fall just outside one task."""

import logging
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import Literal

from expertgate.results.answers import ACCEPT, Drift, Prediction
from expertgate.store.manifest import TaskRecord

LATEST = 500  # Inputs of a task that are remembered.
LEAST, SHARE, SPREAD = 8, 0.1, 4

logger = logging.getLogger(__name__)

type _Place = Literal["inside", "outside", "far"]


class Monitor:
    """Remembers where each task's latest inputs fell. A task that is taught more starts afresh."""

    def __init__(self) -> None:
        self._places = defaultdict[TaskRecord, deque[_Place]](lambda: deque(maxlen=LATEST))
        self._said = set[TaskRecord]()

    def watching(self, tasks: Iterable[TaskRecord], predictions: Iterable[Prediction]) -> Iterator[Prediction]:
        """The same predictions. Drift is logged once, and not on a run's first few, which may all be of one class."""
        records, seen = {task.name: task for task in tasks}, set[TaskRecord]()
        for count, one in enumerate(predictions, 1):
            nearest = one.near or one.task or max(one.tasks, key=one.tasks.__getitem__, default="")
            if one.novelty is not None and (task := records.get(nearest)):
                self._places[task].append("inside" if one.novelty <= ACCEPT else "outside" if one.near else "far")
                seen.add(task)
            if count % LATEST == 0:
                self._say(seen)
            yield one
        self._say(seen)

    def drift(self, task: TaskRecord) -> Drift | None:
        """A few strangers among many fall near a task by chance. A new source reaches from inside it to far away."""
        counts = Counter(tuple(self._places.get(task, ())))
        alike = counts["inside"] + counts["outside"]
        by_chance = counts["far"] / (SPREAD if SPREAD * counts["inside"] >= counts["outside"] else 1)
        needed = max(LEAST, SHARE * alike + (SHARE * alike) ** 0.5, by_chance)
        return Drift(task.name, alike, counts["outside"]) if counts["outside"] >= needed else None

    def _say(self, tasks: set[TaskRecord]) -> None:
        for task in tasks - self._said:
            if found := self.drift(task):
                self._said.add(task)
                logger.warning(found)
