"""Good pictures to learn from, and good and faulty ones to evaluate on."""

import os
from collections.abc import Iterator
from contextlib import suppress
from copy import replace
from typing import Any

from expertgate.errors import DataError, Text
from expertgate.inputs import Examples, Item, read_examples
from expertgate.inputs.batches import Decoded, as_tensor
from expertgate.inputs.datasets import taken
from expertgate.inputs.examples import find_data
from expertgate.inputs.items import Unreadable
from expertgate.inputs.labels import Labels
from expertgate.inputs.names import is_note
from expertgate.inputs.pictures import squeeze
from expertgate.inputs.splits import Split
from expertgate.inputs.walking import as_path
from expertgate.kinds import Reader
from expertgate.kinds.anomaly.masks import Masks
from expertgate.kinds.anomaly.verdicts import ANOMALOUS, GOOD, filed_as, named, unnamed
from expertgate.training.encoding import encode_examples
from expertgate.training.lesson import Context, Lesson


def _decode(item: Item, size: int) -> Decoded:
    picture = item.load()
    return Decoded(
        replace(item, taken=picture.info.get("taken")), as_tensor(squeeze(picture, size)), as_tensor(picture)
    )


class PartReader(Reader):
    whole = staticmethod(_decode)

    def read(self, data: Any, labels: Labels, split: Split) -> Examples:
        return self.sifted(_with_any_verdicts(data, labels, split))

    def read_loosely(self, data: Any, labels: Labels) -> Examples:
        return self.read(data, labels, "train")

    def sifted(self, examples: Examples) -> Examples:
        """The good ones, with no labels."""

        def verdict(item: Item) -> str:
            return filed_as(item, examples) or otherwise

        otherwise = unnamed(examples) or GOOD
        good = [replace(one, label=None) for one in examples if verdict(one) == GOOD]
        if not good:
            cause = f"{examples.origin} holds only faulty parts, and a task learns from good ones."
            raise DataError(cause, "Give a folder of good pictures, or one with good/ in it.")
        source, held = replace(examples.source, labels=None), None
        if left_out := sum(verdict(one) != GOOD and not is_note(one.name) for one in examples):
            note = Text(t"only the good pictures of {examples.origin} are used, and not the other {left_out:,}.")
            source = replace(source, notes=(*source.notes, note))
        with suppress(DataError):  # It has no good pictures to validate on.
            held = examples.validation and self.sifted(examples.validation)
        return replace(Examples.of(examples.origin, good), source=source, validation=held)

    def tests(self, data: Any) -> Examples:
        examples = _with_any_verdicts(data, None, "test")
        if (otherwise := unnamed(examples)) is None:
            cause = f"nothing says which pictures in {examples.origin} are good."
            raise DataError(cause, f"Put those in {GOOD}/ and the rest in other folders, or label them {GOOD!r}.")
        items = [replace(one, label=filed_as(one, examples) or otherwise) for one in examples]
        if isinstance(data, str | os.PathLike):
            masks = Masks(find_data(as_path(data)))
            items = [masks.with_masks(one) if one.label == ANOMALOUS else one for one in items]
        readable = [replace(one, label=None) if isinstance(one.picture, Unreadable) else one for one in items]
        return Examples.of(examples.origin, readable)

    def encode(self, data: Examples, context: Context) -> Lesson:
        """A large JPEG's quick decoding differs a little from its whole one, which would look like a fault."""
        return encode_examples(data, context, self.whole)


def _with_any_verdicts(data: Any, labels: Labels, split: Split) -> Examples:
    """With its labels if they say what is good. Any others, such as a product's variants, are of no use."""
    data = list(taken(data)) if isinstance(data, Iterator) else data
    if labels is not None:
        return read_examples(data, labels, labelled=True, split=split)
    with suppress(DataError):  # Any fault but a lack of labels shows again without them.
        if any(map(named, (examples := read_examples(data, labelled=True, split=split)).classes)):
            return examples
    return read_examples(data, labelled=False, split=split)
