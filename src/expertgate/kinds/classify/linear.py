"""The default expert: a linear discriminant on the task's own statistics."""

from collections.abc import Sequence

import torch
from torch import Tensor

from expertgate.experts import Encoded, Encoder, Expert, Fit, Lesson, State, Statistics
from expertgate.gaussians.discriminant import Discriminant
from expertgate.gaussians.validation import METRICS, choose_temperature

# Metrics with nearly the same loss share the vote. Picking one would let a single example swing the whole expert.
EVIDENCE = 0.2
LEAST_VOTE = 0.05


class LinearExpert(Expert):
    grows = True

    def __init__(self, state: State, statistics: Statistics, encoder: Encoder) -> None:
        losses, betas = choose_temperature(state["losses"])
        voters = zip(METRICS, (_votes(losses) * betas).tolist(), strict=True)
        self._voters = [(say, Discriminant(statistics, encoder.layer_groups, metric)) for metric, say in voters if say]

    @classmethod
    def fit(cls, lesson: Lesson, previous: State | None) -> Fit:
        state = dict(previous or {})
        if validated := lesson.folds.cross_validation:
            new = {"losses": validated.losses, "hits": validated.hits, "tried": torch.tensor(len(validated.labels))}
            state = {name: lesson.folds.prior_share * state.get(name, 0) + tensor for name, tensor in new.items()}
        votes = _votes(choose_temperature(state["losses"])[0])
        return Fit(state, min(1.0, float(votes @ state["hits"] / state["tried"])))

    @classmethod
    def merge(cls, states: Sequence[State], numbers: Sequence[Tensor]) -> State:
        return {name: torch.stack([state[name] for state in states]).sum(0) for name in states[0]}

    def logits(self, features: Tensor) -> Tensor:
        return -torch.stack([weight * voter.log_distances(features) for weight, voter in self._voters]).sum(0)

    def predict(self, batch: Encoded) -> Tensor:
        return self.logits(batch.features).softmax(dim=1)


def _votes(losses: Tensor) -> Tensor:
    votes = torch.softmax(-EVIDENCE * losses, dim=0)
    votes = votes * (votes >= LEAST_VOTE)
    return votes / votes.sum()
