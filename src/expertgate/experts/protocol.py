"""What every type of expert does."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

from torch import Tensor

from expertgate.encoders import Encoded, Encoder
from expertgate.gaussians import Statistics
from expertgate.lesson import Lesson
from expertgate.state import State


@dataclass(frozen=True)
class Fit:
    """What an expert learned: the tensors to store and, if it measured one, its accuracy on held-back examples."""

    state: State
    accuracy: float | None = None


class Expert(Protocol):
    """An expert is always made from its stored tensors, so it answers the same before and after a bank is reopened."""

    needs: ClassVar[tuple[str, ...]] = ()
    """What it reads beyond the features: "pixels", "trunk" or both."""
    grows: ClassVar[bool] = False
    """Whether `fit` can add to an earlier state without the earlier examples. If not, `--add` is refused."""

    def __init__(self, state: State, statistics: Statistics, encoder: Encoder) -> None: ...

    @classmethod
    def fit(cls, lesson: Lesson, previous: State | None) -> Fit:
        """Learn from one task alone. `previous` is None unless the expert grows and is being taught more."""

    def predict(self, batch: Encoded) -> Tensor:
        """Probabilities, (pictures, classes). A row must not depend on the others."""
