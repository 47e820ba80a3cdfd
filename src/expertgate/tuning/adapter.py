"""Low-rank adapters on a vision transformer's last blocks. The blocks before them stay shared with the gates."""

from collections.abc import Callable
from copy import deepcopy
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from expertgate.encoders import Encoder
from expertgate.state import State
from expertgate.tuning.body import Body

RANK = 16
KEPT_PATCHES = 0.4


class LowRank(nn.Module):
    """frozen(x) + x A' B'. B starts at 0, so training starts from the pretrained layer."""

    def __init__(self, frozen: nn.Linear, random: torch.Generator) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Parameter(torch.randn(RANK, frozen.in_features, generator=random) / frozen.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(frozen.out_features, RANK))

    def forward(self, x: Tensor) -> Tensor:
        return torch.add(self.frozen(x), linear(linear(x, self.down.to(x.dtype)), self.up.to(x.dtype)))


class Adapter(Body):
    reads: ClassVar[str] = "trunk"
    rate: ClassVar[float] = 1e-3
    epochs: ClassVar[int] = 12
    most_steps: ClassVar[int] = 450

    def __init__(self, encoder: Encoder, state: State | None = None) -> None:
        super().__init__(encoder)
        tail = encoder.tail
        self.dtype = next(tail.parameters()).dtype
        self._finish: Callable[[Tensor], Tensor] = lambda tokens: tail.forward_head(tail.norm(tokens), pre_logits=True)
        self._prefix: int = tail.num_prefix_tokens
        # New modules around the encoder's own weights: an expert is a value, never a mode of the shared network.
        last = tail.blocks
        self.blocks = deepcopy(last, memo={id(weight): weight for weight in last.parameters()})
        random = torch.Generator().manual_seed(0)  # One start for all, so that adapters can be averaged.
        for name, layer in list(self.blocks.named_modules()):
            if isinstance(layer, nn.Linear):
                self.blocks.set_submodule(name, LowRank(layer, random).to(encoder.device))
        self.load_state_dict(state or {}, strict=False)
        self.eval()

    def forward(self, trunk: Tensor) -> Tensor:
        summary: Tensor = self._finish(self.blocks(trunk.to(self.encoder.device, self.dtype)))
        return summary.float()

    def perturbed(self, inputs: Tensor, random: torch.Generator) -> Tensor:
        """Cached activations cannot be cropped or turned, but patches can be left out, which also saves their cost."""
        prefix, patches = inputs[:, : self._prefix], inputs[:, self._prefix :]
        order = torch.rand(patches.shape[:2], generator=random).argsort(dim=1)
        kept = patches.take_along_dim(order[:, : round(KEPT_PATCHES * patches.shape[1]), None], dim=1)
        return self.forward(torch.cat([prefix, kept], dim=1))

    def state(self) -> dict[str, Tensor]:
        return {name: weight.detach().half() for name, weight in self.named_parameters() if weight.requires_grad}
