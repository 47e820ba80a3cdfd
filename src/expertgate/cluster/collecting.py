"""A lesson for an expert that reads every patch: workers encode, and the driver collects the tokens on its disk."""

from functools import partial
from itertools import batched

from expertgate.cluster.jobs import Workers, dataset_of, values_of
from expertgate.cluster.parcel import Parcel
from expertgate.cluster.shards import rounds
from expertgate.encoders.encoder import Encoded
from expertgate.inputs import Examples, Item
from expertgate.inputs.batches import BATCH, decode_items
from expertgate.kinds import load_kind
from expertgate.results.answers import Skipped
from expertgate.training.encoding import Encoding
from expertgate.training.groups import Clues
from expertgate.training.lesson import Context, Lesson


def collect_on(workers: Workers, parcel: Parcel, examples: Examples, context: Context) -> Lesson:
    """As `encode_examples`. A picture's tokens take about a megabyte, so shards are kept short."""
    encoding, done = Encoding(context, examples.origin, examples.classes), context.reporter("encoding", len(examples))
    done(0)
    for shards in rounds(examples, None, workers.count):
        short = dataset_of(some for shard in shards for some in batched(shard, BATCH, strict=False))
        for batches, skipped in values_of(workers.map(short, partial(_encode, parcel), encodes=True)):
            for encoded, clues in batches:
                encoding.add_encoded(encoded, clues)
            encoding.skipped += skipped
            done(len(encoding.labels) + len(encoding.skipped))
    return encoding.lesson()


def _encode(parcel: Parcel, items: tuple[Item, ...]) -> tuple[list[tuple[Encoded, list[Clues]]], list[Skipped]]:
    encoder, batches, skipped = parcel.open().loader.encoder(parcel.setup), [], list[Skipped]()
    for batch in decode_items(items, encoder.spec.size, whole=load_kind(parcel.setup.kind).reader.whole):
        skipped += batch.skipped
        if batch.items:
            found = encoder.encode(batch.pixels, trunk=True)
            batches.append(
                (Encoded(found.features, batch.pixels[:, :0].clone(), found.trunk), [*map(Clues.of, batch.items)])
            )
    return batches, skipped
