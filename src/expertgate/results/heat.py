"""Heat maps, drawn over their pictures."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

_COOL, _HOT, _BOX = (255, 235, 0), (255, 20, 0), (0, 255, 255)
_MOST_OPAQUE, _FADE = 0.6, (0.15, 0.55)
_FINEST = 256  # Pixels. The colours are worked out at this size, whatever the picture's.


def enlarged(heat: NDArray[np.float32], size: Sequence[int]) -> NDArray[np.float32]:
    """From (rows, columns) to every pixel of a picture of that width and height."""
    return np.asarray(Image.fromarray(heat).resize((size[0], size[1]), Image.Resampling.BILINEAR))


def overlaid(picture: Image.Image, heat: NDArray[np.float32], boxes: Iterable[Sequence[int]] = ()) -> Image.Image:
    """Clear where the heat is faint, and then yellow to red. Red is the peak, or 1 if the peak is lower."""
    strength = (enlarged(heat, (_FINEST, _FINEST)) / max(float(heat.max()), 1.0)).clip(0, 1)[..., None]
    colours = np.add(_COOL, strength * np.subtract(_HOT, _COOL))
    layers = colours, 255 * _MOST_OPAQUE * np.interp(strength[..., 0], _FADE, (0, 1))
    colour, opacity = (
        Image.fromarray(one.astype(np.uint8)).resize(picture.size, Image.Resampling.BILINEAR) for one in layers
    )
    drawn = Image.composite(colour, picture, opacity)
    for left, top, right, bottom in boxes:
        ImageDraw.Draw(drawn).rectangle((left, top, right - 1, bottom - 1), None, _BOX, 1 + max(picture.size) // 400)
    return drawn
