"""How unlike a task a picture may be before it is turned away, set by the task's own held-back examples."""

import torch
from torch import Tensor

from expertgate.gaussians import class_weights
from expertgate.state import State

ACCEPTED = 0.98


def held_back_state(log_errors: Tensor, labels: Tensor, *earlier: State) -> dict[str, Tensor]:
    """Join held-back errors to earlier ones. Errors fall as a task learns, so a class drops its earlier errors once it
    has as many new ones."""
    for state in earlier:
        old = state["held_back.labels"]
        classes = int(torch.cat([old, labels]).max()) + 1
        kept = (torch.bincount(old, minlength=classes) > torch.bincount(labels, minlength=classes))[old]
        log_errors = torch.cat([state["held_back.log_errors"][kept], log_errors])
        labels = torch.cat([old[kept], labels])
    return {"held_back.log_errors": log_errors, "held_back.labels": labels}


def log_error_limit(state: State) -> float:
    """The log error under which 98% of the task's own pictures are expected to stay, every class counting the same."""
    errors, order = state["held_back.log_errors"].sort()
    weights = class_weights(state["held_back.labels"])[order]
    limit = float(errors[weights.cumsum(0) >= ACCEPTED][0])
    if (count := len(errors)) < 1 / (1 - ACCEPTED):
        # Too few to show that quantile, so reach for it with a normal prediction bound. 2.05 + 3.5 / (n - 2) is close
        # to the 98% point of Student's t with n - 1 degrees of freedom.
        reach = (2.05 + 3.5 / max(count - 2, 0.25)) * (1 + 1 / count) ** 0.5
        limit = max(limit, float(errors.mean() + reach * errors.std()))
    return limit + 1e-3  # Copies of one picture have no spread at all, and must still be accepted after rounding.
