"""How a new task stands to the earlier ones: how related it is (the paper's section 3.3), and where they overlap."""

from collections.abc import Mapping

from torch import Tensor

from expertgate.gates import Gate
from expertgate.results.tasks import Overlap

LWF_ABOVE = 0.85
LEAST_OVERLAP = 0.02


def related_by(new: float, old: float) -> float:
    """Equation 2, from the two gates' mean errors on the new task: Rel = 1 - (Er_old - Er_new) / Er_new."""
    return 1 - (old - new) / new


def relatedness(gate: Gate, validation: Tensor, older: Mapping[str, Gate]) -> dict[str, float]:
    """To each older task, on the new task's validation inputs, most related first."""
    new = float(gate.errors(validation).mean())
    found = {name: related_by(new, float(old.errors(validation).mean())) for name, old in older.items()}
    return dict(sorted(found.items(), key=lambda pair: -pair[1]))


def source_weights(related: Mapping[str, float], count: int) -> dict[str, float]:
    """The `count` most related, with shares in proportion to Er_new / Er_old. Unlike Rel, that is never negative."""
    closeness = {name: 1 / (2 - value) for name, value in list(related.items())[:count]}
    return {name: value / sum(closeness.values()) for name, value in closeness.items()}


def nearly_one(related: Mapping[str, float], overlaps: tuple[Overlap, ...]) -> list[str]:
    """The older tasks that both look like the new one and cannot be told from it."""
    confused = (overlap.task for overlap in overlaps if overlap.is_large)
    return [task for task in confused if related.get(task, 0) > LWF_ABOVE]


def compete(gate: Gate, validation: Tensor, older: Mapping[str, Gate]) -> tuple[float, tuple[Overlap, ...]]:
    """The share of the `validation` inputs that `gate` wins, and its overlaps. It must not have seen them.

    Confusion runs both ways: prior(old) E[p(new | x), x from old] = prior(new) E[p(old | x), x from new], since both
    are the integral of p(x) p(old | x) p(new | x). The right side needs only the new task's pictures.
    """
    if not older:
        return 1.0, ()
    router = type(gate).router([*older.values(), gate])
    probabilities = router.probabilities(validation)
    won = float((probabilities.argmax(dim=1) == len(older)).float().mean())
    gives = probabilities.mean(dim=0)[:-1]
    takes = (gives * router.priors[-1] / router.priors[:-1]).clamp(max=1)
    found = [Overlap(*entry) for entry in zip(older, takes.tolist(), gives.tolist(), strict=True)]
    found.sort(key=lambda overlap: -max(overlap.takes, overlap.gives))
    return won, tuple(overlap for overlap in found if max(overlap.takes, overlap.gives) >= LEAST_OVERLAP)
