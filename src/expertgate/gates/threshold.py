"""The out-of-distribution threshold: the log error above which a task rejects a picture. Validation errors set it."""

import math
from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor

from expertgate.errors import DataError
from expertgate.gates.novelty import Shares, Verdict
from expertgate.gaussians.validation import class_weights
from expertgate.results.answers import ACCEPT
from expertgate.runtime.state import State
from expertgate.training.folds import LEAST_TO_JUDGE
from expertgate.training.lesson import Lesson

NEAR = math.log(1.5)  # Above the threshold.
LEAST_IN_CLASS = 5
LEARNING = 0.15  # Errors fall about as this power of the number of examples.


class Threshold:
    """Novelty from log errors. Their distribution is stretched about its median, so that 98% pass the threshold."""

    def __init__(self, state: State) -> None:
        self._state, self.log_error = state, rejection_threshold(state)

    def __call__(self, log_errors: Tensor) -> Verdict:
        shares, median, stretch = self._distribution
        novelty = shares(median + (log_errors - median) / stretch)
        return Verdict(novelty, (log_errors - self.log_error) / NEAR, torch.ones_like(novelty))

    @cached_property
    def _distribution(self) -> tuple[Shares, float, float]:
        errors, labels = _without_misfiled(self._state["held_back.log_errors"], self._state["held_back.labels"])
        shares = Shares(errors, class_weights(labels), widest=0.1)
        median = min(shares.quantile(0.5), self.log_error - 1e-3)
        return shares, median, (self.log_error - median) / (shares.quantile(ACCEPT) - median)


def split_for_gate(lesson: Lesson, previous: State | None) -> tuple[Tensor, Tensor]:
    """The rows that set a trained gate's threshold, and the rows that it trains on.

    A class that the gate has hardly seen has large errors, and would raise the threshold until anything passes.
    """
    validation, _ = lesson.folds.first
    if previous is None and len(validation) < LEAST_TO_JUDGE:
        cause = f"{lesson.origin} has too few pictures to set this type of gate's threshold."
        raise DataError(cause, "Give 15 or more.")
    common = validation[lesson.statistics.counts[lesson.held.labels[validation]] >= LEAST_IN_CLASS]
    if len(common) >= LEAST_TO_JUDGE:
        validation = common
    elif previous is not None:
        validation = validation[:0]
    every = lesson.folds.order
    return validation, every if lesson.validation else every[~torch.isin(every, validation)]


def validation_state(log_errors: Tensor, labels: Tensor, previous: State | None = None) -> dict[str, Tensor]:
    """Join validation errors to earlier ones, which stay: the new pictures may be more alike than the task is.

    Errors fall as a task learns, so the earlier ones follow the new, but no further than more examples can explain.
    """
    if previous:
        old = previous["held_back.log_errors"]
        if len(log_errors):
            old = old - (old.mean() - log_errors.mean()).clamp(0, LEARNING * math.log1p(len(log_errors) / len(old)))
        log_errors, labels = torch.cat([old, log_errors]), torch.cat([previous["held_back.labels"], labels])
    return {"held_back.log_errors": log_errors, "held_back.labels": labels}


def joined_validation(states: Sequence[State], numbers: Sequence[Tensor]) -> dict[str, Tensor]:
    """The validation errors of tasks that are being merged, but for those of dropped classes."""
    labels = [own[state["held_back.labels"]] for state, own in zip(states, numbers, strict=True)]
    errors, joined = torch.cat([state["held_back.log_errors"] for state in states]), torch.cat(labels)
    return validation_state(errors[joined >= 0], joined[joined >= 0])


def with_margin(state: State, margin: float) -> State:
    """A gate that also accepts log errors up to `margin` above those that its validation suggests."""
    return {**state, "slack": torch.tensor(margin)}


def rejection_threshold(state: State) -> float:
    """The log error under which 98% of the task's own pictures are expected to stay, every class counting the same."""
    errors, labels = _without_misfiled(state["held_back.log_errors"], state["held_back.labels"])
    ordered, order = errors.sort()
    observed = ordered[class_weights(labels)[order].cumsum(0) >= ACCEPT][0]
    # From a few varied examples, the curve reaches past the error of any picture at all.
    predicted = min(_predicted_threshold(errors, labels), float(state.get("ceiling", math.inf)))
    # Copies of one picture have no spread at all, and must still be accepted after rounding.
    return max(float(observed), predicted) + 1e-3 + float(state.get("slack", 0))


def _without_misfiled(errors: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """One picture that was filed by mistake has an outlier's error, and a threshold above it would accept anything.

    So a few errors that lie far above their class's are left out. Many are no mistake, but a part of the task.
    """
    usual = errors.median().repeat(len(errors))
    for label in (torch.bincount(labels) >= LEAST_IN_CLASS).nonzero()[:, 0]:
        usual[labels == label] = errors[labels == label].median()
    spread = 1.48 * float((errors - usual).abs().median())  # A standard deviation that the outliers cannot sway.
    far = errors - usual > max(5 * spread, math.log(2))
    return (errors[~far], labels[~far]) if far.sum() <= max(3, 0.05 * len(errors)) else (errors, labels)


def _predicted_threshold(errors: Tensor, labels: Tensor) -> float:
    """A few examples cannot show a class's tail. So give each class a normal curve about its own mean, as wide as
    all the classes together suggest, and take the quantile of the mixture."""
    if len(errors) < len(labels.unique()) + 2:
        labels = torch.zeros_like(labels)  # With one error a class, nothing shows the spread within a class.
    _, labels, counts = labels.unique(return_inverse=True, return_counts=True)
    means = torch.zeros(len(counts)).index_add(0, labels, errors) / counts
    freedom = max(len(errors) - len(counts), 1)
    spread = ((errors - means[labels]).square().sum() / freedom).sqrt()
    student = 1 + 1.7 / max(freedom - 1, 0.25)  # Close to the ratio of Student's 98% point to the normal one.
    # A rare class that lies far above the rest is one that the gate has hardly learned, and its errors vary more.
    excess = (means - errors.mean()).clamp(min=0) / counts.sqrt()
    widths = student * (spread**2 * (1 + 1 / counts) + excess**2).sqrt() + 1e-6
    thresholds = torch.linspace(float(means.min()), float((means + 3 * widths).max()), 1000)
    accepted = torch.special.ndtr((thresholds[:, None] - means) / widths).mean(dim=1)
    return float(thresholds[int((accepted < ACCEPT).sum().clamp(max=len(thresholds) - 1))])
