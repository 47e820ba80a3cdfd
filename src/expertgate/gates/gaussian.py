"""The default gate: a task's class means and covariance. It needs no gradient step."""

from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from operator import add
from typing import Self

import torch
from torch import Tensor

from expertgate.encoders.encoder import Encoder
from expertgate.gates import Gate, Verdict
from expertgate.gates.strangeness import Leeway, Strangeness, Validated, landmarks_for
from expertgate.gates.threshold import Threshold, joined_validation, validation_state
from expertgate.gaussians.centres import Centres
from expertgate.gaussians.discriminant import Discriminant, Metric
from expertgate.gaussians.kernel import KernelRidge, added_losses, choose_say
from expertgate.gaussians.statistics import Statistics
from expertgate.gaussians.validation import METRICS, choose_temperature
from expertgate.runtime.state import State
from expertgate.training.lesson import Lesson

ALL_LAYERS = Metric(group=0, shrinkage=0.1)
DEEP_LAYERS = Metric(group=1, shrinkage=0.6)
NOVELTY = Metric(group=1, shrinkage=0.3)
CLEAR_LEAD = 4  # In summed log loss.
ERROR_POWER = 0.75
POOLED_RANK, LEAST_POOLED_RANK, POOLED_ROWS = 128, 8, 6400
MOST_WEIGHT = 1000


class GaussianGate(Gate):
    staged = True

    def __init__(self, state: State, statistics: Statistics, encoder: Encoder) -> None:
        self.statistics = statistics
        self.layer_groups = encoder.layer_groups
        self.losses = state["losses"]
        self.say = choose_say(state.get("kernel_losses"), statistics)
        self._state = state

    @classmethod
    def fit(cls, lesson: Lesson, previous: State | None) -> State:
        if (validated := lesson.folds.cross_validation) is None:
            assert previous is not None
            return {**previous, **_strangeness(lesson, previous)}
        losses = validated.losses[[METRICS.index(ALL_LAYERS), METRICS.index(DEEP_LAYERS)]]
        losses = losses + lesson.folds.prior_share * previous["losses"] if previous else losses
        errors = validation_state(validated.nearest[METRICS.index(NOVELTY)], validated.labels, previous)
        kernel = added_losses(validated.kernel_losses, (previous or {}).get("kernel_losses"))
        return {"losses": losses, **kernel, **errors, **_ceiling(lesson), **_strangeness(lesson, previous)}

    @classmethod
    def merge(cls, gates: Sequence[Self], numbers: Sequence[Tensor], statistics: Statistics) -> State:
        states = [gate._state for gate in gates]
        ceilings = [state["ceiling"] for state in states if "ceiling" in state]
        ceiling = {"ceiling": torch.stack(ceilings).amax()} if ceilings else {}
        slack = {"slack": torch.stack([state["slack"] for state in states]).amin()} if "slack" in states[0] else {}
        losses = torch.stack([state["losses"] for state in states]).sum(0)
        parts = []
        for gate, own in zip(gates, numbers, strict=True):
            if validated := Validated.from_state(gate._state):
                before = torch.bincount(own + 1, gate.statistics.counts, len(statistics.counts) + 1)[1:].float()
                parts.append(validated.renumber(own).grown(before, statistics, gate.layer_groups))
        measures = reduce(add, parts).state() if len(parts) == len(states) else {}
        kernel = added_losses(*(state.get("kernel_losses") for state in states))
        return {"losses": losses, **kernel, **joined_validation(states, numbers), **ceiling, **slack, **measures}

    def errors(self, features: Tensor) -> Tensor:
        """The distance to the nearest class, to the power at which ratios of errors match the autoencoder's."""
        nearest = Discriminant(self.statistics, self.layer_groups, ALL_LAYERS).log_distances(features).amin(1)
        return (ERROR_POWER * nearest).exp()

    def judge(self, features: Tensor) -> Verdict:
        return self._judge(features)

    @classmethod
    def router(cls, gates: Sequence[Self]) -> PooledRouter:
        return PooledRouter(gates)

    @property
    def prefers_deep(self) -> bool:
        """Whether its classes validated better, or nearly as well, on the deep layers. Near a tie, those are safer."""
        by_all, by_deep = choose_temperature(self.losses)[0]
        return len(self.statistics.counts) > 1 and bool(by_deep < by_all + CLEAR_LEAD)

    @cached_property
    def _judge(self) -> Callable[[Tensor], Verdict]:
        """By strangeness where the task was validated by it, and else by the distance to the nearest class."""
        if validated := Validated.from_state(self._state):
            return Strangeness(validated, self.statistics, self.layer_groups)
        threshold, own = Threshold(self._state), Discriminant(self.statistics, self.layer_groups, NOVELTY)

        def by_errors(features: Tensor) -> Verdict:
            return threshold(own.log_distances(features).amin(1))

        if "leeway" not in self._state:
            return by_errors
        leeway = Leeway(self._state["leeway"], self.statistics, self.layer_groups)
        return lambda features: leeway(features, by_errors(features))


