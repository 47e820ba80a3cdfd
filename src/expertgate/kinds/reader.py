"""How a kind reads its data. The defaults are for pictures with no labels."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from expertgate.errors import BankError, DataError, Option
from expertgate.inputs import Examples, Item, read_examples
from expertgate.inputs.batches import Decode
from expertgate.inputs.examples import has_labels
from expertgate.inputs.finding import count_inputs, find_inputs, is_single
from expertgate.inputs.folders import Split, choose_split, pair_folders
from expertgate.inputs.items import Upload
from expertgate.inputs.labels import Labels
from expertgate.inputs.names import has_video_suffix, printable
from expertgate.inputs.walking import as_path, is_folder
from expertgate.training.encoding import encode_examples
from expertgate.training.lesson import Context, Lesson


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

    def read(self, data: Any, labels: Labels, split: Split) -> Any:
        """Understand what `learn` is given, without decoding it. Raises `DataError`."""
        return read_examples(data, labels, labelled=self.labelled, split=split)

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


def check_suits(data: object, kind: str | None) -> None:
    """Refuse data that is plainly meant for another kind. `kind` is None if neither the bank nor the user names one."""
    if not isinstance(data, str | os.PathLike):
        return
    path = as_path(data)
    if kind in (None, "classify", "route") and has_video_suffix(path) and Path(path).is_file():
        cause = f"{printable(path)} is a video."
        raise DataError(cause, t"Add {Option('kind', 'forecast')}, or save its frames as pictures.")
    if kind is None and is_folder(path) and pair_folders(choose_split(path, "train")):
        cause = f"{data} holds input/ and target/."
        raise BankError(cause, t"Add {Option('kind', 'restore')}, or {Option('kind', 'classify')} for two classes.")
    if kind is None and re.search(r"-v\d+$", path) and not os.path.lexists(path):
        raise BankError(f"there is no folder {data}.", t"Check the path or, for a game, add {Option('kind', 'play')}.")
