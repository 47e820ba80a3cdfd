"""Gates: each scores how much a picture looks like its task."""

from collections.abc import Sequence
from typing import ClassVar, Protocol, Self

from torch import Tensor

from expertgate.encoders.encoder import Encoder
from expertgate.gates.novelty import Verdict
from expertgate.gaussians.statistics import Statistics
from expertgate.runtime.importing import Registry
from expertgate.runtime.state import State
from expertgate.training.lesson import Lesson


class Router(Protocol):
    """All the gates of a bank, joined. It is worked out from the gates alone, and never stored."""

    priors: Tensor
    """(tasks,): how likely each task is taken to be before a picture is seen, up to a common factor."""

    def probabilities(self, inputs: Tensor, /) -> Tensor:
        """(pictures, tasks); each row sums to 1."""


class Gate(Protocol):
    needs_reference: ClassVar[bool] = False
    """Whether `fit` reads the statistics of general photos."""
    reads: ClassVar[str] = "features"
    """Its inputs: "features" or "pixels"."""
    grows: ClassVar[bool] = True
    """Whether it can be taught more, or merged, without the earlier examples."""
    staged: ClassVar[bool] = False
    """Whether it is cheap enough to be fitted for each stage of an encoder."""

    def __init__(self, state: State, statistics: Statistics, encoder: Encoder) -> None: ...

    @classmethod
    def fit(cls, lesson: Lesson, previous: State | None) -> State:
        """Learn from one task alone. `previous` is the gate's state so far, when the task is being taught more."""

    @classmethod
    def merge(cls, gates: Sequence[Self], numbers: Sequence[Tensor], statistics: Statistics) -> State:
        """One gate for several tasks, whose classes have become `numbers` in the joint `statistics`.

        One gate may also come alone, when two of its classes get the same number, or a dropped one gets -1.
        """
        raise TypeError("only a gate that grows is asked to merge")

    def errors(self, inputs: Tensor, /) -> Tensor:
        """(pictures,), positive: how much of each picture the task cannot account for."""

    def judge(self, inputs: Tensor, /) -> Verdict:
        """Whether each picture is like the task at all. `gates.threshold.Threshold` makes a verdict from errors."""

    @classmethod
    def router(cls, gates: Sequence[Self]) -> Router: ...


GATES = Registry[type[Gate]](
    "gate",
    {
        "gaussian": "expertgate.gates.gaussian:GaussianGate",
        "autoencoder": "expertgate.gates.autoencoder:AutoencoderGate",
        "detector": "expertgate.gates.detector:DetectorGate",
        "detector-normalised": "expertgate.gates.detector:NormalisedDetectorGate",
        "detector-full": "expertgate.gates.detector:FullSizeDetectorGate",
    },
)
gate_type, register_gate = GATES.get, GATES.register

__all__ = ["GATES", "Gate", "Router", "Verdict", "gate_type", "register_gate"]
