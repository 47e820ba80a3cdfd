"""Whether a column's cells hold several labels each. A class's own name may have spaces and commas too."""

import re
from collections.abc import Collection
from itertools import combinations

_LIST = re.compile(r"\[.*,.*\]")
_MOST_TAGS = 8  # In a cell whose parts are looked up.


def with_several_labels(cells: Collection[str], plural: bool) -> str | None:
    """One such cell, if there is any. `cells` are distinct, and `plural` says that their heading is, as "tags" is."""
    if listed := next(filter(_LIST.fullmatch, cells), None):
        return listed
    for separator in (r"\s*[|;,]\s*", " "):
        tags = {cell: frozenset(re.split(separator, cell)) for cell in cells}
        sets, joined = set(tags.values()), [cell for cell in cells if len(tags[cell]) > 1]
        # Names seldom outnumber their words, and combinations do: "cat", "cat large", "dog", "dog large".
        spare = len(sets) - len(frozenset[str]().union(*sets))
        extended = [cell for cell in joined if not sets.isdisjoint(_parts(tags[cell]))]
        composed = [cell for cell in extended if all(frozenset([tag]) in sets for tag in tags[cell])]
        if separator == " ":  # "bear" and "polar bear" are two classes.
            several = 5 * len(composed) > len(joined) or (extended and spare >= (0 if plural else 2))
        else:  # So are "crane, bird" and "crane, machine", and "1,5" is a number.
            are_numbers = all(re.fullmatch(r"-?\d+,\d+", cell) for cell in joined)
            several = (
                len(sets) > 2
                and not are_numbers
                and (composed or 2 * len(extended) > len(joined) or (plural and spare >= 0))
            )
        if joined and several:
            return (composed or extended or joined)[0]
    return None


def _parts(tags: frozenset[str]) -> list[frozenset[str]]:
    sizes = range(1, len(tags)) if len(tags) <= _MOST_TAGS else (1,)
    return [frozenset(part) for size in sizes for part in combinations(tags, size)]
