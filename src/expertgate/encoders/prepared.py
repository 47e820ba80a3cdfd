"""DINOv2's weights, rotated and rounded. That takes seconds, so those of the hub's models are kept in a cache."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs
import torch
from torch import Tensor

from expertgate.encoders.dinov2 import check_weights, dimensions
from expertgate.encoders.integers import has_vnni, rotated, rotated_rows, rotation, rounded
from expertgate.encoders.weights import read_weights
from expertgate.runtime.state import State, pack, section, unpack
from expertgate.store.files import write
from expertgate.store.manifest import EncoderSpec

RECIPE = 2  # Raise it whenever `prepare` changes.
_DIGEST = 32  # Bytes. A damaged file would give wrong answers, and no error.


def prepared(spec: EncoderSpec, weights: Callable[[], bytes]) -> State:
    """A user's own weights are never cached: they stay in their bank."""
    with suppress(OSError, RuntimeError):  # A cache that cannot be found or used costs only the time.
        if spec.revision:
            with _file(spec).open("rb") as stream:
                digest, content = stream.read(_DIGEST), stream.read()
            if hashlib.sha256(content).digest() == digest:
                return unpack(content)
    check_weights(given := read_weights(weights()), spec.model)
    state = prepare({name: one.float() for name, one in given.items()}, dimensions(spec.model)[1])
    with suppress(OSError, RuntimeError):
        if spec.revision:
            _file(spec).parent.mkdir(parents=True, exist_ok=True)
            write(_file(spec), hashlib.sha256(content := pack(state)).digest() + content)
    return state


def _file(spec: EncoderSpec) -> Path:
    name = f"{spec.model}-{spec.weights.sha256}-{RECIPE}-{'vnni' if has_vnni() else 'avx2'}.prepared"
    return platformdirs.user_cache_path("expertgate") / "encoders" / name


def prepare(weights: State, depth: int) -> State:
    """Whatever adds to the tokens or reads them is rotated, so they stay rotated from the first layer to the last."""
    positions, classes = weights["pos_embed"], weights["cls_token"]
    if "reg_token" in weights:
        prefix = torch.cat([classes, weights["reg_token"]], dim=1)
    else:
        prefix, positions = classes + positions[:, :1], positions[:, 1:]
    state = {"prefix": rotated(prefix), "positions": rotated(positions + weights["patch_embed.proj.bias"])}
    state["embedding"] = rotated(weights["patch_embed.proj.weight"].flatten(1).T)
    state["rotation"] = rotation(classes.shape[-1])  # Another release of torch may draw another.
    for number in range(depth):
        block = section(weights, f"blocks.{number}")
        layers = {"qkv": _reading(block, "norm1", "attn.qkv"), "project": _writing(block, "attn.proj", "ls1")}
        layers |= {"widen": _reading(block, "norm2", "mlp.fc1"), "narrow": _writing(block, "mlp.fc2", "ls2")}
        state |= {f"{number}.{name}.{part}": one for name, layer in layers.items() for part, one in layer.items()}
    return state


def _reading(block: State, norm: str, layer: str) -> dict[str, Tensor]:
    """With the scale and the shift of the norm before it."""
    weight, bias = block[f"{layer}.weight"], block[f"{layer}.bias"]
    return rounded(rotated(weight * block[f"{norm}.weight"]), bias + weight @ block[f"{norm}.bias"])


def _writing(block: State, layer: str, scale: str) -> dict[str, Tensor]:
    """With the scale that follows it."""
    gamma = block[f"{scale}.gamma"]
    return rounded(rotated_rows(block[f"{layer}.weight"] * gamma[:, None]), rotated(block[f"{layer}.bias"] * gamma))
