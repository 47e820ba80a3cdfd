"""Sets of labelled pictures for the benchmarks. Each split is a list of (path, label)."""

from collections import defaultdict
from itertools import chain
from random import Random
from typing import NamedTuple

SIGNS = {"speed limits": range(9), "warnings": range(18, 32), "blue signs": range(33, 41)}


class Split(NamedTuple):
    train: list
    test: list


def labelled(folder):
    """The pictures at any depth, each labelled by its own folder."""
    return [(path, path.parent.name) for path in sorted(folder.rglob("*.*")) if path.is_file()]


def split_of(folder):
    return Split(labelled(folder / "train"), labelled(folder / "test"))


def by_class(pairs):
    found = defaultdict(list)
    for path, label in pairs:
        found[label].append((path, label))
    return dict(found)


def some(pairs, count, seed=0):
    """Up to `count` of each class, drawn at random."""
    random = Random(seed)
    return [*chain(*(random.sample(own, min(count, len(own))) for own in by_class(pairs).values()))]


def shelves(checkout):
    """The Grocery Store Dataset (Klasson, Zhang and Kjellström). Its splits were taken in different shops."""
    for name in ("Packages", "Fruit", "Vegetables"):
        train, test = (labelled(checkout / "dataset" / split / name) for split in ("train", "test"))
        yield name.lower(), Split(train, some(test, 12))


def tracks(checkout):
    """GTSRB, where a track is 30 frames of one sign. Four tracks of a class are learned, and up to ten others tried."""
    for name, numbers in SIGNS.items():
        split = Split([], [])
        for number in numbers:
            folder = checkout / "GTSRB/Final_Training/Images" / f"{number:05}"
            names = sorted({path.name[:5] for path in folder.glob("*.ppm")})
            for at, track in enumerate(Random(number).sample(names, min(14, len(names)))):
                frames = [(path, folder.name) for path in sorted(folder.glob(f"{track}_*.ppm"))]
                (split.train if at < 4 else split.test).extend(frames[2::4] if at < 4 else frames[5::10])
        yield name, split


def all_signs(checkout):
    """GTSRB's 43 classes. Up to five tracks of each are tried, and every third frame of up to 25 others is learned."""
    split = Split([], [])
    for folder in sorted((checkout / "GTSRB/Final_Training/Images").glob("0*")):
        names = sorted({path.name[:5] for path in folder.glob("*.ppm")})
        tried = min(5, len(names) // 3)
        for at, track in enumerate(Random(folder.name).sample(names, min(len(names), tried + 25))):
            frames = [(path, folder.name) for path in sorted(folder.glob(f"{track}_*.ppm"))]
            (split.test if at < tried else split.train).extend(frames[2::6] if at < tried else frames[::3])
    return split


def styles(checkout):
    """PACS (Li, Yang, Song and Hospedales): the same seven classes in four styles."""
    for folder in sorted((checkout / "PACS").iterdir()):
        classes = by_class(some(labelled(folder), 40)).values()
        yield folder.name, Split([*chain(*(own[:25] for own in classes))], [*chain(*(own[25:] for own in classes))])
