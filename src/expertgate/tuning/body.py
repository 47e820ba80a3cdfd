"""The trainable part of an expert, below its head."""

from abc import ABC, abstractmethod
from functools import partial
from typing import ClassVar

import torch
from torch import Tensor, nn

from expertgate.devices import PIECE, map_pieces
from expertgate.encoders import Encoder
from expertgate.spool import Spool
from expertgate.state import State


class Body(nn.Module, ABC):
    """Takes inputs to (pictures, width): what the encoder's own head, if it has one, would take in.

    A body stays in evaluation mode. Statistics of small batches from one task would only disturb its normalisation.
    """

    reads: ClassVar[str]
    """Its input: "pixels" or "trunk"."""
    rate: ClassVar[float]
    epochs: ClassVar[int]
    most_steps: ClassVar[int]
    """The learning rate, and how long to train by default."""
    dtype = torch.float32

    def __init__(self, encoder: Encoder, state: State | None = None) -> None:
        """The pretrained body, or the one that `state()` gave."""
        super().__init__()
        self.encoder = encoder

    @abstractmethod
    def perturbed(self, inputs: Tensor, random: torch.Generator) -> Tensor:
        """The output for a random variation of each input, for training."""

    @abstractmethod
    def state(self) -> dict[str, Tensor]: ...

    def rates(self) -> list[tuple[Tensor, float]]:
        """Each weight that is trained, and its learning rate."""
        return [(weight, self.rate) for weight in self.parameters() if weight.requires_grad]

    def outputs(self, inputs: Spool | Tensor, rows: Tensor) -> Tensor:
        """The output for `inputs[rows]`, on the CPU and with no gradient."""
        run = partial(map_pieces, lambda piece: [self(piece)], device=self.encoder.device, precision=self.dtype)
        return torch.cat([run(inputs[some])[0] for some in torch.split(rows, PIECE)])
