"""Which pictures go on to an encoder's next stage, and how two stages answer together. Export traces the same."""

from collections.abc import Sequence
from math import inf

import torch
from torch import Tensor

from expertgate.gates import Verdict
from expertgate.store.manifest import TaskRecord

USUAL, WEIGHT = 0.5, 6  # The share of mistakes that the last stage mends, and how many mistakes that belief is worth.
LEAST = 0.1
SAY = 0.25  # That of the stage before, in a later stage's answer.
AGREEMENT = 0.6  # The correlation of two stages' novelty, for a task's own pictures.
FAMILIAR, FOREIGN = 0.93, 0.999  # In novelty. Between the two, a cheap look does not say whether a picture is known.
REMOTE = 1.5  # To a small network, a known class in a new style is nearly as remote as a stranger.


def mendable(tasks: Sequence[TaskRecord], stage: int) -> Tensor:
    """(tasks,): the share of a stage's mistakes that the last stage avoids, by each task's folds.

    It is infinite for a task that was given an expert of another type, which only the last stage has.
    """
    shares = []
    for task in tasks:
        glance, share = task.glances[stage], USUAL
        if glance.accuracy is not None and task.accuracy is not None:
            before, after = (task.examples * (1 - one) for one in (glance.accuracy, task.accuracy))
            share = max(LEAST, (before - after + WEIGHT * USUAL) / (before + WEIGHT))
        shares.append(share if glance.expert_type == task.expert_type else inf)
    return torch.tensor(shares, dtype=torch.double)


def in_doubt(task: Tensor, label: Tensor, mends: Tensor, verdict: Verdict, wanted: Tensor, price: float) -> Tensor:
    """(pictures,), bool, from the probabilities of the chosen task, and of the label within it.

    A picture goes on if that is expected to raise its chance of a right answer by `price`, or if it is nearly unknown.
    A plain stranger does not, unless an answer is `wanted` for it.
    """
    gain = USUAL * (1 - task) + mends * (1 - label).clamp(min=1e-9)
    foreign = (verdict.novelty > FOREIGN) & (verdict.remoteness > REMOTE) & ~wanted
    return ((gain > price) | (verdict.novelty > FAMILIAR)) & ~foreign


def together(later: Tensor, earlier: Tensor) -> Tensor:
    """The weighted geometric mean of two stages' probabilities, (pictures, classes)."""
    product = later ** (1 - SAY) * earlier.clamp(min=1e-30) ** SAY
    return product / product.sum(dim=1, keepdim=True)


def novelty_together(later: Tensor, earlier: Tensor) -> Tensor:
    """The weighted mean of two stages' log odds, widened again to the spread that each has by itself."""
    spread = (1 - 2 * (1 - AGREEMENT) * SAY * (1 - SAY)) ** 0.5
    return torch.sigmoid(later.logit(1e-4).lerp(earlier.logit(1e-4), SAY) / spread)
