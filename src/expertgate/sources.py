"""An earlier expert that a new one starts from."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from expertgate.encoders import Encoded
from expertgate.state import State

LWF_ABOVE = 0.85


@dataclass(frozen=True)
class Source:
    name: str
    relatedness: float
    weight: float
    """Its share among the sources; the shares sum to 1."""
    state: State
    predict: Callable[[Encoded], Tensor] | None
    """None for the generalist, which is the pretrained network itself."""

    @property
    def transfer(self) -> str:
        return "lwf" if self.relatedness > LWF_ABOVE else "fine-tune"
