"""A few numbers for each example, enough to tell a copy of it.

An example whose copy was learned from looks far more familiar than any new picture will. Used for validation, it
would set a threshold that rejects every new picture.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

WIDTH = 32
COPY = 0.3  # Of the variance within a class. Two unrelated examples of it are 2 apart, and a resized JPEG 0.01 to 0.3.
MOST_ORIGINALS = 2000  # Of a class. Among more, a copy hardly makes an example more familiar.


def fingerprint(features: Tensor) -> Tensor:
    """(examples, WIDTH): sums of every so many features, which keep distances about as they were."""
    return torch.unflatten(pad(features.float(), (0, -features.shape[1] % WIDTH)), 1, (-1, WIDTH)).sum(1)


def originals(fingerprints: Tensor, variance: float) -> Tensor:
    """For each example of a class, the first one that it is a copy of, or itself."""
    found, free = torch.arange(len(fingerprints)), torch.ones(len(fingerprints), dtype=torch.bool)
    near = are_copies(fingerprints[:MOST_ORIGINALS], fingerprints, variance)
    for row in (near.sum(1) > 1).nonzero()[:, 0].tolist():
        if free[row]:
            found[free & near[row]] = row
            free &= ~near[row]
    return found


def are_copies(first: Tensor, second: Tensor, variance: float) -> Tensor:
    """(first, second), bool. Where nothing varies but by rounding, copies are all that there is to validate on."""
    radius, second = COPY * variance - 1e-9, second.double()
    return torch.cat([torch.cdist(some, second).square() < radius for some in first.double().split(64)])
