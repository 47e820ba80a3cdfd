"""Which examples are shots of one object. Nothing here depends on their order, or on their files' names."""

import math
import os
from array import array
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from expertgate.gaussians import Statistics
from expertgate.gaussians.fingerprints import COPY, LONG, SHORT, are_copies, fingerprint
from expertgate.inputs import Item
from expertgate.runtime.spool import Spool

# Distances are squared, and are shares of the mean distance within the class.
LEAST_REACH, MOST_REACH = 0.3, 0.7
REACH = 1.8  # In bursts, shots are linked up to this many times the usual distance to the nearest picture.
NEIGHBOUR = 11
BURSTS, SINGLES = 0.5, 0.6  # The distance to the nearest picture over that to the NEIGHBOURth, in such classes.
LARGEST = 2 / 3  # Of a class. A larger group is a chain of likenesses, and no burst.
LARGEST_UNLABELLED = 0.15  # Of a task with no labels, whose large clusters are more likely to be its classes.
LARGEST_HINT = 0.4  # Of a class. A folder or a sitting that holds more is a kind of thing, and no object.
PAUSE = 5  # Seconds between two shots of one sitting.
DIRECTIONS, POSES = 64, 10
BLOCK = 2048  # Pictures of a class that are compared with each other.


class Clues(NamedTuple):
    """What is known of an example beside its pixels."""

    label: str | None = None
    group: str | None = None
    folder: str = ""
    taken: float | None = None
    name: str = ""

    @classmethod
    def of(cls, item: Item) -> Self:
        """Without labels, a folder is more likely to hold a class than an object."""
        folder = "" if item.label is None else os.path.dirname(item.name)  # noqa: PTH120 (it is quicker)
        return cls(item.label, item.group, folder, item.taken, item.name)


class Grouping:
    """Gathers the clues and long fingerprints of examples. Ask it nothing until all have come."""

    def __init__(self) -> None:
        self._fingerprints, self._taken = Spool(), array("d")
        self._names, self._folders = dict[str | None, int]({None: -1}), dict[str, int]()
        self._named, self._in_folder = array("q"), array("q")

    def add(self, clues: Sequence[Clues], fingerprints: Tensor) -> None:
        self._fingerprints.append(fingerprints)
        self._named.extend(self._names.setdefault(one.group, len(self._names) - 1) for one in clues)
        self._in_folder.extend(self._folders.setdefault(one.folder, len(self._folders)) for one in clues)
        self._taken.extend(math.nan if one.taken is None else one.taken for one in clues)

    @cached_property
    def order(self) -> Tensor:
        """The rows in an order that their content fixes. Unlike a hash, a projection keeps it under rounding."""
        direction, every = torch.arange(LONG).double().square().sin(), torch.arange(len(self._taken))
        places = [(self._fingerprints[rows] * direction).sum(1) for rows in every.split(BLOCK)]
        return torch.cat(places).argsort(stable=True)

    def statistics(self, labels: Tensor, classes: int, prior: Statistics | None = None) -> Statistics:
        """Of the fingerprints, with those of the task's earlier examples."""
        found = prior and prior.of_fingerprints(LONG)
        for rows in self.order.split(4 * BLOCK):
            part = Statistics.of(self._fingerprints[rows], labels[rows], classes)
            found = (found + part if found else part).cut(DIRECTIONS)
        assert found
        return found

    def copies(self, earlier: Tensor, statistics: Statistics) -> Tensor:
        """(examples,), bool: whether each is a copy of one that has these short fingerprints."""
        variance, every = float(statistics.of_fingerprints(SHORT).variances().sum()), torch.arange(len(self._taken))
        found = (are_copies(fingerprint(self._fingerprints[rows]), earlier, variance) for rows in every.split(BLOCK))
        return torch.cat([one.any(1) for one in found])

    def groups(self, labels: Tensor, statistics: Statistics, labelled: bool) -> Tensor:
        """(examples,): a number that the shots of one object share. Groups that the user named are kept as they are."""
        named, groups = torch.tensor(self._named), self.order.argsort()
        hints = torch.stack([torch.tensor(self._in_folder), _sittings(torch.tensor(self._taken, dtype=torch.double))])
        unnamed = self.order[named[self.order] < 0]
        classes = (rows for _, rows in rows_by(labels, unnamed) if len(rows) > 1)
        trees = [tree for rows in classes for tree in _trees(self._fingerprints, rows, hints, statistics.factor)]
        usual = np.median([tree.closeness for tree in trees], axis=0) if trees else 0
        copy = COPY * float(statistics.variances().sum())
        largest = LARGEST if labelled else LARGEST_UNLABELLED
        for tree in trees:
            # A class has few pictures to show its habits by, so it takes half from the task's.
            nearest, contrast = (tree.closeness + usual) / 2
            groups[tree.rows] = groups[tree.rows][tree.cut(nearest, contrast, copy, largest)]
        numbers: Tensor = groups.where(named < 0, len(groups) + named).unique(return_inverse=True)[1]
        return numbers

    def stretches(self, labels: Tensor, count: int = 5) -> Tensor:
        """(examples,): each class cut into stretches of like pictures, for when it is all one group."""
        found = torch.empty_like(labels)
        for label, rows in rows_by(labels, self.order):
            sample = self._fingerprints[rows[:256]]
            widest = torch.linalg.svd(sample - sample.mean(0), full_matrices=False).Vh[0]
            places = torch.cat([self._fingerprints[some] @ widest for some in rows.split(BLOCK)])
            found[rows] = label * count + places.argsort(stable=True).argsort() * count // len(rows)
        return found


