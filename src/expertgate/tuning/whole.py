"""A task's own copy of the whole network, as in the paper."""

from typing import ClassVar

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample

from expertgate.devices import training_precision
from expertgate.encoders import Encoder
from expertgate.state import State, halved
from expertgate.tuning.body import Body

LEAST_CROP = 0.75


class WholeNetwork(Body):
    reads: ClassVar[str] = "pixels"
    rate: ClassVar[float] = 4e-3
    epochs: ClassVar[int] = 8
    most_steps: ClassVar[int] = 3000

    def __init__(self, encoder: Encoder, state: State | None = None) -> None:
        super().__init__(encoder)
        self.network = encoder.network(state, num_classes=0).requires_grad_().to(memory_format=torch.channels_last)

    def forward(self, pixels: Tensor) -> Tensor:
        summary: Tensor = self.network(self.encoder.normalise(pixels).contiguous(memory_format=torch.channels_last))
        return summary.float()

    def perturbed(self, inputs: Tensor, random: torch.Generator) -> Tensor:
        """A random crop. There is no flip, which would turn a left arrow into a right one."""
        scale = LEAST_CROP + (1 - LEAST_CROP) * torch.rand(len(inputs), 2, generator=random)
        shift = (1 - scale) * (2 * torch.rand(len(inputs), 2, generator=random) - 1)
        grid = affine_grid(torch.cat([scale.diag_embed(), shift[..., None]], dim=2), list(inputs.shape), False)
        crops = grid_sample(inputs.float(), grid, padding_mode="border", align_corners=False)
        with training_precision(self.encoder.device):
            return self.forward(crops)

    def rates(self) -> list[tuple[Tensor, float]]:
        """Pretraining leaves weights at very different scales, so each tensor moves in proportion to its own."""
        return [(weight, self.rate * float(weight.detach().square().mean().sqrt())) for weight in self.parameters()]

    def state(self) -> dict[str, Tensor]:
        return halved(self.network)
