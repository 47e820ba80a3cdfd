"""The default gate: a task's class means and covariance. It needs no gradient step."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar, Self

import torch
from torch import Tensor

from expertgate.encoders import Encoder
from expertgate.gates.limit import held_back_state, joined_held_back, log_error_limit
from expertgate.gaussians import LENSES, Discriminant, Lens, Statistics, choose_sharpness
from expertgate.lesson import Lesson
from expertgate.state import State

WIDE = Lens(view=0, shrinkage=0.1)
CLOSE = Lens(view=1, shrinkage=0.6)
NOVELTY = Lens(view=1, shrinkage=0.3)
CLEAR_LEAD = 4  # In summed log loss.
ERROR_POWER = 0.75
POOLED_RANK, LEAST_POOLED_RANK, POOLED_ROWS = 128, 8, 6400
MOST_WEIGHT = 1000


class GaussianGate:
    needs_reference: ClassVar[bool] = False
    reads: ClassVar[str] = "features"
    grows: ClassVar[bool] = True

    def __init__(self, state: State, statistics: Statistics, encoder: Encoder) -> None:
        self.statistics = statistics
        self.views = encoder.views
        self.losses = state["losses"]
        self.limit = log_error_limit(state)

    @classmethod
    def fit(cls, lesson: Lesson, previous: State | None) -> State:
        if (trials := lesson.trials) is None:
            assert previous is not None
            return previous
        losses = trials.losses[[LENSES.index(WIDE), LENSES.index(CLOSE)]]
        return {
            "losses": losses + lesson.prior_share * previous["losses"] if previous else losses,
            **held_back_state(trials.nearest[LENSES.index(NOVELTY)], trials.labels, previous),
            **_ceiling(lesson),
        }

    @classmethod
    def merge(cls, states: Sequence[State], numbers: Sequence[Tensor], statistics: Statistics) -> State:
        ceilings = [state["ceiling"] for state in states if "ceiling" in state]
        return {
            "losses": torch.stack([state["losses"] for state in states]).sum(0),
            **joined_held_back(states, numbers),
            **({"ceiling": torch.stack(ceilings).amax()} if ceilings else {}),
        }

    def errors(self, features: Tensor) -> Tensor:
        """The distance to the nearest class, to the power at which ratios of errors match the autoencoder's."""
        return Discriminant(self.statistics, self.views, WIDE).log_distances(features).amin(1).mul(ERROR_POWER).exp()

    def accepts(self, features: Tensor) -> Tensor:
        return self._own.log_distances(features).amin(1) <= self.limit

    @classmethod
    def router(cls, gates: Sequence[Self]) -> PooledRouter:
        return PooledRouter(gates)

    @property
    def votes_close(self) -> bool:
        """A few classes hardly show which lens is better, and near a tie the close one loses less on slices."""
        wide, close = choose_sharpness(self.losses)[0]
        return len(self.statistics.counts) > 1 and bool(close < wide + CLEAR_LEAD)

    @cached_property
    def _own(self) -> Discriminant:
        return Discriminant(self.statistics, self.views, NOVELTY)


def _ceiling(lesson: Lesson) -> State:
    """The log error that nine in ten general photos exceed, if the bank has their statistics."""
    if lesson.reference is None:
        return {}
    photos = lesson.reference.sample(256, torch.Generator().manual_seed(0))
    errors = Discriminant(lesson.statistics, lesson.encoder.views, NOVELTY).log_distances(photos).amin(1)
    return {"ceiling": errors.quantile(0.1).float()}


class PooledRouter:
    """One discriminant over every class of every task, under the tasks' pooled covariance.

    The wide lens tells unlike tasks apart. Tasks that are slices of one subject differ as its classes do, and photos
    of those are told apart better through the close lens. So each task votes for a lens, by how they separated
    its own classes, and the tasks that a picture is near decide which lens it is seen through.
    """

    def __init__(self, gates: Sequence[GaussianGate]) -> None:
        pooled = pool([gate.statistics for gate in gates])
        self._discriminants = [Discriminant(pooled, gates[0].views, lens) for lens in (WIDE, CLOSE)]
        _, self._sharpnesses = choose_sharpness(torch.stack([gate.losses for gate in gates]).sum(0))
        self._votes_close = torch.tensor([gate.votes_close for gate in gates]).double()
        self.priors = torch.tensor([len(gate.statistics.counts) for gate in gates])
        self._owners = torch.repeat_interleave(self.priors)

    def probabilities(self, features: Tensor) -> Tensor:
        wide, close = (
            self._by_task(torch.softmax(-sharpness * discriminant.log_distances(features), dim=1))
            for discriminant, sharpness in zip(self._discriminants, self._sharpnesses, strict=True)
        )
        return torch.lerp(wide, close, (wide @ self._votes_close)[:, None])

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
    return Statistics(counts, means, torch.cat(factors), torch.stack(remainders).sum(0))
