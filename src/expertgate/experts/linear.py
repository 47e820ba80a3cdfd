"""The default expert: a linear discriminant on the task's own statistics."""

from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor

from expertgate.encoders import Encoded, Encoder
from expertgate.experts.protocol import Expert, Fit
from expertgate.gaussians import LENSES, Discriminant, Statistics, choose_sharpness
from expertgate.lesson import Lesson
from expertgate.state import State

# Lenses with nearly the same loss share the vote. Picking one would let a single example swing the whole expert.
EVIDENCE = 0.2
LEAST_VOTE = 0.05


class LinearExpert(Expert):
    grows: ClassVar[bool] = True

    def __init__(self, state: State, statistics: Statistics, encoder: Encoder) -> None:
        losses, sharpnesses = choose_sharpness(state["losses"])
        self._voters = [
            (float(vote * sharpness), Discriminant(statistics, encoder.views, lens))
            for lens, vote, sharpness in zip(LENSES, _votes(losses), sharpnesses, strict=True)
            if vote > 0
        ]

    @classmethod
    def fit(cls, lesson: Lesson, previous: State | None) -> Fit:
        state = dict(previous or {})
        if trials := lesson.trials:
            new = {"losses": trials.losses, "hits": trials.hits, "tried": torch.tensor(len(trials.labels))}
            state = {name: lesson.prior_share * state.get(name, 0) + tensor for name, tensor in new.items()}
        votes = _votes(choose_sharpness(state["losses"])[0])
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
