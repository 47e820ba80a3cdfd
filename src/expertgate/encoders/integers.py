"""Linear layers in 8-bit integers, which x86 processors multiply two to eight times as fast as floats."""

import torch
from torch import Tensor


class IntegerLinear:
    """Each row of weights has its own step. Each token is rounded to 256 levels between its own least and most."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        # Without VNNI a processor adds two products in 16 bits, which only weights of 7 bits cannot overflow.
        wide = torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.cpu.get_capabilities().get("avx512_vnni")
        steps = weight.abs().amax(dim=1).clamp(min=1e-12) / (127 if wide else 63)
        whole = (weight / steps[:, None]).round_().to(torch.int8)
        packed = torch.ops.onednn.qlinear_prepack(whole, [256, weight.shape[1]])
        self._weight = packed, steps, torch.zeros(len(weight), dtype=torch.long)
        self._bias, self._sums = bias, whole.sum(dim=1) * steps

    def __call__(self, x: Tensor) -> Tensor:
        """x = least + step * levels, so x W' = step * levels W' + least * the sums of W's rows."""
        least = x.amin(dim=-1, keepdim=True)
        step = (x.amax(dim=-1, keepdim=True) - least).clamp_(min=1e-12) / 255
        levels = x.mul(1 / step).add_(0.5 - least / step).to(torch.int32).to(torch.uint8)  # Two casts beat one.
        products: Tensor = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 0, *self._weight, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return products.mul_(step).add_(self._bias).addcmul_(least, self._sums)
