"""A column on the encoder's features, as a `classify` expert."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from expertgate.experts import Encoded, Encoder, Expert, Fit, Lesson, State, Statistics
from expertgate.experts.columns import OWN, grow, load, own_state
from expertgate.kinds.classify.classifier import SMOOTHING, balance, calibrate
from expertgate.progressive import Lateral, ProgressiveNet
from expertgate.runtime.threads import seeded
from expertgate.training.loop import steps_for, train

WIDTH = 256
STEPS = 300
BATCH = 64


def make_column(features: int, outputs: int) -> nn.Module:
    standardise = nn.BatchNorm1d(features, eps=1e-7, affine=False, momentum=None)
    hidden = nn.Linear(features, WIDTH), nn.GELU(), Lateral(nn.Linear(WIDTH, WIDTH)), nn.GELU()
    return nn.Sequential(standardise, *hidden, Lateral(nn.Linear(WIDTH, outputs)))


class ColumnExpert(Expert):
    lateral = True

    def __init__(self, state: State, statistics: Statistics, encoder: Encoder) -> None:
        self._net = load(partial(make_column, statistics.means.shape[1]), state, torch.device("cpu"))
        self._scale = state["scale"]

    @classmethod
    def fit(cls, lesson: Lesson, previous: State | None) -> Fit:
        validation, rest = lesson.folds.first
        net = _trained(lesson, rest)
        judged = calibrate(net(lesson.held.features[validation], OWN).detach(), lesson.held.labels[validation])
        net = net if lesson.validation else _trained(lesson, lesson.folds.order)
        state = own_state(net, len(lesson.classes)) | {"scale": judged.scale}
        return Fit(state, tally=lesson.folds.tally(judged.right))

    def predict(self, batch: Encoded) -> Tensor:
        return torch.softmax(self._scale * self._net(batch.features, OWN), dim=1)


def _trained(lesson: Lesson, rows: Tensor) -> ProgressiveNet:
    """It is small enough to be fastest on the CPU."""
    with seeded(lesson.context.seed) as random:
        make = partial(make_column, lesson.statistics.means.shape[1])
        net = grow(make, lesson.reads, len(lesson.classes), torch.device("cpu"))
    weights = balance(lesson.labels[rows], len(lesson.classes))

    def loss(some: Tensor) -> Tensor:
        return cross_entropy(net(lesson.features[some], OWN), lesson.labels[some], weights, label_smoothing=SMOOTHING)

    optimiser = torch.optim.AdamW(net[OWN].parameters(), lr=1e-3, fused=True)
    steps = lesson.context.steps or steps_for(len(rows), BATCH, 5, STEPS)
    train(optimiser, loss, rows, steps=steps, batch=BATCH, random=random)
    return net.eval()