def _strangeness(lesson: Lesson, previous: State | None) -> State:
    """The validation examples' measures, for a task with classes."""
    folds, groups, earlier = lesson.folds, lesson.encoder.layer_groups, Validated.from_state(previous or {})
    if earlier and folds.prior:
        earlier = earlier.grown(folds.prior.counts, lesson.statistics, groups)
        later = Validated.run(folds.validations, earlier.landmarks, groups) if folds.each else None
        return (earlier.followed_by(later) if later else earlier).state()
    if previous or not lesson.classes:
        return {}
    return Validated.run(folds.validations, landmarks_for(lesson.context), groups).state()


def _ceiling(lesson: Lesson) -> State:
    """The log error that nine in ten general photos exceed, if the bank has their statistics."""
    if lesson.context.reference is None:
        return {}
    photos = lesson.context.reference.sample(256, torch.Generator().manual_seed(0))
    errors = Discriminant(lesson.statistics, lesson.encoder.layer_groups, NOVELTY).log_distances(photos).amin(1)
    return {"ceiling": errors.quantile(0.1).float()}


class PooledRouter:
    """One discriminant over every class of every task, under the tasks' pooled covariance.

    p(task | x) = (1 - w) p_all(task | x) + w p_deep(task | x), where w = sum of p_all over the tasks that prefer deep.

    All the layer groups, lightly shrunk, best separate tasks of different subjects. Tasks that split one subject
    differ as its classes do, and the deep groups, strongly shrunk, separate those better. A picture whose task is still
    in doubt gets the second opinion of `gaussians.kernel`.
    """

    def __init__(self, gates: Sequence[GaussianGate]) -> None:
        pooled = pool(tasks := [gate.statistics for gate in gates])
        self._discriminants = [Discriminant(pooled, gates[0].layer_groups, one) for one in (ALL_LAYERS, DEEP_LAYERS)]
        self._second_opinion = KernelRidge(pooled, torch.stack([task.variances() for task in tasks]).mean(0))
        _, self._betas = choose_temperature(torch.stack([gate.losses for gate in gates]).sum(0))
        self._prefers_deep = torch.tensor([gate.prefers_deep for gate in gates]).double()
        self._says = torch.tensor([gate.say for gate in gates]).double()
        self.priors = torch.tensor([len(gate.statistics.counts) for gate in gates])
        self._owners = torch.repeat_interleave(self.priors)

    def probabilities(self, features: Tensor) -> Tensor:
        by_all, by_deep = (
            torch.softmax(-beta * discriminant.log_distances(features), dim=1)
            for discriminant, beta in zip(self._discriminants, self._betas, strict=True)
        )
        by_class = torch.lerp(by_all, by_deep, (self._by_task(by_all) @ self._prefers_deep)[:, None])
        by_task = self._by_task(by_class)
        return self._by_task(self._second_opinion(by_class, features, by_task.amax(dim=1), by_task @ self._says))

    def _by_task(self, by_class: Tensor) -> Tensor:
        return by_class.new_zeros(len(by_class), len(self.priors)).index_add(1, self._owners, by_class)


def pool(tasks: Sequence[Statistics]) -> Statistics:
    """All the classes, and the sum of the scatters. No task counts as more than `MOST_WEIGHT` examples.

    The more tasks there are, the fewer directions each adds, which keeps a large bank quick to open.
    """
    factors, remainders, rank = [], [], max(LEAST_POOLED_RANK, min(POOLED_RANK, POOLED_ROWS // len(tasks)))
    for task in tasks:
        weight = min(1, MOST_WEIGHT / int(task.counts.sum()))
        factor = task.factor.float()
        factors.append(weight**0.5 * factor[:rank])
        remainders.append(weight * (task.remainder + factor[rank:].square().sum(0)))
    counts, means = torch.cat([task.counts for task in tasks]), torch.cat([task.means for task in tasks])
    numbers = torch.arange(len(counts)).split([len(task.counts) for task in tasks])
    centres = [task.centres and task.centres.renumber(own) for task, own in zip(tasks, numbers, strict=True)]
    return Statistics(
        counts, means, torch.cat(factors), torch.stack(remainders).sum(0), centres=Centres.joined(centres)
    )
