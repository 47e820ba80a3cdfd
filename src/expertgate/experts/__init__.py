"""Experts: each does one task. Subclass `Expert` and call `register_expert` to add a type of your own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

from torch import Tensor

from expertgate.encoders.encoder import Encoded, Encoder
from expertgate.errors import BankError, ConflictError
from expertgate.gaussians.statistics import Statistics
from expertgate.results.tasks import Suspect
from expertgate.runtime.importing import Registry
from expertgate.runtime.state import State
from expertgate.training.lesson import Lesson
from expertgate.training.tally import Tally


@dataclass(frozen=True)
class Fit:
    """What an expert learned: the tensors to store and, if it measured one, its accuracy on validation examples."""

    state: State
    accuracy: float | None = None
    instead: str | None = None
    """The type of expert that `state` is for, if this one found that another does better."""
    gain: float | None = None
    """For an expert that draws: the decibels of PSNR that it gained over its input, on validation examples."""
    score: float | None = None
    """For an expert that is rewarded: the mean score of its last episodes of training."""
    lesson: Lesson | None = None
    """For an expert that explores: the lesson with the inputs that it met, on which the gate is fitted again."""
    tally: Tally | None = None
    """In place of `accuracy`: its validation answers by class, from `lesson.folds.tally`."""
    suspects: tuple[Suspect, ...] = ()
    """The examples that it takes to be misfiled, if it knows better than the folds' discriminant."""


class Expert(Protocol):
    """An expert is always made from its stored tensors, so it answers the same before and after a bank is reopened."""

    kind: ClassVar[str | None] = None
    """For one that is registered: the kind of bank that it serves, if not the default one."""
    needs: ClassVar[tuple[str, ...]] = ()
    """What it reads beyond the features: "pixels", "trunk", or something of its kind's own."""
    grows: ClassVar[bool] = False
    """Whether `fit` can add to an earlier state without the earlier examples. If not, `--add` is refused."""
    transfers: ClassVar[bool] = False
    """Whether `fit` trains by steps, starting from `lesson.sources`."""
    lateral: ClassVar[bool] = False
    """Whether it is a column. The states of those that it reads from are in `lesson.reads`, and later in its state."""
    explores: ClassVar[bool] = False
    """Whether its training meets new inputs, which it gives back as `Fit.lesson`."""

    def __init__(self, state: State, statistics: Statistics, encoder: Encoder) -> None: ...

    @classmethod
    def fit(cls, lesson: Lesson, previous: State | None) -> Fit:
        """Learn from one task alone. `previous` is None unless the expert grows and is being taught more."""

    @classmethod
    def merge(cls, states: Sequence[State], numbers: Sequence[Tensor]) -> State:
        """One expert for several tasks, whose classes have become `numbers`, without their examples."""
        raise BankError(f"{cls.__name__} does not say how to merge.", "Give it a merge method, or keep both tasks.")

    @classmethod
    def regroup(cls, state: State, numbers: Tensor) -> Fit:
        """The expert whose classes have become `numbers`: two may share one, and -1 drops a class."""
        raise ConflictError(
            "this task's expert cannot lose a class without its data.", "Learn the task again without it."
        )

    def predict(self, batch: Encoded) -> Tensor:
        """Probabilities (pictures, classes), or whatever else its kind makes answers from. Rows are independent."""


EXPERTS = Registry[type[Expert]]("expert", {})
"""The users' own. The built-in ones belong to their kinds."""


def register_expert(name: str, expert: type[Expert]) -> None:
    """Let banks in this process learn and load experts of this type, as `Bank.learn(..., expert=name)`."""
    EXPERTS.register(name, expert)


__all__ = ["EXPERTS", "Encoded", "Encoder", "Expert", "Fit", "Lesson", "State", "Statistics", "register_expert"]
