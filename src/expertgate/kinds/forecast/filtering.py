"""Filtering with a softmax filter of its own for every pixel."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad


def filter_locally(frames: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
    """output[y, x] = the sum over i and j of softmax(logits[y, :, x])[side * i + j] * frames[y + i - r, x + j - r].

    `frames` is (frames, channels, height, width); they repeat their edges, and get no gradient. `logits` is (frames,
    height, side * side, width), where side = 2 r + 1: a row's taps lie together, and so stay in the cache.
    It also gives the filters, (frames, height, side, side, width).
    """
    padded = pad(frames.detach(), [math.isqrt(logits.shape[2]) // 2] * 4, mode="replicate")
    shifted = padded.unfold(2, frames.shape[2], 1).unfold(3, frames.shape[3], 1)
    found: tuple[Tensor, Tensor] = _Filter.apply(shifted.permute(1, 0, 4, 2, 3, 5), logits)
    return found


def mean_offsets(filters: Tensor) -> Tensor:
    """(frames, 2, height, width): the x and y offsets from which the filters take each pixel, on average."""
    taps = torch.arange(filters.shape[2], device=filters.device)[:, None] - filters.shape[2] // 2
    return torch.stack([(filters.sum(dim=other) * taps).sum(dim=2) for other in (2, 3)], dim=1)


class _Filter(torch.autograd.Function):
    """`nn.functional.unfold` would copy the frames once for every tap. `shifted` is only a view of them.

    It is (channels, frames, height, side, side, width).
    """

    @staticmethod
    def forward(context: Any, shifted: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
        filters = logits.float().softmax(dim=2).view(shifted.shape[1:])
        sums = filters[:, :, 0] * shifted[:, :, :, 0]
        for row in range(1, filters.shape[2]):
            sums.addcmul_(filters[:, :, row], shifted[:, :, :, row])
        output = sums.sum(dim=3).transpose(0, 1)
        context.save_for_backward(shifted, filters, output)
        context.mark_non_differentiable(filters)
        context.set_materialize_grads(False)
        return output, filters

    @staticmethod
    def backward(context: Any, gradient: Tensor, _: None) -> tuple[None, Tensor]:
        """d output / d logit = filter * (shifted - output)."""
        shifted, filters, output = context.saved_tensors
        found = torch.empty_like(filters).copy_(-(gradient * output).sum(dim=1)[:, :, None, None])
        for channel, own in zip(shifted, gradient.contiguous().unbind(1), strict=True):
            found.addcmul_(channel, own[:, :, None, None])
        return None, found.mul_(filters).flatten(2, 3)
