"""Likely new classes, among the pictures that a bank does not know."""

from collections import Counter
from copy import replace

import torch
from torch import Tensor

from expertgate.engine.answering import in_batches
from expertgate.engine.looking import Look, look
from expertgate.engine.question import Question
from expertgate.engine.snapshot import Snapshot, Snapshots
from expertgate.errors import BankError
from expertgate.inputs.batches import Batch
from expertgate.results.answers import Found, Skipped
from expertgate.runtime import Progress
from expertgate.training.communities import communities


def discover(latest: Snapshots, inputs: object, progress: Progress) -> list[Found]:
    def sift(bank: Snapshot, batch: Batch) -> list[Found]:
        found = []
        if batch.items:
            routes = (seen := look(bank, batch, Question())).routes
            unknown.extend(_last_features(bank, batch, seen, (~routes.known()).nonzero()[:, 0].tolist()))
            columns = routes.chosen, routes.known(), routes.verdict.near
            for item, chosen, known, near in zip(batch.items, *(one.tolist() for one in columns), strict=True):
                task = bank.tasks[chosen].name
                found.append(Found(item.name, task=task) if known else Found(item.name, near=task if near else None))
        readable = iter(found)
        return [
            Found(one.input, error=one.reason) if isinstance(one, Skipped) else next(readable) for one in batch.entries
        ]

    kind, unknown = latest().kind, [latest().encoder.blank.features[:0]]
    if not kind.portable:
        raise BankError(f"a {kind.name} bank has no classes to discover.", "`predict` says which inputs are unknown.")
    batches = in_batches(latest, kind.reader.questions(inputs), lambda done: progress("answering", done, None), sift)
    found = [one for batch in batches for one in batch]
    progress("grouping", 0, None)
    rows = [row for row, one in enumerate(found) if one.task is None and one.error is None]
    for number, members in enumerate(communities(torch.cat(unknown)), 1):
        ((near, votes),) = Counter(found[rows[at]].near for at in members).most_common(1)
        for at in members:
            found[rows[at]] = replace(found[rows[at]], group=number, near=near if 2 * votes > len(members) else None)
    return found


def _last_features(bank: Snapshot, batch: Batch, seen: Look, rows: list[int]) -> list[Tensor]:
    """(1, features) for each row. Only the last stage tells classes apart that it was never taught."""
    known = seen.closest if bank.setup.glances else dict(enumerate(seen.encoded.features))
    if missing := [row for row in rows if row not in known]:
        known = known | dict(zip(missing, bank.encode(batch.pixels[missing]).features, strict=True))
    return [known[row][None].clone() for row in rows]
