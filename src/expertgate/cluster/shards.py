"""Any number of items as rounds of shards that can travel: a worker shares no disk with the driver."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import replace
from itertools import batched, islice

from expertgate.cluster.objects import Stored
from expertgate.errors import PictureError
from expertgate.inputs import Item
from expertgate.inputs.items import unreadable_item
from expertgate.inputs.pictures import open_file

_SHARDS_A_WORKER = 4  # In one round.
_FIRST_LENGTH = 32
_MOST_LENGTH = 512
_ROUND_BYTES = 128 * 10**6
_LARGEST_FILE = 32 * 10**6


def rounds(items: Iterable[Item], size: int | None, workers: int) -> Iterator[list[list[Item]]]:
    """Ray Data has no source that draws on the driver as it goes, so the driver holds one round, and packs the next.

    The first rounds are short, so that answers start early. `size` is the encoder's, or None to send pictures whole.
    """
    packed, shards, length = (_packed(item, size) for item in items), _SHARDS_A_WORKER * workers, _FIRST_LENGTH
    with ThreadPoolExecutor(1) as thread:
        taken = _take(packed, shards * length)
        while taken:
            length = min(2 * length, _MOST_LENGTH)
            following = thread.submit(_take, packed, shards * length)
            yield list(map(list, batched(taken, -(-len(taken) // shards), strict=False)))
            taken = following.result()


def _take(packed: Iterator[tuple[Item, int]], most: int) -> list[Item]:
    taken, held = [], 0
    for item, weight in islice(packed, most):
        taken.append(item)
        if (held := held + weight) >= _ROUND_BYTES:
            break
    return taken


def _packed(item: Item, size: int | None) -> tuple[Item, int]:
    """The item with all that a worker needs to load it, and about how many bytes that is."""
    if isinstance(item.picture, Stored):
        return item, 0
    try:
        picture = item.picture() if callable(item.picture) else item.picture
        if isinstance(picture, str | os.PathLike):
            # What cannot be sent as a file is decoded here, which also gives the reason if it is unreadable.
            with suppress(OSError), open_file(os.fsdecode(picture)) as file:
                if os.fstat(file.fileno()).st_size <= _LARGEST_FILE:
                    picture = file.read()
        if isinstance(picture, bytes):
            return replace(item, picture=picture), len(picture)
        loaded = replace(item, picture=picture).load(size)
        return replace(item, picture=loaded), 4 * loaded.width * loaded.height
    except PictureError as error:
        return unreadable_item(item.name, str(error)), 0
