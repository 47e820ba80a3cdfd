"""Pictures from an iterator, which may use its array or image again for the next, as a camera or a GIF's frames do."""

from collections import deque
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from PIL import Image

from expertgate.errors import PictureError
from expertgate.inputs.arrays import is_array
from expertgate.inputs.pictures import load_picture


def taken(values: Iterable[Any]) -> Iterable[Any]:
    """`values`, each of which stays as it was when the next is asked for."""
    return values if isinstance(values, Collection) else map(_copied, values)


def _copied(value: Any) -> Any:
    if isinstance(value, Image.Image):
        with suppress(PictureError):  # It fails again in its turn.
            return load_picture(value)
    if is_array(value):
        return value.copy() if isinstance(value, np.ndarray) else value.detach().clone()
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, Mapping):
        return {name: _copied(part) for name, part in value.items()}
    if isinstance(value, tuple | list | deque):
        return (tuple if isinstance(value, tuple) else list)(map(_copied, value))
    return value
