"""A lesson read by workers. The features stay in the cluster: the driver gets statistics and the validation rows."""

from collections import defaultdict
from collections.abc import Iterable
from copy import replace
from functools import partial, reduce
from itertools import count
from operator import add
from typing import Any, NamedTuple

import torch
from torch import Tensor

from expertgate.cluster.connection import ray
from expertgate.cluster.jobs import Dataset, Workers, dataset_of, explained, joined, values_of
from expertgate.cluster.parcel import Parcel
from expertgate.cluster.shards import rounds
from expertgate.gaussians.fingerprints import LONG, fingerprint
from expertgate.gaussians.statistics import Statistics
from expertgate.inputs import Examples, Item
from expertgate.inputs.batches import batch_length, decode_items
from expertgate.results.answers import Skipped
from expertgate.runtime.spool import Spool
from expertgate.training.encoding import Encoding
from expertgate.training.folds import Folds, fold_statistics
from expertgate.training.groups import Clues
from expertgate.training.lesson import Context, Lesson

_ROWS_A_SUMMARY = 32_768  # Statistics are smaller than their features only from some 10,000 rows on.
_JOINED_AT_ONCE = 4


class _Shard(NamedTuple):
    number: int
    clues: list[Clues]
    skipped: list[Skipped]
    features: Tensor


class _Summary(NamedTuple):
    """Of some rows: each fold's statistics, and the validation rows, with their features."""

    statistics: dict[int, Statistics]
    rows: Tensor
    features: Tensor


class _ValidationFeatures(Spool):
    def __init__(self, summary: _Summary) -> None:
        super().__init__()
        self.append(summary.features)
        self._positions = {row: position for position, row in enumerate(summary.rows.tolist())}

    def __getitem__(self, rows: Tensor | slice) -> Tensor:
        assert isinstance(rows, Tensor)
        return super().__getitem__(torch.tensor([self._positions[row] for row in rows.tolist()], dtype=torch.long))


def encode_on(workers: Workers, parcel: Parcel, examples: Examples, context: Context) -> Lesson:
    """As `encode_examples`. An example's fold depends on which others are readable, so all are encoded first."""
    encoding = Encoding(context, examples.origin, examples.classes)
    parcel = replace(parcel, setup=next(one for one in parcel.setup.stages if one.encoder == context.encoder.spec))
    starts, encoded, shard_numbers, longest = [], [], count(), 1
    (done := context.reporter("encoding", len(examples)))(0)
    with explained():
        for shards in rounds(examples, context.encoder.spec.size, workers.count):
            numbered = dataset_of((next(shard_numbers), shard) for shard in shards)
            encoded.append(workers.map(numbered, partial(_encode, parcel), encodes=True).materialize())
            for clues, skipped, fingerprints in values_of(workers.map(encoded[-1], _without_features)):
                starts.append(len(encoding.labels))
                encoding.note(clues, fingerprints)
                encoding.skipped += skipped
                longest = max(longest, len(clues))
            done(len(encoding.labels) + len(encoding.skipped))
        lesson = encoding.lesson()
        context.progress("gathering", 0, None)
        summary = _gather(workers, joined(encoded), lesson.folds, starts, _ROWS_A_SUMMARY // longest)
    features = _ValidationFeatures(summary)
    folds = replace(lesson.folds, features=features, gathered=summary.statistics)
    return replace(lesson, features=features, folds=folds)


def _gather(workers: Workers, encoded: Dataset, folds: Folds, starts: list[int], shards: int) -> _Summary:
    validation = torch.zeros(len(folds.labels), dtype=torch.bool)
    for rows in folds.validation_rows.values():
        validation[rows] = True
    # Workers read arrays from the object store in place, but would each copy a tensor.
    plan = ray.put((starts, [column.numpy() for column in (folds.labels, folds.numbers, validation)]))
    summaries = workers.map(encoded, partial(_summarise, plan, folds.classes), rows=shards).materialize()
    while summaries.count() > 1:
        summaries = workers.map(summaries, _join, rows=_JOINED_AT_ONCE).materialize()
    summary: _Summary = next(values_of(summaries))
    return summary


def _encode(parcel: Parcel, shard: tuple[int, list[Item]]) -> _Shard:
    (number, items), encoder = shard, parcel.open().loader.encoder(parcel.setup)
    clues, skipped, features = list[Clues](), [], [encoder.blank.features[:0]]
    for batch in decode_items(items, encoder.spec.size, length=batch_length(encoder.device)):
        skipped += batch.skipped
        if batch.items:
            clues += map(Clues.of, batch.items)
            features.append(encoder.encode(batch.pixels).features)
    return _Shard(number, clues, skipped, torch.cat(features))


def _without_features(shard: _Shard) -> tuple[list[Clues], list[Skipped], Tensor]:
    return shard.clues, shard.skipped, fingerprint(shard.features, LONG)


def _summarise(plan: Any, classes: int, *shards: _Shard) -> _Summary:
    starts, columns = ray.get(plan)
    rows = torch.cat([starts[shard.number] + torch.arange(len(shard.clues)) for shard in shards])
    labels, folds, validation = (torch.from_numpy(column[rows.numpy()]) for column in columns)
    features = torch.cat([shard.features for shard in shards])
    parts = fold_statistics(features, labels, folds, classes, torch.arange(len(rows)))
    return _Summary(add_up(parts), rows[validation], features[validation])


def _join(*summaries: _Summary) -> _Summary:
    statistics, rows, features = zip(*summaries, strict=True)
    return _Summary(add_up(pair for some in statistics for pair in some.items()), torch.cat(rows), torch.cat(features))


def add_up(parts: Iterable[tuple[int, Statistics]]) -> dict[int, Statistics]:
    """Each fold's sum, exactly: a scatter has no more directions than there are features, and they are all kept."""
    by_fold = defaultdict(list)
    for number, part in parts:
        by_fold[number].append(part)
    sums = ((number, reduce(add, own)) for number, own in sorted(by_fold.items()))
    return {number: one.cut(width) if len(one.factor) > (width := one.factor.shape[1]) else one for number, one in sums}
