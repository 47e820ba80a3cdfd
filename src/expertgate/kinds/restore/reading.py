"""Pairs of pictures as a lesson. The gate sees each input shrunk and close up, and the expert gets crops of both."""

from array import array
from typing import Any, NamedTuple

import torch
from torch import Tensor

from expertgate.errors import DataError, PictureError, name_some
from expertgate.inputs import Examples, Item
from expertgate.inputs.batches import Decoded, as_tensor
from expertgate.inputs.labels import Labels
from expertgate.inputs.pictures import squeeze
from expertgate.inputs.splits import Split
from expertgate.inputs.summary import summarise
from expertgate.kinds import Reader
from expertgate.kinds.restore.crops import close_up, training_crops
from expertgate.kinds.restore.pairs import Pair, has_pairs, read_pairs
from expertgate.results.answers import Skipped
from expertgate.results.summary import Summary
from expertgate.runtime.spool import Spool
from expertgate.training.encoding import Encoding
from expertgate.training.groups import Clues
from expertgate.training.lesson import Context, Lesson

_ENOUGH_CROPS = 8000


class Crops(NamedTuple):
    pairs: Spool
    """(crops, 6, 64, 64): inputs and their targets."""
    owners: Tensor
    """(crops,): the example that each was cut from."""


class _Mismatched(Skipped):
    """A pair whose pictures differ in size."""


def _decode(item: Item, size: int) -> Decoded:
    picture, target = item.load(), None
    if isinstance(item, Pair):
        try:
            target = item.target.load()
        except PictureError as error:
            return Decoded(Skipped(item.target.name, str(error)))
        if target.size != picture.size:
            sizes = "{} x {}, but its target is {} x {}".format(*picture.size, *target.size)
            return Decoded(_Mismatched(item.name, sizes))
    whole = as_tensor(picture)
    pixels = torch.cat([as_tensor(squeeze(picture, size)), close_up(whole, size)])
    return Decoded(item, pixels, whole, as_tensor(target) if target else None)


class PairReader(Reader):
    close_up, validates = True, False
    whole = staticmethod(_decode)

    def read(self, data: Any, labels: Labels, split: Split) -> Examples:
        return read_pairs(data, labels, split=split)

    def summarise(self, data: Examples) -> Summary:
        return summarise(data, "pair")

    def read_loosely(self, data: Any, labels: Labels) -> Any:
        paired = labels is not None or has_pairs(data, "train")
        return self.read(data, labels, "train") if paired else super().read_loosely(data, labels)

    def encode(self, data: Examples, context: Context) -> Lesson[Crops]:
        encoding, random = Encoding(context, data.origin), torch.Generator().manual_seed(0)
        crops, owners = Spool(), array("q")
        for batch in encoding.batches(data, self.whole):
            pairs = map(torch.cat, zip(batch.wholes, batch.targets, strict=True)) if "crops" in context.needs else ()
            for number, pair in enumerate(pairs, start=len(encoding.labels)):
                crops.append(cut := training_crops(pair, -(-_ENOUGH_CROPS // len(data)), random))
                owners.extend([number] * len(cut))
            encoding.add(batch.pixels, [*map(Clues.of, batch.items)])
        if mismatched := [f"{one.input} ({one.reason})" for one in encoding.skipped if isinstance(one, _Mismatched)]:
            cause = f"a pair must have one size, unlike {name_some(mismatched)}."
            raise DataError(cause, "Resize those, or remove them.")
        return encoding.lesson(Crops(crops, torch.tensor(owners)))
