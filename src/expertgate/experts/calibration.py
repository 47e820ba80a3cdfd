"""A trained expert's confidence, set on held-back examples."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from expertgate.gaussians import class_weights


class HeldBack(NamedTuple):
    """The scale for some logits that gives the lowest log loss, that loss, and the accuracy."""

    scale: Tensor
    loss: float
    accuracy: float


def calibrate(logits: Tensor, labels: Tensor) -> HeldBack:
    weights = class_weights(labels)
    scales = torch.linspace(math.log(0.25), math.log(4), 25).exp()
    losses = torch.stack(
        [weights @ cross_entropy(scale * logits.float(), labels, reduction="none") for scale in scales]
    )
    # A few examples with no mistake among them would drive the scale to its end, so it is drawn towards 1.
    best = (len(labels) * losses + 2 * scales.log().square()).argmin()
    accuracy = min(1.0, float(weights @ logits.argmax(dim=1).eq(labels).float()))
    return HeldBack(scales[best], float(losses[best]), accuracy)
