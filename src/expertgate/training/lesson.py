"""What a gate or an expert is given to learn from. None of it can be changed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from expertgate.encoders.encoder import Encoded, Encoder
from expertgate.gaussians.statistics import Statistics
from expertgate.results.answers import Skipped
from expertgate.runtime import Done, Progress, silent
from expertgate.runtime.spool import Spool
from expertgate.runtime.state import State
from expertgate.training.checkpoint import Checkpoint
from expertgate.training.folds import Folds


@dataclass(frozen=True)
class Context:
    """What a lesson takes from the bank and from the user's options. It is known before any example is read."""

    encoder: Encoder
    progress: Progress = silent
    needs: frozenset[str] = frozenset()
    """What the parts read beyond the features, such as "pixels"."""
    known: tuple[str, ...] = ()
    prior: Statistics | None = None
    """The task's classes and statistics so far, when it is being taught more."""
    reference: Statistics | None = None
    """Of general photos, if the bank has a generalist."""
    seed: int = 0
    steps: int | None = None
    checkpoint: Checkpoint | None = None
    picked: bool = False
    """Whether the examples were picked for being answered wrongly. Validating on them would mislead."""
    groups: Tensor | None = None
    """The examples' groups, if an earlier stage has found them: accuracies compare only on the same groups."""

    def reporter(self, stage: str, total: int) -> Done:
        return lambda done: self.progress(stage, done, total)


@dataclass(frozen=True)
class Source:
    """An earlier expert that a new one starts from."""

    name: str
    transfer: str
    """Either "lwf" or "fine-tune"."""
    weight: float
    """Its share among the sources; the shares sum to 1."""
    state: State
    predict: Callable[[Encoded], Tensor] | None
    """None for the generalist, which is the pretrained network itself."""


@dataclass(frozen=True)
class Lesson[Material = Any]:
    """A task's examples after their one pass through the encoder."""

    context: Context
    origin: str
    examples: int
    """How many the user gave. The rows may be variations of them."""
    skipped: tuple[Skipped, ...]
    classes: tuple[str, ...]
    """Empty for a task with no labels, where every label is 0."""
    labels: Tensor
    """(rows,): positions in `classes`."""
    features: Spool
    pixels: Spool
    trunk: Spool
    """`pixels` and `trunk` are filled only for a part that needs them."""
    folds: Folds
    material: Material
    """What only this kind's experts read, such as a video's frames."""
    groups: int | None = None
    """How many independent groups the examples fall into. Frames of clips and games are not counted."""
    validation: Lesson[Material] | None = None
    """The user's own validation set, which is never trained on."""
    names: Sequence[str] = ()
    """(rows,): what the user calls each."""
    sources: tuple[Source, ...] = ()
    """For an expert that transfers: where to start, most related first."""
    reads: State = field(default_factory=dict)
    """For a column: the columns that it reads from."""

    @property
    def encoder(self) -> Encoder:
        return self.context.encoder

    @property
    def statistics(self) -> Statistics:
        """Of all the task's examples, earlier ones included."""
        return self.folds.statistics

    @property
    def held(self) -> Lesson[Material]:
        """The lesson whose rows a fold's validation rows are."""
        return self.validation or self

    def encoded(self, rows: Tensor) -> Encoded:
        pixels, trunk = (one[rows] if len(one) else torch.empty(len(rows), 0) for one in (self.pixels, self.trunk))
        return Encoded(self.features[rows], pixels, trunk)
