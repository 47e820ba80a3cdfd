"""The one pass of a task's examples through the encoder."""

from array import array
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from expertgate.encoders.encoder import Encoded
from expertgate.errors import DataError, name_some
from expertgate.gaussians.fingerprints import fingerprint
from expertgate.inputs import Examples
from expertgate.inputs.batches import Batch, Decode, batch_length, decode_items
from expertgate.results.answers import Skipped
from expertgate.runtime.spool import Spool
from expertgate.training.folds import MOST_COMPARED, Folds, assign_folds, find_originals
from expertgate.training.lesson import Context, Lesson

LEAST_EXAMPLES = 5
MAX_CLASSES = 10_000


def encode_examples(examples: Examples, context: Context) -> Lesson:
    """Raises `DataError`."""
    encoding = Encoding(context, examples.origin, examples.classes)
    for batch in encoding.batches(examples):
        encoding.add(batch.pixels, [item.label for item in batch.items])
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
        self._fingerprints = list[Tensor]()
        self.labels, self.skipped = array("q"), list[Skipped]()

    def batches(self, examples: Examples, whole: Decode | None = None) -> Iterator[Batch]:
        """Those that hold a readable picture. What cannot be read is noted."""
        encoder, done = self._context.encoder, self._context.reporter("encoding", len(examples))
        for batch in decode_items(examples, encoder.spec.size, done, batch_length(encoder.device), whole):
            self.skipped += batch.skipped
            if batch.items:
                yield batch

    def add(self, pixels: Tensor, labels: Sequence[str | None] = ()) -> None:
        encoded = self._context.encoder.encode(pixels, trunk="trunk" in self._context.needs)
        self.add_encoded(encoded, labels or [None] * len(pixels))

    def add_encoded(self, encoded: Encoded, labels: Sequence[str | None]) -> None:
        for name in self._spools.keys() & {"features", *self._context.needs}:
            self._spools[name].append(getattr(encoded, name))
        self.note(labels, fingerprint(encoded.features))

    def note(self, labels: Sequence[str | None], fingerprints: Tensor) -> None:
        """Count rows, whose features may be kept elsewhere."""
        self._fingerprints += [fingerprints] if len(self.labels) < MOST_COMPARED else []
        self.labels.extend(self._numbers[label] for label in labels)

    def lesson(self, material: object = None, numbers: Tensor | None = None) -> Lesson:
        """`numbers` are the rows' folds, where the usual ones do not suit. Raises `DataError` if rows are too few."""
        if not self.labels:
            raise DataError(f"{self._origin} holds no readable picture.", f"{self.skipped[0]}")
        labels, prior, classes = torch.tensor(self.labels), self._context.prior, len(self._numbers)
        prior = prior and prior.renumber(torch.arange(len(prior.counts)), classes)
        self._check_enough(torch.bincount(labels, minlength=classes) + (prior.counts if prior else 0))
        if numbers is None:
            original = find_originals(torch.cat(self._fingerprints)[:MOST_COMPARED], labels, classes, prior)
            numbers = assign_folds(labels, original, prior)
        features, pixels, trunk = self._spools.values()
        folds = Folds(numbers, labels, features, classes, self._context.encoder.layer_groups, prior)
        read = self._origin, len(labels), tuple(self.skipped), self._classes, labels
        return Lesson(self._context, *read, features, pixels, trunk, folds, material)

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
