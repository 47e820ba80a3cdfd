"""How strange a picture is to a task that has classes: whether it lacks what marks its nearest class.

For a picture x, its nearest class c, and the mean b of general photos (or else 0), under a Mahalanobis metric,

    shortfall = <c - x, c - b> / <c - b, c - b>,    strangeness = shortfall + DOUBT d(x, c) / d(x, the next class).

The shortfall is 0 at c and 1 at b. Unlike d(x, c) alone, it overlooks the many ways in which a broad class varies.
"""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from math import inf
from typing import Self

import torch
from torch import Tensor

from expertgate.gates.blanks import blank_features
from expertgate.gates.novelty import Shares, Verdict
from expertgate.gaussians import Discriminant, Metric, Statistics, Validation, class_weights
from expertgate.results.answers import ACCEPT
from expertgate.runtime.state import State
from expertgate.training.lesson import Context, Lesson

METRICS = Metric(group=0, shrinkage=0.3), Metric(group=2, shrinkage=0.6)
DOUBT, NO_RIVAL = 0.3, 1e9
MISPLACED, NEAR, SOURCE = 0.5, 0.6, 0.7  # Shortfalls: of an odd example, and the most of drift and of a new source.
BLANK = 1.25  # Times the distance to the nearest class, since one blank picture is not as central as a mean.
WIDEST, MISFILED = 0.05, 0.4  # In strangeness.
UNTAUGHT_ODDS, FAMILIAR, BLUR = 0.16, 0.7, 0.06  # The last two are in novelty.
RIVAL = 0.8  # A picture is further from another class than from its own by this share of the distance between the two.
NEW_SOURCE, SOURCE_SHARE = 0.5, 0.25  # In standard deviations, and of the earlier examples.


