"""What the log errors of held-back good pictures say: the scale of scores, and which pictures are not good at all."""

import math
from statistics import NormalDist

import torch
from torch import Tensor

from expertgate.results.answers import ACCEPT
from expertgate.runtime.state import State

USUAL_SPREAD, USUAL_WEIGHT = 0.25, 6  # That of most products, which counts as so many pictures.
SHOWS_TAIL = 50  # Pictures.
FAR, LEAST_FAR = 4, 0.7  # A suspect lies so many deviations above the median, and at least so much.
MOST_SUSPECTS = 0.2  # Of the pictures. More are no slip, but a part of the task.


def with_scale(held: State) -> State:
    """score = (log error - usual) / spread, such that a share `ACCEPT` of good parts score as a standard normal's do.

    That limit is the higher of Student's prediction and, where there are enough to show one, the observed quantile.
    """
    from scipy.special import stdtrit  # It is slow to import, and answering does without.

    errors = held["held_back.log_errors"]
    usual, count, freedom = float(errors.mean()), len(errors), len(errors) - 1 + USUAL_WEIGHT
    variance = (float((errors - usual).square().sum()) + USUAL_WEIGHT * USUAL_SPREAD**2) / freedom
    predicted = float(stdtrit(freedom, ACCEPT)) * math.sqrt(variance * (1 + 1 / count))
    observed = float(errors.quantile(ACCEPT)) - usual if count >= SHOWS_TAIL else 0
    spread = max(predicted, observed) / NormalDist().inv_cdf(ACCEPT)
    return {**held, "usual": torch.tensor(usual), "spread": torch.tensor(spread)}


def outlying(errors: Tensor) -> float:
    """The log error that only a few of these lie above, if any, far from the rest."""
    if not (most := int(MOST_SUSPECTS * len(errors))):
        return math.inf
    deviation = 1.48 * float((errors - errors.median()).abs().median())  # One that the outliers cannot sway.
    least = LEAST_FAR * math.sqrt(1 + USUAL_WEIGHT / len(errors))  # A few pictures show little of how parts vary.
    return max(float(errors.median()) + max(FAR * deviation, least), float(errors.topk(most + 1).values[-1]))
