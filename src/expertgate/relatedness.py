"""How related a new task is to each earlier one, and so which expert to start from (the paper's section 3.3)."""

from collections.abc import Mapping

from torch import Tensor

from expertgate.gates import Gate
from expertgate.results import Overlap

LWF_ABOVE = 0.85


def relatedness(gate: Gate, held_back: Tensor, older: Mapping[str, Gate]) -> dict[str, float]:
    """Equation 2 on the new task's held-back features, most related first: Rel = 1 - (Er_old - Er_new) / Er_new."""
    new = float(gate.errors(held_back).mean())
    found = {name: 1 - (float(old.errors(held_back).mean()) - new) / new for name, old in older.items()}
    return dict(sorted(found.items(), key=lambda pair: -pair[1]))


def source_weights(related: Mapping[str, float], count: int) -> dict[str, float]:
    """The `count` most related, with shares in proportion to Er_new / Er_old. Unlike Rel, that is never negative."""
    closeness = {name: 1 / (2 - value) for name, value in list(related.items())[:count]}
    return {name: value / sum(closeness.values()) for name, value in closeness.items()}


def nearly_one(related: Mapping[str, float], overlaps: tuple[Overlap, ...]) -> list[str]:
    """The older tasks that both look like the new one and cannot be told from it."""
    confused = (overlap.task for overlap in overlaps if overlap.is_large)
    return [task for task in confused if related.get(task, 0) > LWF_ABOVE]
