"""All that a gate or an expert may store: named tensors."""

from collections.abc import Mapping
from typing import TypeAlias

import safetensors.torch
from torch import Tensor

from expertgate.errors import DataError

State: TypeAlias = Mapping[str, Tensor]


def pack(state: State) -> bytes:
    if broken := [name for name, tensor in state.items() if not tensor.isfinite().all()]:
        raise DataError(f"learning diverged ({broken[0]} is not finite), so nothing was stored. Try another seed.")
    return safetensors.torch.save({name: tensor.detach().cpu().contiguous().clone() for name, tensor in state.items()})


def unpack(content: bytes) -> State:
    return safetensors.torch.load(content)


def section(state: State, prefix: str) -> dict[str, Tensor]:
    """The tensors named "prefix.name", by name."""
    return {name.removeprefix(f"{prefix}."): tensor for name, tensor in state.items() if name.startswith(f"{prefix}.")}
