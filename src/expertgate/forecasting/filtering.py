"""Filtering with a filter of its own for every pixel."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad


def filter_locally(pictures: Tensor, filters: Tensor) -> Tensor:
    """output[y, x] = the sum over i and j of filters[side * i + j, y, x] * pictures[y + i - r, x + j - r].

    `pictures` is (pictures, channels, height, width), and repeats its edges. `filters` is (pictures, side * side,
    height, width), where side = 2 r + 1.
    """
    reach = math.isqrt(filters.shape[1]) // 2
    output: Tensor = _Filter.apply(pad(pictures, [reach] * 4, mode="replicate"), filters)
    return output


class _Filter(torch.autograd.Function):
    """`unfold` would copy each picture once for every tap, and keep the copies. Shifted views cost nothing."""

    @staticmethod
    def forward(context: Any, padded: Tensor, filters: Tensor) -> Tensor:
        context.save_for_backward(padded, filters)
        taps, rows = _taps(padded, filters), _rows(filters)
        sums = rows[0] * taps[0]
        for row, shifted in zip(rows[1:], taps[1:], strict=True):
            sums.addcmul_(row, shifted)
        return sums.sum(0)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor]:
        padded, filters = context.saved_tensors
        taps, of_filters, of_padded = _taps(padded, filters), torch.empty_like(filters), None
        torch.mul(taps[:, :, :, :1], gradient[:, :1], out=_rows(of_filters))
        for channel in range(1, padded.shape[1]):
            _rows(of_filters).addcmul_(taps[:, :, :, channel, None], gradient[:, channel, None])
        if context.needs_input_grad[0]:
            of_padded = torch.zeros_like(padded)
            for row, shifted in zip(_rows(filters), _taps(of_padded, filters), strict=True):
                for weights, tap in zip(row, shifted, strict=True):
                    tap.addcmul_(weights, gradient)
        return of_padded, of_filters


def _taps(padded: Tensor, filters: Tensor) -> Tensor:
    """(side, side, pictures, channels, height, width): a view of the pictures for each shift."""
    return padded.unfold(2, filters.shape[2], 1).unfold(3, filters.shape[3], 1).permute(2, 3, 0, 1, 4, 5)


def _rows(filters: Tensor) -> Tensor:
    """(side, side, pictures, 1, height, width)"""
    clips, taps, *size = filters.shape
    return filters.view(clips, math.isqrt(taps), -1, 1, *size).permute(1, 2, 0, 3, 4, 5)
