"""A few numbers for each example, between which distances are about those between the features."""

import torch
from torch import Tensor
from torch.nn.functional import pad

SHORT, LONG = 32, 512
"""A task keeps short ones, which tell a copy. A lesson's long ones also tell the shots of one object."""
COPY = 0.3  # Of the variance within a class. Two unrelated examples of it are 2 apart, and a resized JPEG 0.01 to 0.3.


def fingerprint(features: Tensor, width: int = SHORT) -> Tensor:
    """(examples, width): sums of every so many features. That of a long fingerprint is that of its features."""
    return torch.unflatten(pad(features.float(), (0, -features.shape[-1] % width)), -1, (-1, width)).sum(-2)


def are_copies(first: Tensor, second: Tensor, variance: float) -> Tensor:
    """(first, second), bool. Where nothing varies but by rounding, copies are all that there is to validate on."""
    return torch.cdist(first.double(), second.double()).square() < COPY * variance - 1e-9
