"""The default expert: a linear discriminant on the task's own statistics."""

from collections.abc import Sequence
from functools import reduce
from operator import add

import torch
from torch import Tensor

from expertgate.experts import Encoded, Encoder, Expert, Fit, Lesson, State, Statistics
from expertgate.gaussians.discriminant import Discriminant
from expertgate.gaussians.kernel import KernelRidge, added_losses, choose_say
from expertgate.gaussians.validation import METRICS, choose_temperature
from expertgate.training import Tally
from expertgate.training.folds import FOLDS

# Metrics with nearly the same loss share the vote. Picking one would let a single example swing the whole expert.
EVIDENCE = 0.2
LEAST_VOTE = 0.05
LEAST_SEEN = 0.6


class LinearExpert(Expert):
    grows = True

    def __init__(self, state: State, statistics: Statistics, encoder: Encoder) -> None:
        losses, betas = choose_temperature(state["losses"])
        says = _votes(losses) * betas * _boldness(max(Tally.from_state(state).seen, LEAST_SEEN))
        voters = zip(METRICS, says.tolist(), strict=True)
        self._voters = [(say, Discriminant(statistics, encoder.layer_groups, metric)) for metric, say in voters if say]
        self._second_opinion = KernelRidge(statistics, statistics.variances())
        self._say = choose_say(state.get("kernel_losses"), statistics)

    @classmethod
    def fit(cls, lesson: Lesson, previous: State | None) -> Fit:
        folds = lesson.folds
        if validated := folds.cross_validation:
            losses, tally = validated.losses, folds.tally(validated.right, folds.each)
            if previous:
                losses = losses + folds.prior_share * previous["losses"]
                earlier = Tally.from_state(previous)
                # The user's own set may be the same as last time, and must not count twice.
                earlier = earlier.without(tally.tried > 0) if lesson.validation else earlier
                tally = earlier.followed_by(tally, validated.lost)
        else:
            assert previous
            losses, tally = previous["losses"], Tally.from_state(previous)
            tally = tally.renumber(torch.arange(len(tally.tried)), folds.classes)
        kernel = validated.kernel_losses if validated else None, (previous or {}).get("kernel_losses")
        return _fit(losses, tally, *kernel)

    @classmethod
    def merge(cls, states: Sequence[State], numbers: Sequence[Tensor]) -> State:
        classes = int(torch.cat([*numbers]).max()) + 1
        tallies = (Tally.from_state(state).renumber(own, classes) for state, own in zip(states, numbers, strict=True))
        losses = torch.stack([state["losses"] for state in states]).sum(0)
        return _fit(losses, reduce(add, tallies), *(state.get("kernel_losses") for state in states)).state

    @classmethod
    def regroup(cls, state: State, numbers: Tensor) -> Fit:
        tally = Tally.from_state(state).renumber(numbers, int(numbers.max()) + 1)
        return _fit(state["losses"], tally, state.get("kernel_losses"))

    def predict(self, batch: Encoded) -> Tensor:
        return self._probabilities(batch.features)

    def log_probabilities(self, features: Tensor) -> Tensor:
        return self._probabilities(features).clamp(min=1e-30).log()

    def _probabilities(self, features: Tensor) -> Tensor:
        logits = -torch.stack([weight * voter.log_distances(features) for weight, voter in self._voters]).sum(0)
        p = logits.softmax(dim=1)
        return self._second_opinion(p, features, p.amax(dim=1), torch.full_like(p[:, 0], self._say))


def _fit(losses: Tensor, tally: Tally, *kernel_losses: Tensor | None) -> Fit:
    state = {"losses": losses, **tally.state(), **added_losses(*kernel_losses)}
    return Fit(state, tally=tally.voted(_votes(choose_temperature(losses)[0])))


def _boldness(seen: float) -> float:
    """The temperature suits folds, which had `seen` only a share of the task, and so had more reason to doubt.

    A share below that of even folds means few and large groups, each of which teaches much.
    """
    return max(1, (1 - 1 / FOLDS) / seen) / seen


def _votes(losses: Tensor) -> Tensor:
    votes = torch.softmax(-EVIDENCE * losses, dim=0)
    votes = votes * (votes >= LEAST_VOTE)
    return votes / votes.sum()
