"""The user's own word on which examples show one object."""

import re
from collections.abc import Iterable, Mapping
from copy import replace
from pathlib import PurePath

from expertgate.errors import DataError, Option, OptionError
from expertgate.inputs.items import Examples, Item

_EXAMPLE = r"Give one whose parentheses hold the object's name, such as '^(\d+)_' for 017_left.jpg."


def named_groups(examples: Examples, groups: Iterable[object]) -> Examples:
    """`groups` has a name or a number for each example. Where it has a gap, the group is found as usual."""
    if isinstance(groups, str | bytes | Mapping | set) or not isinstance(groups, Iterable):
        way_out = t"Give a list with one for each picture, or a pattern as {Option('group')}."
        raise OptionError(t"{Option('groups')} is a single {type(groups).__name__}.", way_out)
    values = (one.tolist() if hasattr(one, "tolist") else one for one in groups)
    names = [None if str(one).strip() in ("", "None", "nan", "<NA>") else str(one).strip() for one in values]
    if len(names) != len(examples):
        cause = f"there are {len(examples)} pictures but {len(names)} groups."
        raise DataError(cause, "Give one group for each picture, in the same order.")
    return examples.mapped(lambda at, item: replace(item, group=names[at]))


def groups_by_pattern(examples: Examples, pattern: str | re.Pattern[str], required: bool = True) -> Examples:
    """The group is what the pattern's parentheses match, or all that it matches if it has none.

    It is searched for in the path within the data's folder, then in the file's name, and then in the whole path.
    """
    try:
        search = re.compile(pattern).search
    except (re.PatternError, TypeError) as error:
        raise OptionError(t"{Option('group')} is not a regular expression ({error}).", _EXAMPLE) from error

    def grouped(_: int, item: Item) -> Item:
        path = PurePath(item.name)
        within = path.relative_to(examples.origin) if path.is_relative_to(examples.origin) else path
        for match in filter(None, map(search, (within.as_posix(), path.name, path.as_posix()))):
            return replace(item, group="/".join(filter(None, match.groups())) or match[0] or None)
        return item

    found = examples.mapped(grouped)
    if required and not any(item.group for item in found):
        first = next(iter(examples)).name
        raise DataError(t"{Option('group')} matches no picture's path, such as {first}.", _EXAMPLE)
    return found
