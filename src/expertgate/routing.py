"""From the gates' scores to choices."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from expertgate.gates import Gate, Router


@dataclass(frozen=True)
class Routes:
    probabilities: Tensor
    """(pictures, tasks)"""
    chosen: Tensor
    """(pictures,): the most probable task."""
    known: Tensor
    """(pictures,), bool: whether that task's gate accepts the picture. The probabilities alone cannot say "none"."""

    def given(self, task: int) -> "Routes":
        """The routes when the task is known for certain."""
        certain = torch.zeros_like(self.probabilities)
        certain[:, task] = 1
        return Routes(certain, torch.full_like(self.chosen, task), torch.ones_like(self.known))

    def asked(self, threshold: float | None) -> Tensor:
        """(pictures, tasks), bool: the chosen expert, and every other whose gate is above `threshold`."""
        chosen = self.chosen[:, None] == torch.arange(self.probabilities.shape[1])
        return chosen if threshold is None else chosen | (self.probabilities > threshold)


def route(router: Router, gates: Sequence[Gate], features: Tensor) -> Routes:
    probabilities = router.probabilities(features)
    chosen = probabilities.argmax(dim=1)
    known = torch.zeros(len(features), dtype=torch.bool)
    for task in chosen.unique().tolist():
        known[chosen == task] = gates[task].accepts(features[chosen == task])
    return Routes(probabilities, chosen, known)