class Measurer:
    """`landmarks` are b, and then blank pictures. They join as classes with no examples, which are never nearest."""

    def __init__(self, statistics: Statistics, landmarks: Tensor, groups: tuple[slice, ...]) -> None:
        counts = torch.cat([statistics.counts, statistics.counts.new_zeros(len(landmarks))])
        joined = replace(statistics, counts=counts, means=torch.cat([statistics.means, landmarks.float()]))
        self._b = len(statistics.counts)
        self.discriminants = [Discriminant(joined, groups, metric) for metric in METRICS]
        self.apart = [one.distances(landmarks[:1])[0] for one in self.discriminants]

    def __call__(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """(pictures, metrics, 3): the shortfall, and d to the two nearest classes. And which blanks each is like."""
        measures, ratios = [], []
        for discriminant, apart in zip(self.discriminants, self.apart, strict=True):
            d = discriminant.distances(features)
            two, classes = discriminant.allowed(d).clamp(max=NO_RIVAL).topk(2, largest=False)
            shortfall = (apart[classes[:, 0]] + two[:, 0] - d[:, self._b]) / (2 * apart[classes[:, 0]])
            measures.append(torch.cat([shortfall[:, None], two], dim=1))
            ratios.append(d[:, self._b + 1 :] / two[:, :1])
        return torch.stack(measures, dim=1), (ratios[0] + ratios[1]) / 2 < BLANK


def strangeness(measures: Tensor) -> Tensor:
    shortfall, nearest, second = measures.unbind(2)
    return (shortfall + DOUBT * nearest / second).mean(1)


def shortfalls(measures: Tensor) -> Tensor:
    return measures[:, :, 0].mean(1)


@dataclass(frozen=True)
class Validated:
    """The measures of a task's validation examples, which the gate stores."""

    landmarks: Tensor
    measures: Tensor
    labels: Tensor
    boosts: Tensor
    """(examples,): 1, but more for the few pictures that stand for a new source."""

    @classmethod
    def run(cls, folds: Sequence[Validation], landmarks: Tensor, groups: tuple[slice, ...]) -> Self:
        found = [(*Measurer(rest, landmarks, groups)(features), labels) for rest, features, labels in folds]
        measures, blanks, labels = map(torch.cat, zip(*found, strict=True))
        # If the task's own pictures are blank or noisy, such pictures are no strangers to it.
        foreign = blanks.sum(0) <= max(1, len(labels) // 500)
        return cls(
            torch.cat([landmarks[:1], landmarks[1:][foreign]]), measures.float(), labels, torch.ones(len(labels))
        )

    def renumber(self, numbers: Tensor) -> Validated:
        """Without the classes that are numbered -1. A class that is left alone has no rival."""
        kept = numbers[self.labels] >= 0
        measures = self.measures[kept]
        if not numbers.max():
            measures[:, :, 2] = NO_RIVAL
        return Validated(self.landmarks, measures, numbers[self.labels[kept]], self.boosts[kept])

    def grown(self, before: Tensor, after: Statistics, groups: tuple[slice, ...]) -> Validated:
        """As these examples would have fared in the task `after`. Its classes had the counts `before`."""
        measurer, measures = Measurer(after, self.landmarks, groups), self.measures.clone()
        steadier, new = (1 / before - 1 / after.counts)[self.labels], after.means[before == 0]
        for discriminant, apart, own in zip(measurer.discriminants, measurer.apart, measures.unbind(1), strict=True):
            rivals = torch.full_like(apart, inf)
            for some in new.split(256) if len(new) else ():
                rivals = rivals.minimum(discriminant.distances(some).amin(0))
            own[:, 0] -= steadier * own[:, 1] / (2 * apart[self.labels])
            own[:, 2] = own[:, 2].minimum(own[:, 1] + RIVAL * rivals[self.labels])
        return replace(self, measures=measures)

    def followed_by(self, later: Validated) -> Validated:
        """If `later` is stranger than its classes were, it comes from a new source, and its few pictures count more."""
        old, classes = strangeness(self.measures), int(max(self.labels.max(), later.labels.max())) + 1
        usual = torch.bincount(self.labels, old, classes) / torch.bincount(self.labels, minlength=classes)
        excess = (strangeness(later.measures) - usual[later.labels]) / (old - usual[self.labels]).std()
        known, boosts = excess.isfinite() & (shortfalls(later.measures) < SOURCE), later.boosts.clone()
        if (count := int(known.sum())) >= 3 and excess[known].mean() > max(NEW_SOURCE, 1.5 / count**0.5):
            boosts[known] = max(1, SOURCE_SHARE * len(old) / count)
        return self + replace(later, boosts=boosts)

    def __add__(self, other: Validated) -> Validated:
        """A blank stays foreign only if it is foreign to both."""
        shared = torch.cdist(self.landmarks.float(), other.landmarks.float()).amin(1) < 0.2
        shared[0] = True
        pairs = (self.measures, other.measures), (self.labels, other.labels), (self.boosts, other.boosts)
        return Validated(self.landmarks[shared], *map(torch.cat, pairs))

    def state(self) -> dict[str, Tensor]:
        held_back = {"held_back.measures": self.measures.flatten(1), "held_back.boosts": self.boosts}
        return {"landmarks": self.landmarks, **held_back}

    @classmethod
    def from_state(cls, state: State) -> Self | None:
        """None for a gate that judges by its errors alone."""
        if "landmarks" not in state:
            return None
        measures, labels, boosts = (state[f"held_back.{name}"] for name in ("measures", "labels", "boosts"))
        return cls(state["landmarks"], measures.reshape(len(labels), len(METRICS), 3), labels, boosts)


class Strangeness:
    """Verdicts from the strangeness of a picture among the validation examples'. Every class counts the same."""

    def __init__(self, validated: Validated, statistics: Statistics, groups: tuple[slice, ...]) -> None:
        self._measure, scores = Measurer(statistics, validated.landmarks, groups), strangeness(validated.measures)
        kept = ~_misfiled(scores, shortfalls(validated.measures) < MISPLACED) | (validated.boosts > 1)
        self._shares = Shares(scores[kept], (class_weights(validated.labels) * validated.boosts)[kept], WIDEST)

    def __call__(self, features: Tensor) -> Verdict:
        measures, blanks = self._measure(features)
        pictured = blanks.sum(1) == 0
        novelty = self._shares(strangeness(measures)).where(pictured, 1)
        # The odds of an untaught class are nil for a familiar picture, and soar once none of the task's is as strange.
        odds = UNTAUGHT_ODDS * torch.sigmoid((novelty - FAMILIAR) / BLUR) + 4 * novelty**400
        return Verdict(novelty, (shortfalls(measures) / NEAR).where(pictured, 2), 1 / (1 + odds))


class Leeway:
    """For a task that was taught from a recording or two, whose validation examples cannot show how another differs.

    Another recording is as far from the task as any photo is, but it still has what marks the task. So an input is
    known if it is nearer to the task than to the mean of general photos, unless it is blank.
    """

    def __init__(self, landmarks: Tensor, statistics: Statistics, groups: tuple[slice, ...]) -> None:
        self._measure = Measurer(statistics, landmarks, groups)

    def __call__(self, features: Tensor, by_errors: Verdict) -> Verdict:
        measures, blanks = self._measure(features)
        found = shortfalls(measures).where(blanks.sum(1) == 0, inf)
        novelty = by_errors.novelty.minimum(ACCEPT * found.clamp(min=0) / MISPLACED)
        return Verdict(novelty, by_errors.remoteness.minimum(found / NEAR), by_errors.taught)


def landmarks_for(context: Context) -> Tensor:
    blanks, photos = blank_features(context.encoder), context.reference
    return torch.cat([photos.means if photos else torch.zeros_like(blanks[:1]), blanks]).half()


def with_leeway(state: State, lesson: Lesson) -> State:
    """Without the blanks that the task's own pictures are like."""
    validated = Validated.run(lesson.folds.validations, landmarks_for(lesson.context), lesson.encoder.layer_groups)
    return {**state, "leeway": validated.landmarks}


def _misfiled(scores: Tensor, near: Tensor) -> Tensor:
    """A stranger that was filed by mistake would let all the others in. Many are no mistake, but a part of the task."""
    excess = scores - scores.median()
    far = excess > max(5 * 1.48 * float(excess.abs().median()), MISFILED)
    few = max(3, 0.05 * len(scores))
    if (far | ~near).sum() <= min(few, len(scores) / 12):
        return far | ~near
    return far & (far.sum() <= few)
