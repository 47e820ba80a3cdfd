"""The few blocks that torch.nn lacks. None of them knows about laterals: put `Lateral` inside or around any."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import torch
from torch import Tensor, nn


class Lambda(nn.Module):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: Any) -> Any:
        return self.function(*inputs)


class Parallel(nn.Module):
    """Branches side by side. Each gets the input, or its own element if the input is a list.

    Their outputs are summed, joined along the channels, or left as a list if `reduce` is None.
    """

    def __init__(self, *branches: nn.Module, reduce: Literal["sum", "concat"] | None = "sum") -> None:
        super().__init__()
        if reduce not in ("sum", "concat", None):
            raise ValueError(f"there is no reducer {reduce!r}. Choose from: 'sum', 'concat', None.")
        self.branches, self.reduce = nn.ModuleList(branches), reduce

    def forward(self, x: Tensor | Sequence[Tensor]) -> Any:
        inputs = [x] * len(self.branches) if isinstance(x, Tensor) else x
        outputs = [branch(own) for branch, own in zip(self.branches, inputs, strict=True)]
        if self.reduce is None:
            return outputs
        return torch.cat(outputs, dim=1) if self.reduce == "concat" else sum(outputs[1:], outputs[0])


class Residual(Parallel):
    """shortcut(x) + layers(x). The shortcut passes x through unless one is given."""

    def __init__(self, *layers: nn.Module, shortcut: nn.Module | None = None) -> None:
        super().__init__(nn.Identity() if shortcut is None else shortcut, nn.Sequential(*layers))


class Skip(Parallel):
    """x and layers(x), joined along the channels, as in a U-Net."""

    def __init__(self, *layers: nn.Module) -> None:
        super().__init__(nn.Identity(), nn.Sequential(*layers), reduce="concat")


class Deformable(nn.Module):
    """A deformable convolution (Dai and others, 2017) that predicts its own offsets. It starts as a plain one."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> None:
        from torchvision.ops import DeformConv2d  # torchvision is slow to import.

        super().__init__()
        self.offsets = nn.Conv2d(inputs, 2 * kernel**2, kernel, stride, kernel // 2)
        self.convolution = DeformConv2d(inputs, outputs, kernel, stride, kernel // 2)
        for weight in self.offsets.parameters():
            nn.init.zeros_(weight)

    def forward(self, x: Tensor) -> Tensor:
        output: Tensor = self.convolution(x, self.offsets(x))
        return output
