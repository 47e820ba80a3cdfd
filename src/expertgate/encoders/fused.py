"""DINOv2's forward pass for an x86 processor: in integers, and with only the work that the features need."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from expertgate.encoders.dinov2 import HEAD, PATCH, dimensions
from expertgate.encoders.integers import after_any, after_gelu, after_norm, rotated_back
from expertgate.encoders.pooling import Depths, ends
from expertgate.encoders.prepared import prepared
from expertgate.runtime.compiling import Compiled, Node, constant, ops
from expertgate.runtime.state import State, section
from expertgate.store.manifest import EncoderSpec


class FusedDinov2:
    def __init__(self, spec: EncoderSpec, content: Callable[[], bytes]) -> None:
        weights, (_, depth), self._side = prepared(spec, content), dimensions(spec.model), spec.size // PATCH

        def graph(patches: Node) -> list[Node]:
            x, found = _embed(patches, weights, self._side), []
            for number in range(depth):
                # Of the last block's tokens, only the class token is read.
                x = _block(x, section(weights, str(number)), 1 if number + 1 == depth else x.shape[1])
                found += [rotated_back(x, weights["rotation"])] if number + 1 in ends(depth) else []
            return found

        self._run = Compiled(graph, torch.empty(1, self._side**2, 3 * PATCH**2))

    def __call__(self, pictures: Tensor) -> Depths:
        patches = pictures.unfold(2, PATCH, PATCH).unfold(3, PATCH, PATCH).permute(0, 2, 3, 1, 4, 5)
        each = map(self._run, patches.flatten(3).flatten(1, 2).split(1))
        middle, late, last = map(torch.cat, zip(*each, strict=True))
        maps = [tokens[:, -(self._side**2) :].mT.unflatten(2, (self._side, self._side)) for tokens in (middle, late)]
        return Depths(maps, last[:, 0], late)


def _embed(patches: Node, weights: State, side: int) -> Node:
    given = math.isqrt(weights["positions"].shape[1])
    positions = interpolate(weights["positions"].mT.unflatten(2, (given, given)), side, mode="bicubic", antialias=True)
    x = ops.matmul(patches, constant(weights["embedding"]), False, False) + constant(positions.flatten(2).mT)
    return ops.concat([constant(weights["prefix"]), x], 1)


def _block(x: Node, weights: State, wanted: int) -> Node:
    """From (1, tokens, channels) to the first `wanted` tokens."""
    qkv, project, widen, narrow = (section(weights, name) for name in ("qkv", "project", "widen", "narrow"))
    heads = ops.reshape(after_norm(x, qkv), constant([0, 0, -1, HEAD]), True)
    q, k, v = ops.split(ops.transpose(heads, constant([0, 2, 1, 3])), constant(1), 3).outputs()
    attended = ops.transpose(ops.scaled_dot_product_attention(_first(q, 2, wanted), k, v), constant([0, 2, 1, 3]))
    x = _first(x, 1, wanted) + after_any(ops.reshape(attended, constant([0, 0, -1]), True), project)
    return x + after_gelu(after_norm(x, widen), narrow)


def _first(x: Node, axis: int, count: int) -> Node:
    return x if x.shape[axis] == count else ops.slice(x, *map(constant, ([0], [count], [1], [axis])))
