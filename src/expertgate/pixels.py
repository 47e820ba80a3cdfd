"""Between Pillow's pictures and uint8 tensors, (3, height, width)."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor


def as_tensor(picture: Image.Image) -> Tensor:
    return torch.from_numpy(np.array(picture)).permute(2, 0, 1)


def as_pictures(pixels: Tensor) -> tuple[Image.Image, ...]:
    """One for every three channels."""
    return tuple(Image.fromarray(one.permute(1, 2, 0).numpy()) for one in torch.split(pixels, 3))
