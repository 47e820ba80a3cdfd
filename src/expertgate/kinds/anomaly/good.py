"""What good parts look like, and how far each patch of a picture is from that."""

import math
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from expertgate.kinds.anomaly.places import Misfit, Places
from expertgate.kinds.anomaly.prototypes import MOST, Prototypes, Unlikeness
from expertgate.runtime.state import State, section

NEIGHBOURS = 0.75  # The weight of the 3 x 3 patches around a place.
WORST = 0.005  # The share of the places that makes a picture's score.
CALM = 0.1  # The quantile of a picture's errors that even a wide fault leaves alone.
WORKING_RANK = 32
_TINY = 1e-6


@dataclass(frozen=True)
class Good:
    """Of a set of good pictures. Its size does not grow with their number."""

    places: Places
    prototypes: Prototypes

    @classmethod
    def of(cls, trunk: Tensor) -> Good:
        x = patches(trunk)
        return cls(Places.of(_with_neighbours(x)), Prototypes.of(x)).cut()

    def __add__(self, other: Good) -> Good:
        return Good(self.places + other.places, self.prototypes + other.prototypes)

    def cut(self) -> Good:
        """Small enough to go on adding to."""
        places = self.places.cut(WORKING_RANK) if len(self.places.factor) > WORKING_RANK else self.places
        return Good(places, self.prototypes.cut(MOST))

    def state(self) -> dict[str, Tensor]:
        return {f"{part}.{name}": one for part, own in vars(self).items() for name, one in own.state().items()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(Places.from_state(section(state, "places")), Prototypes.from_state(section(state, "prototypes")))


class Errors:
    """A patch's error is h = d sqrt(c), over the root of the picture's calm level: some good parts are odd all over."""

    def __init__(self, state: State) -> None:
        self._misfit, self._unlikeness = Misfit(section(state, "places")), Unlikeness(section(state, "prototypes"))

    def __call__(self, trunk: Tensor) -> Tensor:
        """log h, (pictures, places). Each picture goes alone, so that its rounding does not depend on the batch."""
        return torch.stack([self._of(x) for x in patches(trunk).split(1)])

    def _of(self, x: Tensor) -> Tensor:
        d, c = self._misfit(_with_neighbours(x)[0]), self._unlikeness(x[0])
        h = d.clamp(min=_TINY).log() + c.clamp(min=_TINY).log() / 2
        return h - h.topk(math.ceil(CALM * len(h)), largest=False).values[-1] / 2


def worst(log_errors: Tensor) -> Tensor:
    """(pictures,): the log of the mean error of each picture's worst places."""
    count = math.ceil(WORST * log_errors.shape[1])
    return log_errors.topk(count, dim=1).values.logsumexp(1) - math.log(count)


def patches(trunk: Tensor) -> Tensor:
    """(pictures, places, channels), without the few tokens that come before the square of patches."""
    return trunk[:, -(math.isqrt(trunk.shape[1]) ** 2) :].float()


def as_square(by_place: Tensor) -> Tensor:
    """The last axis, as rows and columns."""
    return torch.unflatten(by_place, -1, (math.isqrt(by_place.shape[-1]), -1))


def _with_neighbours(x: Tensor) -> Tensor:
    return x.lerp(avg_pool2d(as_square(x.mT), 3, 1, 1, count_include_pad=False).flatten(2).mT, NEIGHBOURS)
