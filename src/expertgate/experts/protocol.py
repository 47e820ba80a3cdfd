"""What every type of expert does."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

from torch import Tensor

from expertgate.encoders import Encoded, Encoder
from expertgate.errors import BankError
from expertgate.gaussians import Statistics
from expertgate.lesson import Lesson
from expertgate.state import State


@dataclass(frozen=True)
class Fit:
    """What an expert learned: the tensors to store and, if it measured one, its accuracy on held-back examples."""

    state: State
    accuracy: float | None = None
    instead: str | None = None
    """The type of expert that `state` is for, if this one found that another does better."""
    gain: float | None = None
    """For `restore` and `forecast`: the decibels of PSNR gained over the (last) input, on held-back examples."""
    score: float | None = None
    """For `play`: the mean score of the last episodes of training."""
    frames: Tensor | None = None
    """For `play`: frames that the agent reached, each with the next, for the gate to learn from."""


class Expert(Protocol):
    """An expert is always made from its stored tensors, so it answers the same before and after a bank is reopened."""

    kind: ClassVar[str] = "classify"
    needs: ClassVar[tuple[str, ...]] = ()
    """What it reads beyond the features: "pixels", "trunk" or, from pairs of pictures, "crops"."""
    grows: ClassVar[bool] = False
    """Whether `fit` can add to an earlier state without the earlier examples. If not, `--add` is refused."""
    transfers: ClassVar[bool] = False
    """Whether `fit` trains by steps, starting from `lesson.sources`."""
    lateral: ClassVar[bool] = False
    """Whether it is a column. The states of those that it reads from are in `lesson.reads`, and later in its state."""

    def __init__(self, state: State, statistics: Statistics, encoder: Encoder) -> None: ...

    @classmethod
    def fit(cls, lesson: Lesson, previous: State | None) -> Fit:
        """Learn from one task alone. `previous` is None unless the expert grows and is being taught more."""

    @classmethod
    def merge(cls, states: Sequence[State], numbers: Sequence[Tensor]) -> State:
        """One expert for several tasks, whose classes have become `numbers`, without their examples."""
        raise BankError(f"{cls.__name__} does not say how to merge. Give it a merge method, or keep both tasks.")

    def predict(self, batch: Encoded) -> Tensor:
        """Probabilities (pictures, classes); or pictures, frames or actions, by kind. Rows are independent."""
