"""Examples whose labels are likely to be wrong."""

import torch

from expertgate.gaussians import choose_temperature
from expertgate.results.tasks import Suspect
from expertgate.training.lesson import Lesson

LEAST_LOG_ODDS = 3.0


def suspects(lesson: Lesson) -> tuple[Suspect, ...]:
    """Those that the folds put in another class by long odds, the longest first."""
    held, folds = lesson.held, lesson.folds
    if len(lesson.classes) < 2 or not held.names or (validated := folds.cross_validation) is None:
        return ()
    losses, betas = choose_temperature(validated.losses)
    best, rows = losses.argmin(), torch.cat([fold.validation for fold in folds.each])
    odds = betas[best] * validated.behind[best]
    order = odds.argsort(descending=True, stable=True)[: int((odds > LEAST_LOG_ODDS).sum())]
    found = zip(*(one[order].tolist() for one in (rows, validated.labels, validated.answers[best])), strict=True)
    return tuple(Suspect(held.names[row], lesson.classes[own], lesson.classes[other]) for row, own, other in found)
