"""What every source of pictures is turned into: named items that are decoded only when asked."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import replace
from dataclasses import dataclass, field
from itertools import starmap
from typing import Any, NoReturn

from PIL import Image

from expertgate.errors import PictureError, Text
from expertgate.inputs.names import printable
from expertgate.inputs.pictures import Picture, load_picture
from expertgate.results.answers import Prediction, Skipped


@dataclass(frozen=True)
class Item:
    """One picture, not yet decoded. `name` is its path, or its position from 0 (like "#3") if it is in memory."""

    name: str
    picture: Picture | Callable[[], Picture]
    label: str | None = None
    group: str | None = None
    """The user's name for the object that it shows, which other shots of that object share."""
    taken: float | None = None
    """When it was taken, in seconds. It is known only once a picture with such a record has been decoded."""

    def load(self, size: int | None = None) -> Image.Image:
        """The picture as `load_picture` gives it. Raises `PictureError`."""
        return load_picture(self.picture() if callable(self.picture) else self.picture, size)


def file_item(path: str, label: str | None = None) -> Item:
    return Item(printable(path), path, label)


@dataclass(frozen=True)
class Unreadable:
    """In place of a picture that is known to be of no use. `sort` is the reason in a few words, for counting."""

    reason: str
    sort: str

    def __call__(self) -> NoReturn:
        raise PictureError(self.reason)


def unreadable_item(name: str, reason: str, sort: str = "unreadable") -> Item:
    """An item that fails when it is loaded, so that it is reported in its turn and stops nothing else."""
    return Item(printable(name), Unreadable(printable(reason), sort))


@dataclass(frozen=True)
class Source:
    """How some examples were found, in words for the user."""

    labels: str | None = None
    split: str | None = None
    notes: tuple[Text, ...] = ()
    tables: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    """Those that were read whole. None is named if the examples were picked from among others."""
    left_out: Callable[[], Iterable[Skipped]] = tuple
    """What the data holds besides them, such as masks and other splits."""


@dataclass(frozen=True)
class Examples:
    """Items to learn from or evaluate on, in the same order on every pass.

    `classes` is sorted, and empty without labels. `origin` says what was read. The length counts items that will fail
    to load too; among labelled examples, only such items can have the label None.
    """

    origin: str
    classes: tuple[str, ...]
    _count: int
    _items: Callable[[], Iterable[Item]] = field(repr=False)
    validation: Examples | None = None
    """The validation split beside them, if they are a training split that has one."""
    source: Source = Source()

    @classmethod
    def of(cls, origin: str, items: Sequence[Item]) -> Examples:
        classes = sorted({item.label for item in items if item.label is not None})
        return cls(printable(origin), tuple(classes), len(items), lambda: items)

    def mapped(self, change: Callable[[int, Item], Item]) -> Examples:
        """With `change(position, item)` in place of each item."""
        return replace(self, _items=lambda: starmap(change, enumerate(self)))

    def sourced(self, **changes: Any) -> Examples:
        """With these fields of its `source` changed."""
        return replace(self, source=replace(self.source, **changes))

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Item]:
        return iter(self._items())


@dataclass(frozen=True, eq=False)
class Upload:
    """One input of a request: a file, or a clip's frames. A bank gets only bytes, for it takes text for a path."""

    name: str
    content: bytes | tuple[Upload, ...]
    error: str | None = None

    @property
    def input(self) -> object:
        return self.content if isinstance(self.content, bytes) else [frame.input for frame in self.content]

    def named(self, prediction: Prediction) -> Prediction:
        """With the client's names in place of the positions by which the bank knows bytes."""
        error, frames = self.error or prediction.error, self.content
        if prediction.error and not self.error and isinstance(frames, tuple):
            error = re.sub(r"^#(\d)", lambda match: frames[int(match[1])].name, prediction.error)
        return replace(prediction, input=self.name, error=error)
