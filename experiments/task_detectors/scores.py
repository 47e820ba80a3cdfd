"""Every detector's error on every test picture, and the choices that follow from them."""

from functools import partial

import torch

from expertgate.gates.detector import Detector, detector_errors, fit_detector
from expertgate.gates.threshold import split_for_gate
from expertgate.kinds.play.frames import KAPPA
from expertgate.runtime.threads import seeded


def train_and_test(suite, task, build, kappa=KAPPA):
    """`build` gives the detector and its weights. The errors are by the true task, and on `validation` pictures."""
    lesson, device = suite.lesson(task), suite.encoder.device
    validation, rows = split_for_gate(lesson, None)
    with seeded(lesson.context.seed) as random:
        detector, weights = build()
    fit_detector(detector, weights, lesson, rows, random, suite.loss(lesson, kappa), suite.options.steps)
    pixels = {"validation": lesson.pixels[validation], **{true: suite.test(true) for true in suite.tasks}}
    return {name: detector_errors(detector, found, device) for name, found in pixels.items()}


def errors(suite, kappa=KAPPA, rescale=lambda found, own: found):
    """{true task: (pictures, detectors)}, for the detectors that a bank would fit.

    `rescale` is given a detector's errors, and those on its own validation pictures.
    """

    def build():
        return (detector := Detector(suite.options.full, suite.latent).to(suite.encoder.device)), detector.parameters()

    each = [
        suite.cache.tensors(f"errors/kappa-{kappa}-{task}", partial(train_and_test, suite, task, build, kappa))
        for task in suite.tasks
    ]
    return by_true_task(suite, [{name: rescale(one, own["validation"]) for name, one in own.items()} for own in each])


def by_true_task(suite, each):
    return {task: torch.stack([own[task] for own in each], dim=1) for task in suite.tasks}


def confusion(errors, batch=1):
    """[true][chosen], in pictures, when each batch of one task goes to the detector with the least summed error."""
    choices = (
        found[: len(found) // batch * batch].unflatten(0, (-1, batch)).sum(1).argmin(1) for found in errors.values()
    )
    return torch.stack([batch * torch.bincount(chosen, minlength=len(errors)) for chosen in choices])


def f1(matrix):
    """Averaged over tasks."""
    return (2 * matrix.diagonal() / (matrix.sum(0) + matrix.sum(1))).mean().item()
