"""From the gates' scores to choices."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from expertgate.gates import Gate, Router, Verdict
from expertgate.results.answers import ACCEPT

LIVE_WINDOW = 8
"""For games and live streams."""


@dataclass(frozen=True)
class Routes:
    probabilities: Tensor
    """(pictures, tasks)"""
    chosen: Tensor
    """(pictures,): the most probable task."""
    verdict: Verdict
    """That task's. The probabilities alone cannot say "none"."""
    labels: Tensor | None = None
    """(pictures,): that task's class where a person has given it, and else -1."""

    def known(self, accept: float = ACCEPT) -> Tensor:
        """(pictures,), bool."""
        return self.verdict.novelty <= accept

    def asked(self, threshold: float | None) -> Tensor:
        """(pictures, tasks), bool: the chosen expert, and every other whose gate is above `threshold`."""
        chosen = self.chosen[:, None] == torch.arange(self.probabilities.shape[1])
        return chosen if threshold is None else chosen | (self.probabilities > threshold)

    def revise(self, rows: Tensor, later: Routes) -> None:
        """Put another stage's in the place of these rows."""
        columns = zip(*((one.probabilities, one.chosen, *one.verdict) for one in (self, later)), strict=True)
        for own, new in columns:
            own[rows] = new


class Window:
    """Smooths the gates' decision over the last `length` inputs of a run, by adding up their scores."""

    def __init__(self, length: int) -> None:
        self.length = length
        self._router: Router | None = None
        self._earlier = torch.empty(0)

    def smooth(self, router: Router, probabilities: Tensor) -> Tensor:
        if self.length == 1:
            return probabilities
        # No single input may outvote a whole window.
        scores = probabilities.clamp(min=1e-12).log()
        if router is self._router:
            scores = torch.cat([self._earlier, scores])
        self._router, self._earlier = router, scores[1 - self.length :]
        ends = range(len(scores) - len(probabilities) + 1, len(scores) + 1)
        return torch.stack([scores[max(0, end - self.length) : end].mean(dim=0) for end in ends]).softmax(dim=1)


def given(task: int, gates: Sequence[Gate], inputs: Tensor) -> Routes:
    """The routes when the task is known for certain."""
    certain = one_hot(torch.full((len(inputs),), task), len(gates)).double()
    return decide(certain, certain, gates, inputs)


def decide(alone: Tensor, smoothed: Tensor, gates: Sequence[Gate], inputs: Tensor) -> Routes:
    """Where a window or an earlier stage outvotes an input's best gate, both judge it, and the kinder one stands."""
    best, chosen = alone.argmax(dim=1), smoothed.argmax(dim=1)
    verdict = Verdict(*torch.full((3, len(inputs)), 2, dtype=torch.double))
    for task in torch.cat([best, chosen]).unique().tolist():
        rows = ((best == task) | (chosen == task)).nonzero()[:, 0]
        own = gates[task].judge(inputs[rows])
        kinder = own.novelty < verdict.novelty[rows]
        for column, values in zip(verdict, own, strict=True):
            column[rows[kinder]] = values[kinder].to(column.dtype)
    return Routes(smoothed, chosen, verdict)
