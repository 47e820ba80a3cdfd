"""What is known beside the data, and settles how it is read."""

import re
from dataclasses import dataclass

from expertgate.errors import Option, OptionError

type Label = str | re.Pattern[str]


@dataclass(frozen=True)
class Hints:
    label: Label | None = None
    """The user's word on where the labels are: a column, or a pattern on the pictures' names."""
    known: tuple[str, ...] = ()
    """The classes of the task that is being added to or evaluated."""
    doubt_pairs: bool = False
    """Whether to refuse two class folders that hold the same scenes, before and after."""

    def __post_init__(self) -> None:
        if self.label is not None and not (isinstance(self.label, str | re.Pattern) and self.label):
            cause = t"{Option('label')} is a column's heading or a pattern, not {self.label!r:.30}."
            raise OptionError(cause, "Give one as text.")

    @property
    def column(self) -> str | None:
        """The label, if it is mere words, which as a pattern would put every picture in one class."""
        return self.label if isinstance(self.label, str) and not re.search(r"[()\[\]\\^$*+?|]", self.label) else None


NO_HINTS = Hints()
