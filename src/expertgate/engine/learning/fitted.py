"""A task's parts once they are fitted, and what the expert took from earlier ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from torch import Tensor

from expertgate.engine.learning.plan import Plan
from expertgate.engine.relatedness import LWF_ABOVE, compete, relatedness, source_weights
from expertgate.experts import Fit
from expertgate.gates import Gate, gate_type
from expertgate.kinds import Kind
from expertgate.results.intervals import Interval, interval
from expertgate.results.tasks import Overlap
from expertgate.runtime.state import State
from expertgate.training.folds import LEAST_TO_JUDGE
from expertgate.training.lesson import Lesson, Source
from expertgate.training.tally import independent_trials


class NewExpert(NamedTuple):
    fit: Fit
    sources: tuple[Source, ...] = ()
    parents: tuple[str, ...] = ()


@dataclass(frozen=True)
class NewGate:
    make: type[Gate]
    state: State
    lesson: Lesson

    @classmethod
    def fit(cls, kind: Kind, name: str, lesson: Lesson, previous: State | None = None) -> Self:
        return cls(gate_type(name), kind.fit_gate(gate_type(name), lesson, previous), lesson)

    def relatedness(self, older: Mapping[str, Gate]) -> dict[str, float]:
        return relatedness(*self._unseen, older) if self._can_judge else {}

    def compete(self, older: Mapping[str, Gate]) -> tuple[float | None, tuple[Overlap, ...]]:
        """The share of its task that it wins, and its overlaps. One picture can show an overlap, but no share."""
        routing, overlaps = compete(*self._unseen, older) if self.lesson.folds.each else (None, ())
        return routing if self._can_judge else None, overlaps

    def interval(self, share: float) -> Interval:
        """Of a share of the examples that it is judged on."""
        return interval(share, independent_trials(self.lesson.held.folds.groups[self.lesson.folds.first[0]]))

    @property
    def _can_judge(self) -> bool:
        return len(self.lesson.folds.first[0]) >= (1 if self.lesson.folds.prior is None else LEAST_TO_JUDGE)

    @cached_property
    def _unseen(self) -> tuple[Gate, Tensor]:
        """The gate as it is without the first fold's validation examples, and those examples."""
        fold = self.lesson.folds.each[0]
        gate = self.make(self.state, fold.statistics, self.lesson.encoder)
        return gate, getattr(self.lesson.held, gate.reads)[fold.validation]


def choose_sources(plan: Plan, lesson: Lesson, related: Mapping[str, float]) -> tuple[Source, ...]:
    """Any classifier can teach another. Other experts can only take over weights of their own type."""
    classifies, sources = bool(lesson.classes), []
    usable = {name: related[name] for name in related if classifies or plan.candidates[name].expert_type == plan.expert}
    for name, weight in source_weights(usable, plan.sources).items():
        task, transfer = plan.candidates[name], "lwf" if classifies and related[name] > LWF_ABOVE else "fine-tune"
        predict = plan.loader.expert(plan.before, task).predict if task.expert else None
        sources.append(Source(name, transfer, weight, plan.loader.state(task, task.expert), predict))
    return tuple(sources)


def choose_parents(plan: Plan, related: Mapping[str, float]) -> tuple[str, ...]:
    by_relatedness = [name for name in related if name in plan.columns]
    return tuple(by_relatedness[: plan.parents] if isinstance(plan.parents, int) else plan.columns)
