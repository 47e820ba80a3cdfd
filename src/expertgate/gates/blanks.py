"""Pictures of nothing. An encoder puts them near the middle of all textures, where no distance would reject them."""

from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from expertgate.encoders import Encoder

_COLOURS = (0, 0, 0), (255, 255, 255), (128, 128, 128), (200, 70, 60), (60, 130, 200)
_NOISES = (3, 1, 70), (3, 2, 70), (3, 6, 70), (1, 1, 70), (1, 2, 70), (1, 6, 70), (3, 2, 4)  # Channels, grain, spread.
_ENCODED = WeakKeyDictionary[Encoder, Tensor]()


def blank_features(encoder: Encoder) -> Tensor:
    """(12, features): of plain colours, and of noise in several grains."""
    if encoder not in _ENCODED:
        size, random = encoder.spec.size, torch.Generator().manual_seed(0)
        pictures = [torch.tensor(colour).float()[:, None, None].expand(3, size, size) for colour in _COLOURS]
        for channels, grain, spread in _NOISES:
            noise = 128 + spread * torch.randn(1, channels, size // grain, size // grain, generator=random)
            pictures.append(interpolate(noise, size, mode="bicubic")[0].expand(3, size, size))
        pixels = torch.stack(pictures).clamp(0, 255).byte().repeat(1, 1 + encoder.spec.close_up, 1, 1)
        _ENCODED[encoder] = encoder.encode(pixels).features
    return _ENCODED[encoder]
