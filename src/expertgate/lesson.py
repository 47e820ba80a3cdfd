"""A task's examples after their one pass through the encoder: all that a gate or an expert learns from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import add

import torch
from torch import Tensor

from expertgate.encoders import Encoded, Encoder
from expertgate.games import Game
from expertgate.games.checkpoint import Checkpoint
from expertgate.gaussians import Statistics, Trials
from expertgate.gaussians.sketches import are_copies, originals, sketch
from expertgate.progress import Progress, silent
from expertgate.results import Skipped
from expertgate.sources import Source
from expertgate.spool import Spool
from expertgate.state import State

FOLDS = 5
LEAST_TO_JUDGE = 3  # Held back in one fold.
_MOST_HELD_BACK = 1000  # In one fold. More would calibrate no better.
MOST_COMPARED = 50_000  # Examples that are searched for copies.
_RUN = 6
_WORKING_RANK = 1024


@dataclass(frozen=True)
class Fold:
    """The rows that are held back, the rest, and the statistics of the rest."""

    held_back: Tensor
    rest: Tensor
    statistics: Statistics


@dataclass
class Lesson:
    encoder: Encoder
    classes: tuple[str, ...]
    """Empty in a route bank, where every label is 0."""
    labels: Tensor
    """(examples,): positions in `classes`."""
    features: Spool
    pixels: Spool
    trunk: Spool
    """`pixels` and `trunk` are filled only for an expert that needs them."""
    prior: Statistics | None = None
    """What the task knew before, when it is being taught more."""
    skipped: list[Skipped] = field(default_factory=list)
    reference: Statistics | None = None
    """Of general photos, if the bank has a generalist."""
    sources: list[Source] = field(default_factory=list)
    """For an expert that transfers: where to start, most related first."""
    steps: int | None = None
    seed: int = 0
    progress: Progress = silent
    origin: str = "the data"
    crops: Spool = field(default_factory=Spool)
    """(crops, 6, 64, 64): inputs and their targets, for an expert that needs them."""
    crop_owners: Tensor = field(default_factory=lambda: torch.empty(0))
    """(crops,): the example that each was cut from."""
    reads: State = field(default_factory=dict)
    """For a column: the columns that it reads from."""
    footage: Spool = field(default_factory=Spool)
    windows: Tensor = field(default_factory=lambda: torch.empty(0))
    """For `forecast`: every frame, and those at which a run of six within one clip starts."""
    given_folds: Tensor | None = None
    """(examples,): the fold of each, where they are not independent."""
    examples: int | None = None
    """How many the user gave, if the rows are only views of them."""
    slack: float = 0.0
    """By how much new inputs' log errors may exceed what the held-back examples suggest."""
    game: Game | None = None
    checkpoint: Checkpoint | None = None
    following: Tensor | None = None
    """For `play`, where the examples are frames: the game, where to keep unfinished work, and each frame's next."""
    given_statistics: dict[int, Statistics] = field(default_factory=dict)
    """Each fold's, if they were gathered elsewhere. `features` then needs only the rows in `held_back`."""

    def reporter(self, stage: str, total: int) -> Callable[[int], None]:
        return lambda done: self.progress(stage, done, total)

    def encoded(self, rows: Tensor) -> Encoded:
        pixels, trunk = (
            spool[rows] if len(spool) else torch.empty(len(rows), 0) for spool in (self.pixels, self.trunk)
        )
        return Encoded(self.features[rows], pixels, trunk)

    @property
    def validation(self) -> tuple[Tensor, Tensor]:
        """The rows that the first fold holds back, and the rest: one split, for parts that are costly to fit."""
        every = torch.arange(len(self.labels))
        return (self.folds[0].held_back, self.folds[0].rest) if self.folds else (every[:0], every)

    @property
    def prior_share(self) -> float:
        """The earlier examples' share of all. Earlier trials count by it, as they tried a task that knew less."""
        earlier = 0 if self.prior is None else int(self.prior.counts.sum())
        return earlier / (earlier + len(self.labels))

    @cached_property
    def statistics(self) -> Statistics:
        """Of all the examples, earlier ones included."""
        return reduce(add, self._by_fold.values()).cut()

    @cached_property
    def folds(self) -> list[Fold]:
        """Up to five ways to hold examples back. Earlier examples, and a class's only one, are never held back."""
        folds = []
        for number, rows in self.held_back.items():
            rest = reduce(add, (part for other, part in self._by_fold.items() if other != number)).cut()
            folds.append(Fold(rows, (self.fold_numbers != number).nonzero()[:, 0], rest))
        return folds

    @cached_property
    def held_back(self) -> dict[int, Tensor]:
        """The rows on which each fold is tried."""
        folds = ((number, rows) for number, rows in _rows_by_fold(self.fold_numbers) if number != -1)
        return {number: rows[:: -(-len(rows) // _MOST_HELD_BACK)] for number, rows in folds}

    @cached_property
    def trials(self) -> Trials | None:
        """None if nothing can be held back, which happens only when single examples of new classes are added."""
        if not self.folds:
            return None
        folds = ((fold.statistics, self.features[fold.held_back], self.labels[fold.held_back]) for fold in self.folds)
        return Trials.run(folds, self.encoder.views)

    @cached_property
    def fold_numbers(self) -> Tensor:
        """(examples,): the fold of each, or -1 if it is never held back. Copies share a fold."""
        if self.given_folds is not None:
            return self.given_folds
        # Neighbouring files are often near copies (a burst, a video), so folds take them in runs. The runs are short,
        # or a fold could hold back a whole subject, which would make strangers look ordinary.
        numbers, origins = torch.full_like(self.labels, -1), self._origins()
        for label, rows in self._rows_by_class():
            new = rows[origins[rows] >= 0]
            distinct, ranks = origins[new].unique(return_inverse=True)
            if len(distinct) > 1 or (len(distinct) and self.prior is not None and self.prior.counts[label] > 0):
                runs = max(FOLDS, len(distinct) // _RUN)
                numbers[new] = (ranks * runs // len(distinct) + label) % FOLDS
        return numbers

    @cached_property
    def sketches(self) -> Tensor:
        rows = torch.arange(len(self.labels))[:MOST_COMPARED]
        return torch.cat([sketch(self.features[some]) for some in rows.split(_WORKING_RANK)])

    def _origins(self) -> Tensor:
        """(examples,): the row that each is a copy of, or its own. It is -1 if the task has learned it before."""
        origins = torch.arange(len(self.labels))
        if self.game:
            return origins  # A game's screens do come again.
        compared = len(self.sketches)
        own = Statistics.of(self.sketches, self.labels[:compared], len(self.classes) or 1)
        variance = max(known.sketched_variance() for known in (own, self.prior or own))
        for _, rows in self._rows_by_class():
            if len(rows := rows[rows < compared]):
                origins[rows] = rows[originals(self.sketches[rows], variance)]
        if self.prior is not None:
            for rows in torch.arange(compared).split(_WORKING_RANK):
                origins[rows[are_copies(self.sketches[rows], self.prior.sketches, variance).any(1)]] = -1
        return origins

    def _rows_by_class(self) -> Iterator[tuple[int, Tensor]]:
        return enumerate(self.labels.argsort(stable=True).split(torch.bincount(self.labels).tolist()))

    @cached_property
    def _by_fold(self) -> dict[int, Statistics]:
        parts = {} if self.prior is None else {-1: self.prior}
        own = fold_statistics(self.features, self.labels, self.fold_numbers, len(self.classes))
        for number, part in self.given_statistics.items() or own:
            part = parts[number] + part if number in parts else part
            parts[number] = part.cut(_WORKING_RANK) if len(part.factor) > _WORKING_RANK else part
        return parts


def fold_statistics(
    features: Spool | Tensor, labels: Tensor, folds: Tensor, classes: int
) -> Iterator[tuple[int, Statistics]]:
    """A fold's number and the statistics of some of its rows, until every row has been counted."""
    for number, every in _rows_by_fold(folds):
        for rows in every.split(_WORKING_RANK):
            yield number, Statistics.of(features[rows], labels[rows], classes or 1)


def _rows_by_fold(folds: Tensor) -> Iterator[tuple[int, Tensor]]:
    return ((number, (folds == number).nonzero()[:, 0]) for number in folds.unique().tolist())
