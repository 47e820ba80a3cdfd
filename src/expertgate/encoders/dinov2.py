"""What is known of DINOv2's weights without timm, whose import takes as long as that of torch."""

import math
import re

from expertgate.encoders.weights import NAME_IT
from expertgate.errors import EncoderError
from expertgate.runtime.state import State

PATCH = 14
HEAD = 64


def is_dinov2(model: str) -> bool:
    """The giant one has another kind of block."""
    return bool(re.fullmatch(r"vit_(small|base|large)_patch14(_reg4)?_dinov2(\.lvd142m)?", model))


def check_weights(weights: State, model: str) -> None:
    if fault := _fault(weights, model):
        raise EncoderError(f"the weights are not those of a {model}: {fault}.", NAME_IT)


def dimensions(model: str) -> tuple[int, int]:
    """Its channels and its blocks."""
    return {"small": (384, 12), "base": (768, 12), "large": (1024, 24)}[model.split("_")[1]]


def _fault(weights: State, model: str) -> str | None:
    """Other weights might run, but would give features that no network was trained to give."""
    (width, depth), registers = dimensions(model), "reg4" in model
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
