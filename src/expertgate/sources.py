"""An earlier expert that a new one starts from."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from expertgate.encoders import Encoded
from expertgate.state import State


@dataclass(frozen=True)
class Source:
    name: str
    transfer: str
    """Either "lwf" or "fine-tune"."""
    weight: float
    """Its share among the sources; the shares sum to 1."""
    state: State
    predict: Callable[[Encoded], Tensor] | None
    """None for the generalist, which is the pretrained network itself."""
