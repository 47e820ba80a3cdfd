"""Samples of more than eight bits, brought down to eight."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Cameras store 10, 12 or 14 bits in 16 and seldom say so. Divided by 65535, their pictures would be black.
_WHITES = (1, 2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)

# Resampling and rounding leave floats a little outside their range.
OVERSHOOT = 0.05


def scale(samples: NDArray[Any], white: float, black: float = 0.0) -> NDArray[np.uint8]:
    """Map black..white onto 0..255, clipping what lies outside."""
    scaled = samples.astype(np.float32)
    scaled -= black
    scaled *= 255 / (white - black)
    return scaled.round(out=scaled).clip(0, 255, out=scaled).astype(np.uint8)


def to_eight_bits(samples: NDArray[Any]) -> NDArray[np.uint8]:
    """Scale by the smallest usual depth that holds the brightest sample.

    Measurements that fit no depth (negative, or above 65535) are stretched from their lowest value to their highest.
    Samples that are not finite mean "no data", and are black.
    """
    slack = 0.0
    if samples.dtype.kind == "f":
        slack = OVERSHOOT
        finite = np.isfinite(samples)
        samples = np.where(finite, samples, samples[finite].min() if finite.any() else 0)
    low, peak = float(samples.min()), float(samples.max())
    if low < -slack or peak > _WHITES[-1]:
        return scale(samples, white=peak, black=low) if peak > low else np.zeros(samples.shape, np.uint8)
    # Eight bits widened to sixteen are all multiples of 257, so even a dark picture of that sort is known for sure.
    if peak > 255 and not (samples % 257).any():
        return scale(samples, _WHITES[-1])
    return scale(samples, next(white for white in _WHITES if peak <= white * (1 + slack)))
