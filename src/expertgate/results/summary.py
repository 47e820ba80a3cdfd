"""What some data holds, as far as shows before its pictures are decoded."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from expertgate.errors import Spelling, Text, in_python, name_some

MOST_CLASSES_SHOWN = 50


@dataclass(frozen=True)
class LeftOut:
    """How many files or rows are not learned for one reason, and the `first` of them."""

    reason: str
    count: int
    first: str


@dataclass(frozen=True)
class Summary:
    """What `learn` would read. A picture that is damaged is still counted here: only decoding it shows that."""

    origin: str
    examples: int | None
    """None for a game, which has none until it is played."""
    unit: str = "picture"
    classes: Mapping[str, int] = field(default_factory=dict)
    """How many examples each has."""
    labels: str | None = None
    """Where the labels were found."""
    split: str | None = None
    """The part that is read, if the data has splits."""
    validation: Summary | None = None
    groups: int = 0
    """How many groups are named, by a column, a pattern or a list."""
    subfolders: int = 0
    """How many folders the other examples lie in, if a class has several."""
    left_out: tuple[LeftOut, ...] = ()
    notes: tuple[Text, ...] = ()

    def lines(self, spell: Spelling = in_python) -> Iterator[str]:
        """For a person to read, with each option as `spell` writes it."""
        if self.examples is None:
            yield f"Data: {self.origin}"
            return
        classes = f" in {_count(len(self.classes), 'class', 'classes')}" if self.classes else ""
        yield f"Data: {_count(self.examples, self.unit)}{classes}, from {self.origin}"
        if self.labels:
            yield f"Labels: {self.labels}"
        if self.classes:
            counts = (f"{name} ({count:,})" for name, count in self.classes.items())
            yield f"Classes: {name_some(counts, MOST_CLASSES_SHOWN)}"
        yield f"Split: {self.split or 'none, so all of it is read'}"
        if held := self.validation:
            yield f"Validation: {_count(held.examples or 0, held.unit)}, from {held.origin}"
        named = [f"{self.groups:,} named"] * bool(self.groups)
        named += [_count(self.subfolders, "sub-folder")] * bool(self.subfolders)
        yield f"Groups: {' and '.join(named) or 'none named'}"
        for one in self.left_out:
            yield f"Left out: {one.count:,} ({one.reason}), {'such as' if one.count > 1 else 'namely'} {one.first}"
        if len(self.classes) == 1:
            yield "Note: there is only one class."
        for note in self.notes:
            yield f"Note: {note.worded(spell)}"

    def __str__(self) -> str:
        return "\n".join(self.lines())


def _count(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"
