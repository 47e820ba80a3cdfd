"""The one pass over a task's examples."""

from array import array
from collections.abc import Callable, Collection, Sequence

import torch

from expertgate.batches import Mismatched, batch_length, decode_items
from expertgate.crops import training_crops
from expertgate.encoders import Encoder
from expertgate.errors import DataError, name_some
from expertgate.gaussians import Statistics
from expertgate.inputs import Examples
from expertgate.lesson import Lesson
from expertgate.progress import Progress
from expertgate.spool import Spool

MIN_HELD_BACK = 5
MAX_CLASSES = 10_000
_ENOUGH_CROPS = 8000

type Reader = Callable[..., Lesson]
"""Called as `read_lesson` is."""


def read_lesson(
    examples: Examples,
    encoder: Encoder,
    progress: Progress,
    *,
    keep: Collection[str] = (),
    known: tuple[str, ...] = (),
    prior: Statistics | None = None,
) -> Lesson:
    """Encode `examples`. `known` and `prior` are the classes and statistics that they add to. Raises `DataError`."""
    lesson, numbers = begin_lesson(examples, encoder, progress, known)
    labels, owners, random = array("q"), array("q"), torch.Generator().manual_seed(0)
    done = lesson.reporter("encoding", len(examples))
    for batch in decode_items(
        examples, encoder.spec.size, done, batch_length(encoder.device), whole=encoder.spec.close_up
    ):
        lesson.skipped += batch.skipped
        if not batch.items:
            continue
        pairs = map(torch.cat, zip(batch.wholes, batch.targets, strict=True)) if "crops" in keep else ()
        for number, pair in enumerate(pairs, start=len(labels)):
            lesson.crops.append(crops := training_crops(pair, -(-_ENOUGH_CROPS // len(examples)), random))
            owners.extend([number] * len(crops))
        labels.extend(numbers[item.label] for item in batch.items)
        encoded = encoder.encode(batch.pixels, trunk="trunk" in keep)
        for name in {"features", *keep} - {"crops"}:
            getattr(lesson, name).append(getattr(encoded, name))
    if mismatched := [f"{entry.input} ({entry.reason})" for entry in lesson.skipped if isinstance(entry, Mismatched)]:
        raise DataError(f"a pair must have one size, unlike {name_some(mismatched)}. Resize those, or remove them.")
    lesson.crop_owners = torch.tensor(owners)
    finish_lesson(lesson, labels, prior)
    return lesson


def begin_lesson(
    examples: Examples, encoder: Encoder, progress: Progress, known: tuple[str, ...]
) -> tuple[Lesson, dict[str | None, int]]:
    """A lesson with no rows yet, and the number of each label."""
    classes = tuple(dict.fromkeys(known + examples.classes))
    if len(classes) > MAX_CLASSES:
        raise DataError(f"{examples.origin} has {len(classes)} classes, and a task holds {MAX_CLASSES}. Split it up.")
    lesson = Lesson(
        encoder, classes, torch.empty(0), Spool(), Spool(), Spool(), progress=progress, origin=examples.origin
    )
    return lesson, {name: number for number, name in enumerate(classes)} or {None: 0}


def finish_lesson(lesson: Lesson, labels: Sequence[int], prior: Statistics | None) -> None:
    """`labels` are those of the readable examples. Raises `DataError` if they are too few."""
    if not labels:
        first = lesson.skipped[0]
        raise DataError(f"{lesson.origin} holds no readable picture. {first.input}: {first.reason}")
    lesson.labels = torch.tensor(labels)
    if prior is not None:
        lesson.prior = prior.renumber(torch.arange(len(prior.counts)), len(lesson.classes) or 1)
    _check_enough(lesson)


def _check_enough(lesson: Lesson) -> None:
    counts = torch.bincount(lesson.labels, minlength=len(lesson.classes))
    if lesson.prior is not None:
        counts += lesson.prior.counts
    if empty := [name for name, count in zip(lesson.classes, counts.tolist(), strict=False) if not count]:
        raise DataError(f"the class {empty[0]!r} in {lesson.origin} has no readable picture. Add some, or remove it.")
    if counts[counts > 1].sum() < MIN_HELD_BACK:
        classes = f", in the classes {name_some(lesson.classes)}" if lesson.classes else ""
        grouped = " in classes that have two or more" if lesson.classes else ""
        skipped = "".join(f" Skipped: {one.input}: {one.reason}" for one in lesson.skipped[:1])
        raise DataError(
            f"{lesson.origin} has too few pictures to tell how the task varies, and so what is unknown. "
            f"It has {len(lesson.labels)}{classes}. Give at least {MIN_HELD_BACK}{grouped}.{skipped}"
        )