def rows_by(values: Tensor, rows: Tensor) -> Iterator[tuple[int, Tensor]]:
    """Each distinct value, and those of `rows` that have it, in the same order."""
    distinct, counts = values[rows].unique(return_counts=True)
    return zip(distinct.tolist(), rows[values[rows].argsort(stable=True)].split(counts.tolist()), strict=True)


def _sittings(seconds: Tensor) -> Tensor:
    """A number for each run of shots with no pause in it. It is -1 where the time is not known."""
    times, order = seconds.sort()
    return (times.diff(prepend=times[:1]) > PAUSE).cumsum(0)[order.argsort()].masked_fill(seconds.isnan(), -1)


class _Tree(NamedTuple):
    """Single linkage among some rows of one class."""

    rows: Tensor
    merges: np.ndarray
    mean: float
    closeness: np.ndarray
    """The median distance to the nearest picture: over `mean`, and over that to the NEIGHBOURth."""

    @classmethod
    def of(cls, rows: Tensor, x: Tensor, hints: Tensor) -> Self:
        """Pictures that share a hint, a folder or a sitting, are joined, unless much of the class shares it."""
        from scipy.cluster.hierarchy import linkage  # It is slow to import, and answering does without.

        distances = torch.cdist(x - x.mean(0), x - x.mean(0)).square().fill_diagonal_(0) + 1e-12
        near = distances.topk(min(NEIGHBOUR + 1, len(x)), largest=False).values
        mean = float(distances.sum()) / len(x) / (len(x) - 1)
        closeness = np.median([near[:, 1] / mean, near[:, 1] / near[:, -1]], axis=1)
        for hint in hints:
            same = (hint[:, None] == hint) & (hint >= 0)
            distances[same & (same.sum(1) <= LARGEST_HINT * len(x))] = 0
        return cls(rows, linkage(distances.numpy()[np.triu_indices(len(x), 1)], "single"), mean, closeness)

    def cut(self, nearest: float, contrast: float, copy: float, largest: float) -> Tensor:
        """For each picture, the position of the first of its group. Only copies can make one group of a whole class."""
        from scipy.cluster.hierarchy import fcluster

        in_bursts = np.clip(REACH * nearest, LEAST_REACH, MOST_REACH)
        reach = self.mean * np.interp(contrast, [BURSTS, SINGLES], [in_bursts, LEAST_REACH])
        heights, sizes = self.merges[:, 2:].T
        too_large = heights[sizes > largest * sizes[-1]].min()
        groups = fcluster(self.merges, max(min(reach, too_large * (1 - 1e-6)), copy, 1e-9), "distance")
        _, firsts, numbers = np.unique(groups, return_index=True, return_inverse=True)
        return torch.from_numpy(firsts[numbers])


def _trees(fingerprints: Spool, rows: Tensor, hints: Tensor, factor: Tensor) -> Iterator[_Tree]:
    """Of one class, with the directions in which the *other* classes vary most damped.

    Those are pose and light. Left in, they would make all the aircraft that face left look like one burst.
    """
    basis, strengths = normalize(factor), factor.square().sum(1).double()
    places = torch.cat([fingerprints[some] @ basis.T for some in rows.split(BLOCK)])
    centred = (places - places.mean(0)).double()
    others, directions = torch.linalg.eigh(strengths.diag() - centred.T @ centred)
    others, poses = others[-POSES:].clamp(min=0) + 0.01 * strengths.mean() + 1e-12, directions[:, -POSES:].float()
    damping = poses * (1 - (others[0] / others).sqrt()).float() @ poses.T @ basis
    for part in _blocks(places, torch.arange(len(rows))):
        yield _Tree.of(rows[part], fingerprints[rows[part]] - places[part] @ damping, hints[:, rows[part]])


def _blocks(places: Tensor, rows: Tensor) -> Iterator[Tensor]:
    """A large class, halved along its widest direction until all the pairs of a part can be compared."""
    if len(rows) <= BLOCK:
        yield rows
    else:
        for half in rows[places[rows, places[rows].var(0).argmax()].argsort(stable=True)].chunk(2):
            yield from _blocks(places, half.sort().values)
