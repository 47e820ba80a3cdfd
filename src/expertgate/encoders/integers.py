"""Linear layers in 8-bit integers, as parts of a graph. They need no calibration, and no token affects another.

A transformer's tokens have a few huge channels, which would leave the others few levels. But a layer norm's output has
a known length, and after a random rotation its channels are all about normal: one fixed scale then suits every token.
"""

from functools import cache

import torch
from torch import Tensor

from expertgate.runtime.compiling import Node, constant, ops
from expertgate.runtime.state import State

SPREAD = 4.5  # In standard deviations.
WIDEST = 512  # Channels that are rotated together. More would be slow to prepare, and little more exact.
LEAST_GELU = -0.17
_LAST = [-1]


@cache
def rotation(channels: int) -> Tensor:
    """Of an equal share of the channels. It leaves their mean where it is, and so commutes with a layer norm."""
    side = channels // -(-channels // WIDEST)
    drawn = torch.randn(2, side, side, generator=torch.Generator().manual_seed(0), dtype=torch.double)
    first, second = torch.linalg.qr(drawn.index_fill(2, torch.tensor([0]), 1)).Q
    return torch.mm(first, second.T).float()


def rotated(x: Tensor) -> Tensor:
    """Along the last dimension."""
    turn = rotation(x.shape[-1])
    return (x.reshape(-1, len(turn)) @ turn).view(x.shape)


def rotated_rows(weight: Tensor) -> Tensor:
    """Along the first of two dimensions."""
    turn = rotation(len(weight))
    return (turn.T @ weight.view(-1, len(turn), weight.shape[1])).view(weight.shape)


def rotated_back(x: Node, turn: Tensor) -> Node:
    blocks = ops.matmul(ops.reshape(x, constant([-1, len(turn)]), False), constant(turn), False, True)
    return ops.reshape(blocks, constant([*x.shape]), False)


def rounded(weight: Tensor, bias: Tensor) -> dict[str, Tensor]:
    """A layer with its weights as whole numbers, and each row's step and sum. It overwrites `weight`."""
    # Without VNNI a processor adds the products of two neighbours in 16 bits, which their sum must not overflow.
    bounded = [weight] if has_vnni() else [weight, weight[:, ::2] + weight[:, 1::2]]
    steps = torch.stack([one.abs().amax(dim=1) for one in bounded]).amax(dim=0).clamp(min=1e-12) / 127
    whole = weight.div_(steps[:, None]).round_()
    return {"whole": whole.to(torch.int8), "steps": steps, "sums": whole.sum(1) * steps, "bias": bias}


def has_vnni() -> bool:
    return torch.backends.cpu.get_cpu_capability() == "AVX512" and bool(torch.cpu.get_capabilities().get("avx512_vnni"))


def after_norm(x: Node, layer: State) -> Node:
    """norm(x) W' + b, for rotated tokens and weights."""
    return _multiply(ops.mvn(x, constant(_LAST), True, 1e-6, "inside_sqrt"), -SPREAD, SPREAD, layer, layer["bias"])


def after_gelu(x: Node, layer: State) -> Node:
    """gelu(x) W' + b. Each token has its own scale, and spends no level below the least that a GELU gives."""
    lifted = ops.gelu(x, "erf") - constant(LEAST_GELU)
    return _scaled(lifted, 0, lifted, layer) + constant((layer["bias"] + LEAST_GELU * layer["sums"])[None, None])


def after_any(x: Node, layer: State) -> Node:
    """x W' + b. Each token has its own scale."""
    return _scaled(x, -1, ops.abs(x), layer) + constant(layer["bias"][None, None])


def _scaled(x: Node, least: float, sizes: Node, layer: State) -> Node:
    most = ops.reduce_max(sizes, constant(_LAST), True) + constant(1e-12)
    return _multiply(x * (constant(1.0) / most), least, 1, layer, torch.zeros_like(layer["bias"])) * most


def _multiply(x: Node, least: float, most: float, layer: State, bias: Tensor) -> Node:
    """x = least + step * levels, so x W' = step * levels W' + least * the sums of W's rows.

    It is written as a 1 x 1 convolution, which with AVX2 is twice as fast as the same matrix product.
    """
    levels = ops.fake_quantize(x, *(constant(float(end)) for end in (least, most, 0, most - least)), 256)
    row = ops.transpose(ops.unsqueeze(levels, constant(0)), constant([0, 3, 1, 2]))
    filters = ops.convert(constant(layer["whole"][..., None, None]), "f32") * constant(layer["steps"].view(-1, 1, 1, 1))
    products = ops.convolution(row, filters, [1, 1], [0, 0], [0, 0], [1, 1])
    products = products + constant((bias + least * layer["sums"]).view(1, -1, 1, 1))
    return ops.squeeze(ops.transpose(products, constant([0, 2, 3, 1])), constant(0))
