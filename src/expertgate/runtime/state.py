"""All that a gate or an expert may store: named tensors."""

from collections.abc import Mapping

import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor, nn

from expertgate.errors import DataError, Option

type State = Mapping[str, Tensor]


def pack(state: State) -> bytes:
    if broken := [name for name, tensor in state.items() if not tensor.isfinite().all()]:
        cause = f"learning diverged ({broken[0]} is not finite), so nothing was stored."
        raise DataError(cause, t"Try another {Option('seed')}.")
    return safetensors.torch.save({name: tensor.detach().cpu().contiguous().clone() for name, tensor in state.items()})


def unpack(content: bytes) -> State:
    """Raises `SafetensorError`."""
    try:
        return safetensors.torch.load(content)
    except (KeyError, RuntimeError, TypeError) as error:  # The format allows types and shapes that torch does not.
        raise SafetensorError(f"a tensor's type or shape is unknown: {error!r}") from error


def halved(network: nn.Module) -> dict[str, Tensor]:
    """Its state, with the weights in half precision. Running statistics can be too small or too large for that."""
    return {**network.state_dict(), **{name: weight.detach().half() for name, weight in network.named_parameters()}}


def section(state: State, prefix: str) -> dict[str, Tensor]:
    """The tensors named "prefix.name", by name."""
    return {name.removeprefix(f"{prefix}."): tensor for name, tensor in state.items() if name.startswith(f"{prefix}.")}
