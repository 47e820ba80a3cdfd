"""A column on the encoder's features, as a `classify` expert."""

from functools import partial
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from expertgate.encoders import Encoded, Encoder
from expertgate.experts.calibration import calibrate
from expertgate.experts.columns import OWN, grow, load, own_state
from expertgate.experts.protocol import Expert, Fit
from expertgate.gaussians import Statistics
from expertgate.lesson import Lesson
from expertgate.progressive import Lateral, ProgressiveNet
from expertgate.state import State
from expertgate.training import seeded, train
from expertgate.tuning.classifier import SMOOTHING, balance

WIDTH = 256
STEPS = 300
BATCH = 64


def make_column(features: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.BatchNorm1d(features, eps=1e-7, affine=False, momentum=None),
        nn.Linear(features, WIDTH),
        nn.GELU(),
        Lateral(nn.Linear(WIDTH, WIDTH)),
        nn.GELU(),
        Lateral(nn.Linear(WIDTH, outputs)),
    )


class ColumnExpert(Expert):
    lateral: ClassVar[bool] = True

    def __init__(self, state: State, statistics: Statistics, encoder: Encoder) -> None:
        self._net = load(partial(make_column, statistics.means.shape[1]), state, torch.device("cpu"))
        self._scale = state["scale"]

    @classmethod
    def fit(cls, lesson: Lesson, previous: State | None) -> Fit:
        held_back, rest = lesson.validation
        judged = calibrate(_trained(lesson, rest)(lesson.features[held_back], OWN).detach(), lesson.labels[held_back])
        net = _trained(lesson, torch.arange(len(lesson.labels)))
        return Fit(own_state(net, len(lesson.classes)) | {"scale": judged.scale}, judged.accuracy)

    def predict(self, batch: Encoded) -> Tensor:
        return torch.softmax(self._scale * self._net(batch.features, OWN), dim=1)


def _trained(lesson: Lesson, rows: Tensor) -> ProgressiveNet:
    """It is small enough to be fastest on the CPU."""
    with seeded(lesson.seed) as random:
        make = partial(make_column, lesson.statistics.means.shape[1])
        net = grow(make, lesson.reads, len(lesson.classes), torch.device("cpu"))
    weights = balance(lesson.labels[rows], len(lesson.classes))

    def loss(some: Tensor) -> Tensor:
        return cross_entropy(net(lesson.features[some], OWN), lesson.labels[some], weights, label_smoothing=SMOOTHING)

    optimiser = torch.optim.AdamW(net[OWN].parameters(), lr=1e-3, fused=True)
    train(optimiser, loss, rows, steps=lesson.steps or max(STEPS, 5 * len(rows) // BATCH), batch=BATCH, random=random)
    return net.eval()
