"""Which columns a new one reads from."""

from collections.abc import Collection, Iterable, Mapping


def most_related(ranked: Iterable[str], needs: Mapping[str, Collection[str]], most: int) -> list[str]:
    """Parents from `ranked`, best first, such that at most `most` columns run before the new one.

    A parent brings along every column that it `needs`. Counting those too is what keeps the cost of a task bounded.
    """
    parents, running = [], set[str]()
    for name in ranked:
        if len(running | {name, *needs[name]}) <= most:
            parents.append(name)
            running |= {name, *needs[name]}
    return parents
