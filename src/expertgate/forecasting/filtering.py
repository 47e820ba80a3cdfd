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
    It also gives the weight of each filter's centre, (frames, 1, height, width).
    """
    padded = pad(frames.detach(), [math.isqrt(logits.shape[2]) // 2] * 4, mode="replicate")
    shifted = padded.unfold(2, frames.shape[2], 1).unfold(3, frames.shape[3], 1)
    found: tuple[Tensor, Tensor] = _Filter.apply(shifted.permute(1, 0, 4, 2, 3, 5), logits)
    return found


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
        output, middle = sums.sum(dim=3).transpose(0, 1), filters.shape[2] // 2
        context.save_for_backward(shifted, filters, output)
        context.mark_non_differentiable(centre := filters[:, None, :, middle, middle].clone())
        return output, centre

    @staticmethod
    def backward(context: Any, gradient: Tensor, _: Tensor) -> tuple[None, Tensor]:
        """d output / d logit = filter * (shifted - output)."""
        shifted, filters, output = context.saved_tensors
        found = torch.empty_like(filters).copy_(-(gradient * output).sum(dim=1)[:, :, None, None])
        for channel, own in zip(shifted, gradient.contiguous().unbind(1), strict=True):
            found.addcmul_(channel, own[:, :, None, None])
        return None, found.mul_(filters).flatten(2, 3)
