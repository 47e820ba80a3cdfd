"""A detector's convolutional autoencoder: the paper's, or one 200 times smaller."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from expertgate.progressive import Lambda, Lateral

CHANNELS = (3, 16, 32, 64, 128)
DENSE = 300
LATENT, GAME_LATENT = 64, 128
SIZE = 64


class Detector(nn.Module):
    """The paper's, if `full`: 315 million weights. Otherwise every convolution halves or doubles the size.

    A stride would teach it to overlook fine grain, and noise could then not be told from its absence. So the first two
    layers see every pixel, and pool by the maximum. The laterals are idle unless detectors are linked.
    """

    def __init__(self, full: bool = False, latent: int = LATENT) -> None:
        super().__init__()
        self.full, (stride, side) = full, (1, SIZE) if full else (2, SIZE // 16)
        flat, norm = CHANNELS[-1] * side**2, Lambda(_instance_norm)
        convolutions = [nn.Conv2d(a, b, 3, 1 if b <= 32 else stride, 1) for a, b in pairwise(CHANNELS)]
        if not full:
            # These start by seeing grain and edges alone. They are large, so that training changes them slowly.
            first = convolutions[0].weight.detach()
            first.sub_(first.mean((2, 3), keepdim=True)).mul_(8)
        dense = [_block(nn.Linear(a, b)) for a, b in pairwise((flat, DENSE, latent, DENSE, flat))]
        *hidden, last = (nn.ConvTranspose2d(a, b, 3, stride, 1, stride - 1) for a, b in pairwise(CHANNELS[::-1]))
        down = [_block(one, norm, nn.MaxPool2d(stride // one.stride[0])) for one in convolutions]
        up = [_block(one, norm) if full else _block(one) for one in hidden]
        self.encoder = nn.Sequential(*down, nn.Flatten(), *dense[:2])
        self.decoder = nn.Sequential(*dense[2:], nn.Unflatten(1, (CHANNELS[-1], side, side)), *up, Lateral(last))

    def forward(self, x: Tensor) -> Tensor:
        output = torch.tanh(self.decoder(self.encoder(x)))
        # Instance norm hides a picture's mean colour, such as that of a screen that flashes. So it goes round.
        return output if self.full else 2 * output + x.mean((2, 3), keepdim=True)


def _block(layer: nn.Module, *after: nn.Module) -> nn.Module:
    return nn.Sequential(Lateral(layer), *after, nn.LeakyReLU(0.1))


def _instance_norm(x: Tensor) -> Tensor:
    """As batch norm on one picture at a time, which a CPU trains four times as fast."""
    return torch.cat([nn.functional.batch_norm(one, None, None, training=True) for one in torch.split(x, 1)])
