"""DINOv2's forward pass, from timm's weights. It does only the work that the features need, in any precision.

It also spares an answer the import of timm, which takes as long as that of torch.
"""

import math
import re
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import gelu, interpolate, layer_norm, linear, scaled_dot_product_attention

from expertgate.encoders.pooling import Depths, ends
from expertgate.encoders.weights import NAME_IT
from expertgate.errors import EncoderError
from expertgate.runtime.state import State, section
from expertgate.store.manifest import EncoderSpec

PATCH = 14
HEAD = 64


def is_dinov2(model: str) -> bool:
    """The giant one has another kind of block."""
    return bool(re.fullmatch(r"vit_(small|base|large)_patch14(_reg4)?_dinov2(\.lvd142m)?", model))


class Dinov2:
    def __init__(self, weights: State, spec: EncoderSpec, device: torch.device, precision: torch.dtype) -> None:
        """`precision` is that of the matrix products. Sums and normalisations are always in float32."""
        if fault := _fault(weights, spec.model):
            raise EncoderError(f"the weights are not those of a {spec.model}: {fault}.", NAME_IT)
        weights = {name: tensor.to(device, torch.float32) for name, tensor in weights.items()}
        self._side, positions = spec.size // PATCH, weights["pos_embed"]
        side = math.isqrt(positions.shape[1])
        # Without registers, the class token has a position too.
        own, grid = positions[:, : -(side**2)], positions[:, -(side**2) :].mT.unflatten(2, (side, side))
        self._positions = interpolate(grid, self._side, mode="bicubic", antialias=True).flatten(2).mT.contiguous()
        registers = weights.get("reg_token", own[:, :0])
        self._prefix = torch.cat([weights["cls_token"] + own.sum(dim=1), registers], dim=1)
        self._embed = _linear(section(weights, "patch_embed.proj"), torch.float32)
        _, depth = _size(spec.model)
        self._blocks = [_Block(section(weights, f"blocks.{number}"), precision) for number in range(depth)]

    def __call__(self, pictures: Tensor) -> Depths:
        patches = pictures.unfold(2, PATCH, PATCH).unfold(3, PATCH, PATCH).permute(0, 2, 3, 1, 4, 5)
        x = self._embed(patches.flatten(3).flatten(1, 2)) + self._positions
        x, found = torch.cat([self._prefix.expand(len(x), -1, -1), x], dim=1), []
        for number, block in enumerate(self._blocks, start=1):
            # Of the last block's tokens, only the class token is read.
            x = block(x, 1 if number == len(self._blocks) else x.shape[1])
            if number in ends(len(self._blocks))[:2]:
                found.append(x)
        maps = [tokens[:, self._prefix.shape[1] :].mT.unflatten(2, (self._side, self._side)) for tokens in found]
        return Depths(maps, x[:, 0], found[1])


def _size(model: str) -> tuple[int, int]:
    """Its channels and its blocks."""
    return {"small": (384, 12), "base": (768, 12), "large": (1024, 24)}[model.split("_")[1]]


def _fault(weights: State, model: str) -> str | None:
    """Other weights might run, but would give features that no network was trained to give."""
    (width, depth), registers = _size(model), "reg4" in model
    layers = {"norm1": (width,), "attn.qkv": (3 * width, width), "attn.proj": (width, width)}
    layers |= {"norm2": (width,), "mlp.fc1": (4 * width, width), "mlp.fc2": (width, 4 * width)}
    layers = {f"blocks.{number}.{name}": shape for number in range(depth) for name, shape in layers.items()}
    layers["patch_embed.proj"] = width, 3, PATCH, PATCH
    # The positions may be those of any square picture.
    side = max(1, math.isqrt(weights["pos_embed"].numel() // width)) if "pos_embed" in weights else 1
    shapes: dict[str, tuple[int, ...] | None] = {
        "cls_token": (1, 1, width),
        "reg_token": (1, 4, width) if registers else None,
        "pos_embed": (1, side**2 + (not registers), width),
        f"blocks.{depth}.ls1.gamma": None,
        **{f"blocks.{number}.ls{half}.gamma": (width,) for number in range(depth) for half in (1, 2)},
        **{f"{name}.weight": shape for name, shape in layers.items()},
        **{f"{name}.bias": shape[:1] for name, shape in layers.items()},
    }
    for name, shape in shapes.items():
        if (found := tuple(weights[name].shape) if name in weights else None) != shape:
            return f"{name} is " + ("missing" if found is None else f"{found}, not {shape}" if shape else "extra")
    return None


class _Block:
    def __init__(self, weights: State, precision: torch.dtype) -> None:
        self._norms = [section(weights, name) for name in ("norm1", "norm2")]
        self._scales = weights["ls1.gamma"], weights["ls2.gamma"]
        names = "attn.qkv", "attn.proj", "mlp.fc2"
        self._qkv, self._project, self._narrow = (_linear(section(weights, name), precision) for name in names)
        self._widen = _linear(section(weights, "mlp.fc1"), precision, activated=True)

    def __call__(self, x: Tensor, wanted: int) -> Tensor:
        """From (pictures, tokens, channels) to the first `wanted` tokens."""
        q, k, v = self._qkv(self._normalise(x, 0)).unflatten(2, (3, -1, HEAD)).permute(2, 0, 3, 1, 4)
        attended = _attend(q[:, :, :wanted], k, v).transpose(1, 2).flatten(2)
        x = torch.addcmul(x[:, :wanted], self._scales[0], self._project(attended).float())
        return torch.addcmul(x, self._scales[1], self._narrow(self._widen(self._normalise(x, 1))).float())

    def _normalise(self, x: Tensor, number: int) -> Tensor:
        return layer_norm(x, x.shape[-1:], eps=1e-6, **self._norms[number])


def _attend(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    if q.dtype == torch.bfloat16:  # torch's fused kernel leaves the bfloat16 instructions of AMD's processors idle.
        return torch.softmax((q / math.sqrt(HEAD)) @ k.contiguous().mT, dim=-1) @ v.contiguous()
    return scaled_dot_product_attention(q, k, v)


def _linear(layer: State, precision: torch.dtype, activated: bool = False) -> Callable[[Tensor], Tensor]:
    """If `activated`, a GELU follows."""
    activate: Callable[[Tensor], Tensor] = gelu if activated else lambda x: x
    if precision == torch.int8:
        multiply = IntegerLinear(layer["weight"], layer["bias"])
        return lambda x: activate(multiply(x))
    weight, bias = layer["weight"].flatten(1).to(precision), layer["bias"].to(precision)
    if precision == torch.bfloat16:
        # `linear` would lay the weights out for the processor again at every call.
        packed, after = torch.ops.mkldnn._reorder_linear_weight(weight, 256), "gelu" if activated else "none"
        return lambda x: torch.ops.mkldnn._linear_pointwise(x.to(precision), packed, bias, after, [], "none")
    return lambda x: activate(linear(x.to(precision), weight, bias))


class IntegerLinear:
    """In 8-bit integers, which x86 processors multiply two to eight times as fast as floats.

    Each row of weights has its own step. Each token is rounded to 256 levels between its own least and most.
    """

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
