"""How well novelty tells strangers from the tasks' own pictures."""

from collections.abc import Sequence

import numpy as np

from expertgate.engine.evaluation.sample import Sample, pooled_trials
from expertgate.results.answers import ACCEPT
from expertgate.results.intervals import interval
from expertgate.results.scores import Setting, Strangers

SETTINGS = 0.5, 0.8, 0.9, 0.95, ACCEPT, 0.99


def compare(strangers: Sample, tasks: Sequence[Sample]) -> Strangers:
    """Every task counts the same."""
    theirs, own = np.asarray(strangers.novelty), [np.sort(task.novelty) for task in tasks]
    trials, own_trials, settings = strangers.trials(), pooled_trials(tasks), []
    for accept in SETTINGS:
        caught, away = float(np.mean(theirs > accept)), float(np.mean([np.mean(one > accept) for one in own]))
        settings.append(Setting(accept, caught, interval(caught, trials), away, interval(away, own_trials)))
    below = [(one.searchsorted(theirs) + one.searchsorted(theirs, "right")) / (2 * len(one)) for one in own]
    auroc = float(np.mean(below))  # Its variance is at most that of a share of the smaller set.
    return Strangers(len(theirs), auroc, interval(auroc, min(trials, own_trials)), tuple(settings))
