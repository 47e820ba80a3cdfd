"""Joint training: one body and a head for each task, trained on all the tasks' pictures at once."""

from copy import replace
from dataclasses import dataclass

import torch
from torch import nn
from torch.nn.functional import cross_entropy

from experiments.study import chunks, share
from expertgate.kinds.classify.body import WholeNetwork
from expertgate.kinds.classify.classifier import SMOOTHING, Classifier, balance, linear_head
from expertgate.kinds.classify.transfer import FINISH, FINISH_PACE
from expertgate.runtime.spool import Spool


@dataclass(frozen=True)
class _TaskLoss:
    """Has the shape of a `Teacher`, but teaches `head` the true labels of its task, whose rows begin at `start`.

    The classes are balanced as they are in its own rows `trained`.
    """

    head: nn.Linear
    labels: torch.Tensor
    start: int
    trained: torch.Tensor

    def parameters(self):
        return self.head.parameters()

    def loss(self, varied, outputs, rows):
        own = (rows >= self.start) & (rows < self.start + len(self.labels))
        if not own.any():
            return 0
        labels, device = self.labels[rows[own] - self.start], outputs.device
        weights = balance(self.labels[self.trained], self.head.out_features).to(device)
        logits = self.head(outputs[own.to(device)])
        return share(own) * cross_entropy(logits, labels.to(device), weights, label_smoothing=SMOOTHING)


def joint(study, tasks):
    """The accuracy with the task given, as in the paper."""
    return study.cache.json(f"joint/{'+'.join(tasks)}", lambda: _train_and_test(study, tasks))


def _train_and_test(study, tasks):
    body, random = WholeNetwork(study.encoder), study.random()
    pixels, losses, first_rows, all_rows, steps = Spool(), [], [], [], 0
    for lesson in map(study.lesson, tasks):
        rest = lesson.folds.first[1]
        warmed = Classifier.warm_up(body, lesson.pixels, lesson.labels, rest, len(lesson.classes), random)
        steps += lesson.context.steps or warmed.default_steps(len(lesson.labels))
        losses.append(_TaskLoss(warmed.head, lesson.labels, len(pixels), rest))
        first_rows.append(rest + len(pixels))
        all_rows.append(lesson.folds.order + len(pixels))
        for rows in chunks(lesson.pixels):
            pixels.append(lesson.pixels[rows])

    # A head of one class has no loss, so the tasks' losses alone drive the library's own optimiser and schedule.
    idle = linear_head(torch.zeros(1, losses[0].head.in_features), torch.zeros(1))
    every, last = torch.cat(all_rows), int(FINISH * steps)
    finishing = [replace(loss, trained=torch.arange(len(loss.labels))) for loss in losses]
    phases = (torch.cat(first_rows), losses, steps - last, 1), (every, finishing, last, FINISH_PACE)
    for rows, teachers, length, pace in phases:
        if length:
            Classifier(body, idle.to(study.device)).fit(
                pixels, every * 0, rows, teachers, steps=length, random=random, pace=pace
            )

    return {
        task: share(Classifier(body, loss.head).logits(exam.pixels).argmax(dim=1) == exam.labels)
        for task, loss, exam in zip(tasks, losses, map(study.exam, tasks), strict=True)
    }
