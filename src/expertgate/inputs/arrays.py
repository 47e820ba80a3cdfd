"""NumPy arrays and torch tensors as pictures of eight bits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from expertgate.errors import PictureError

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
    tolerance = 0.0
    if samples.dtype.kind == "f":
        tolerance = OVERSHOOT
        finite = np.isfinite(samples)
        samples = np.where(finite, samples, samples[finite].min() if finite.any() else 0)
    low, peak = float(samples.min()), float(samples.max())
    if low < -tolerance or peak > _WHITES[-1]:
        return scale(samples, white=peak, black=low) if peak > low else np.zeros(samples.shape, np.uint8)
    # Eight bits widened to sixteen are all multiples of 257, so even a dark picture of that sort is known for sure.
    if peak > 255 and not (samples % 257).any():
        return scale(samples, _WHITES[-1])
    return scale(samples, next(white for white in _WHITES if peak <= white * (1 + tolerance)))


_CHANNELS = (1, 3, 4)

# A bright picture normalised by mean and deviation has no negative value, but it stays below this.
_NORMALISED_PEAK = 4.0


def is_array(value: object) -> bool:
    """Whether this is a tensor or an array of numbers. An array of paths or of pictures is an ordinary collection."""
    if isinstance(value, np.ndarray):
        return value.dtype.kind not in "OSUT"
    return hasattr(value, "detach") and hasattr(value, "shape")


def is_batch(array: Any) -> bool:
    """Whether an array is several pictures. Three axes are N x H x W only if neither end can be the channels."""
    return is_stack(array) and (array.ndim == 4 or array.shape[0] not in _CHANNELS)


def is_stack(array: Any) -> bool:
    """As `is_batch`, where one picture would make no sense: so 3 x H x W is three grey pictures."""
    return bool(array.ndim == 4 or (array.ndim == 3 and array.shape[2] > max(_CHANNELS)))


def array_to_image(array: Any) -> Image.Image:
    """An H x W, H x W x C or C x H x W array as a grey, RGB or RGBA image."""
    is_tensor = not isinstance(array, np.ndarray)
    if is_tensor:
        array = array.detach().cpu()
        # NumPy has no bfloat16.
        array = (array.float() if array.is_floating_point() else array).numpy()
    samples = _channels_last(array, prefer_first=is_tensor)
    if samples.shape[2] == 4 and samples.dtype.kind == "u" and samples.dtype.itemsize == 2:
        # Alpha may fill its sixteen bits where the colours use twelve.
        return Image.fromarray(np.dstack([to_eight_bits(samples[..., :3]), to_eight_bits(samples[..., 3])]))
    pixels = _to_bytes(samples)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _channels_last(array: NDArray[Any], *, prefer_first: bool) -> NDArray[Any]:
    if array.size and array.ndim == 2:
        return array[..., None]
    if array.size and array.ndim == 3:
        first, last = array.shape[0] in _CHANNELS, array.shape[2] in _CHANNELS
        if first and (prefer_first or not last):
            return array.transpose(1, 2, 0)
        if last:
            return array
    cause = f"an array of shape {array.shape} is not a picture."
    raise PictureError(cause, "Give H x W, H x W x C or C x H x W with 1, 3 or 4 channels.")


def _to_bytes(samples: NDArray[Any]) -> NDArray[np.uint8]:
    kind = samples.dtype.kind
    if samples.dtype == np.uint8:
        return samples
    if kind == "b":
        return scale(samples, white=1)
    if kind == "u" and samples.dtype.itemsize == 2:
        return to_eight_bits(samples)
    if kind not in "iuf":
        raise PictureError(f"an array of {samples.dtype} is not a picture.", "Give uint8, or floats from 0 to 1.")

    low, peak = float(samples.min()), float(samples.max())
    if not np.isfinite([low, peak]).all():
        raise PictureError("the array holds NaN or infinity.", "Give uint8, or finite floats from 0 to 1.")
    span = f"the array's values run from {low:g} to {peak:g}"
    if kind != "f":
        if low < 0 or peak > 255:
            raise PictureError(f"{span}.", "Give integers from 0 to 255, or uint16 for a deeper picture.")
        return samples.astype(np.uint8)
    if low >= -OVERSHOOT and peak <= 1 + OVERSHOOT:
        return scale(samples, white=1)
    if peak > 255 * (1 + OVERSHOOT):
        raise PictureError(f"{span}.", "Scale them to run from 0 to 1.")
    if low >= -OVERSHOOT and (peak > _NORMALISED_PEAK or not (samples % 1).any()):
        return scale(samples, white=255)
    raise PictureError(f"{span}, so it looks normalised.", "Leave out Normalize, and give values from 0 to 1.")
