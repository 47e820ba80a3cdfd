"""Which older tasks a new gate will take pictures from, without any of their pictures."""

from collections.abc import Mapping

from torch import Tensor

from expertgate.gates import Gate
from expertgate.results import Overlap

LEAST = 0.02


def compete(gate: Gate, held_back: Tensor, older: Mapping[str, Gate]) -> tuple[float, tuple[Overlap, ...]]:
    """The share of the features `held_back` that `gate` wins, and its overlaps. It must not have seen them.

    Confusion runs both ways: prior(old) E[p(new | x), x from old] = prior(new) E[p(old | x), x from new], since both
    are the integral of p(x) p(old | x) p(new | x). The right side needs only the new task's pictures.
    """
    if not older:
        return 1.0, ()
    router = type(gate).router([*older.values(), gate])
    probabilities = router.probabilities(held_back)
    won = float((probabilities.argmax(dim=1) == len(older)).float().mean())
    gives = probabilities.mean(dim=0)[:-1]
    takes = (gives * router.priors[-1] / router.priors[:-1]).clamp(max=1)
    found = [Overlap(*entry) for entry in zip(older, takes.tolist(), gives.tolist(), strict=True)]
    found.sort(key=lambda overlap: -max(overlap.takes, overlap.gives))
    return won, tuple(overlap for overlap in found if max(overlap.takes, overlap.gives) >= LEAST)
