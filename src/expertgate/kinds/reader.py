"""How a kind reads its data. The defaults are for pictures with no labels."""

import os
import re
from collections.abc import Iterator
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from expertgate.errors import BankError, DataError, NoLabelsError, Option, OptionError, PairsError
from expertgate.inputs import Examples, Item, read_examples
from expertgate.inputs.examples import has_labels
from expertgate.inputs.finding import count_inputs, find_inputs, is_single
from expertgate.inputs.hints import NO_HINTS, Hints
from expertgate.inputs.items import Upload
from expertgate.inputs.labels import Labels
from expertgate.inputs.names import has_video_suffix, printable
from expertgate.inputs.splits import Split
from expertgate.inputs.summary import summarise
from expertgate.inputs.walking import as_path
from expertgate.results.summary import Summary

if TYPE_CHECKING:  # They import torch, which a dry run does without.
    from expertgate.inputs.batches import Decode
    from expertgate.training.lesson import Context, Lesson

DEFAULT_KIND = "classify"


class Reader:
    labelled: ClassVar[bool] = False
    close_up: ClassVar[bool] = False
    """Whether the encoder also sees each picture unscaled."""
    validates: ClassVar[bool] = True
    """Whether its experts can be validated on a set of the user's own, which `lesson.held` then is."""
    frames: ClassVar[int] = 1
    """How many pictures make one input."""
    whole: Decode | None = None
    """What decodes an input at its own size, for experts that need more than the encoder's square."""
    hints: Hints = NO_HINTS

    def guided(self, hints: Hints) -> Self:
        """A reader like this one, for one call's data."""
        if hints.label is not None and not self.labelled:
            raise OptionError("this kind of bank learns no classes.", t"Leave out {Option('label')}.")
        reader = copy(self)
        reader.hints = hints
        return reader

    def read(self, data: Any, labels: Labels, split: Split) -> Any:
        """Understand what `learn` is given, without decoding it. Raises `DataError`."""
        return read_examples(data, labels, labelled=self.labelled, split=split, hints=self.hints)

    def sifted(self, examples: Examples) -> Examples:
        """Those that a task learns from, of a folder that was read elsewhere, such as in an object store."""
        return examples

    def summarise(self, data: Any) -> Summary:
        """What `read` found, for a dry run."""
        return summarise(data) if isinstance(data, Examples) else Summary(str(getattr(data, "name", data)), None)

    def read_loosely(self, data: Any, labels: Labels) -> Any:
        """As `read`, for `related`, which also takes inputs without their answers."""
        labelled = self.labelled and (labels is not None or has_labels(data))
        return read_examples(data, labels, labelled=labelled, split="train")

    def tests(self, data: Any) -> Examples:
        """What `evaluate` answers."""
        examples: Examples = self.read(data, None, "test")
        return examples

    def encode(self, data: Any, context: Context) -> Lesson:
        """A lesson from what was read, or from the `Examples` of a generalist."""
        from expertgate.training.encoding import encode_examples

        return encode_examples(data, context)

    def questions(self, inputs: Any, live: bool = False) -> Iterator[Item]:
        """What `predict` answers, or with `live` what `follow` does."""
        return find_inputs(inputs)

    def count(self, inputs: Any) -> int | None:
        return count_inputs(inputs)

    def is_one(self, inputs: Any, names: list[str]) -> bool:
        """Whether `inputs`, whose questions had these names, is one input and no collection."""
        return is_single(inputs)

    def gather(self, files: list[Upload]) -> list[Upload]:
        """The files of one request, as inputs."""
        return files


class LabelledReader(Reader):
    labelled = True

    def read(self, data: Any, labels: Labels, split: Split) -> Any:
        try:
            return super().read(data, labels, split)
        except NoLabelsError as error:
            other = t"{error.remedy} A bank of {Option('kind', 'route')} needs no labels."
            raise NoLabelsError(error.cause, other) from error
        except PairsError as error:
            pairs, classes = Option("kind", "restore"), Option("kind", "classify")
            ways = t"Add {pairs}, in a bank of that kind, or {classes} for two classes."
            raise BankError(error.cause, ways) from error


def check_suits(data: object, kind: str | None) -> None:
    """Refuse data that is plainly meant for another kind. `kind` is None if neither the bank nor the user names one."""
    if not isinstance(data, str | os.PathLike):
        return
    path = as_path(data)
    if kind in (None, "classify", "route") and has_video_suffix(path) and Path(path).is_file():
        cause = f"{printable(path)} is a video."
        raise DataError(cause, t"Add {Option('kind', 'forecast')}, or save its frames as pictures.")
    if kind is None and re.search(r"-v\d+$", path) and not os.path.lexists(path):
        raise BankError(f"there is no folder {data}.", t"Check the path or, for a game, add {Option('kind', 'play')}.")
