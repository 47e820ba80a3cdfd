"""The one pass of a task's examples through the encoder."""

from array import array
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from expertgate.encoders.encoder import Encoded
from expertgate.errors import DataError, name_some
from expertgate.gaussians.fingerprints import LONG, fingerprint
from expertgate.inputs import Examples
from expertgate.inputs.batches import Batch, Decode, batch_length, decode_items
from expertgate.results.answers import Skipped
from expertgate.runtime.spool import Spool
from expertgate.training.folds import NEVER, Folds, assign_folds
from expertgate.training.groups import Clues, Grouping
from expertgate.training.lesson import Context, Lesson

LEAST_EXAMPLES = 5
MAX_CLASSES = 10_000


def encode_examples(examples: Examples, context: Context, whole: Decode | None = None) -> Lesson:
    """Raises `DataError`."""
    encoding = Encoding(context, examples.origin, examples.classes)
    for batch in encoding.batches(examples, whole):
        encoding.add(batch.pixels, [*map(Clues.of, batch.items)])
    return encoding.lesson()


class Encoding:
    """Gathers rows, and then makes a lesson of them."""

    def __init__(self, context: Context, origin: str, classes: tuple[str, ...] = ()) -> None:
        self._context, self._origin, self._classes = context, origin, tuple(dict.fromkeys(context.known + classes))
        if len(self._classes) > MAX_CLASSES:
            cause = f"{origin} has {len(self._classes)} classes, and a task holds {MAX_CLASSES}."
            raise DataError(cause, "Split it up.")
        self._numbers: dict[str | None, int] = {name: number for number, name in enumerate(self._classes)} or {None: 0}
        self._spools = {name: Spool() for name in ("features", "pixels", "trunk")}
        self._grouping, self._names = Grouping(), list[str]()
        self.labels, self.skipped = array("q"), list[Skipped]()

    def batches(self, examples: Examples, whole: Decode | None = None) -> Iterator[Batch]:
        """Those that hold a readable picture. What cannot be read is noted."""
        encoder, done = self._context.encoder, self._context.reporter("encoding", len(examples))
        for batch in decode_items(examples, encoder.spec.size, done, batch_length(encoder.device), whole):
            self.skipped += batch.skipped
            if batch.items:
                yield batch

    def add(self, pixels: Tensor, clues: Sequence[Clues] = ()) -> None:
        encoded = self._context.encoder.encode(pixels, trunk="trunk" in self._context.needs)
        self.add_encoded(encoded, clues or [Clues()] * len(pixels))

    def add_encoded(self, encoded: Encoded, clues: Sequence[Clues]) -> None:
        for name in self._spools.keys() & {"features", *self._context.needs}:
            self._spools[name].append(getattr(encoded, name))
        self.note(clues, fingerprint(encoded.features, LONG))

    def note(self, clues: Sequence[Clues], fingerprints: Tensor) -> None:
        """Count rows, whose features may be kept elsewhere."""
        self._grouping.add(clues, fingerprints)
        self._names += [one.name for one in clues]
        self.labels.extend(self._numbers[one.label] for one in clues)

    def lesson(self, material: object = None, groups: Tensor | None = None) -> Lesson:
        """`groups` are the rows' own, if the kind knows them. Raises `DataError` if the rows are too few."""
        if not self.labels:
            raise DataError(f"{self._origin} holds no readable picture.", f"{self.skipped[0]}")
        labels, prior, classes = torch.tensor(self.labels), self._context.prior, len(self._numbers)
        prior = prior and prior.renumber(torch.arange(len(prior.counts)), classes)
        self._check_enough(torch.bincount(labels, minlength=classes) + (prior.counts if prior else 0))
        features, pixels, trunk = self._spools.values()
        order, statistics = self._grouping.order, self._grouping.statistics(labels, classes, prior)
        found = self._context.groups if groups is None else groups
        if found is None or len(found) != len(labels):  # A file may have become unreadable between two stages.
            found = self._grouping.groups(labels, statistics, bool(self._classes))
        # A picture that the task has learned before looks far more familiar than any new one will.
        new = order[~self._grouping.copies(prior.fingerprints, statistics)[order]] if prior else order
        taught = prior.counts > 0 if prior else torch.zeros(classes, dtype=torch.bool)
        numbers = assign_folds(found, labels, new, taught)
        # A class that is all one group shows no accuracy. Cut into stretches, it still shows how its pictures vary.
        independent = taught | (torch.bincount(labels[numbers != NEVER], minlength=classes) > 0)
        least = LEAST_EXAMPLES if independent.any() else 2
        if (cut := (~independent & (torch.bincount(labels, minlength=classes) >= least))[labels]).any():
            numbers[cut] = assign_folds(self._grouping.stretches(labels), labels, order[cut[order]], taught)[cut]
        numbers = numbers.fill_(NEVER) if self._context.picked else numbers
        about = labels, features, classes, self._context.encoder.layer_groups, prior, independent
        read = self._origin, len(labels), tuple(self.skipped), self._classes, labels, features, pixels, trunk
        count = len(found[new].unique()) if groups is None else None
        return Lesson(self._context, *read, Folds(numbers, found, order, *about), material, count, names=self._names)

    def _check_enough(self, counts: Tensor) -> None:
        if empty := [name for name, count in zip(self._classes, counts.tolist(), strict=False) if not count]:
            cause = f"the class {empty[0]!r} in {self._origin} has no readable picture."
            raise DataError(cause, "Add some, or remove it.")
        if counts[counts > 1].sum() < LEAST_EXAMPLES:
            classes = f", in the classes {name_some(self._classes)}" if self._classes else ""
            grouped = " in classes that have two or more" if self._classes else ""
            raise DataError(
                f"{self._origin} has too few pictures to tell how the task varies, and so what is unknown. "
                f"It has {len(self.labels)}{classes}.",
                f"Give at least {LEAST_EXAMPLES}{grouped}." + "".join(f" Skipped: {one}" for one in self.skipped[:1]),
            )
