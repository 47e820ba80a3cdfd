"""Arrays in OpenCV's order of colours, which nothing in an array shows."""

import os
from collections.abc import Iterable, Mapping
from numbers import Number
from typing import Any

import numpy as np

from expertgate.errors import DataError
from expertgate.inputs.arrays import is_array


def from_bgr(pictures: Any) -> Any:
    """The same pictures in RGB, from BGR or BGRA: an array, a batch, or a list or iterator of arrays or of pairs.

    Grey pictures, labels and paths pass unchanged, and so does the None of a failed `cv2.imread`, which is then
    reported in its turn. An iterator stays lazy, and the arrays that were given are not changed.
    """
    if is_array(pictures):
        return _swapped(pictures)
    if pictures is None or isinstance(pictures, str | bytes | os.PathLike | Number):
        return pictures
    if isinstance(pictures, list | tuple):
        return (list if isinstance(pictures, list) else tuple)(map(from_bgr, pictures))
    if isinstance(pictures, Iterable) and not isinstance(pictures, Mapping):
        return map(from_bgr, pictures)
    raise DataError(f"from_bgr takes arrays, not {type(pictures).__name__}.", "Call it on each array within.")


def _swapped(array: Any) -> Any:
    if array.ndim < 3:
        return array
    # The channels are found as `array_to_image` finds them: where both ends could be, a tensor has them first.
    is_numpy = isinstance(array, np.ndarray)
    axis = next((axis for axis in ((-1, -3) if is_numpy else (-3, -1)) if array.shape[axis] in (1, 3, 4)), None)
    if axis is None or array.shape[axis] == 1:
        return array
    # A slice copies nothing, which matters for a batch that is mapped from a file.
    order = slice(None, None, -1) if is_numpy and array.shape[axis] == 3 else [2, 1, 0, 3][: array.shape[axis]]
    return array[..., order] if axis == -1 else array[..., order, :, :]
