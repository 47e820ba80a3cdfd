"""Examples, counted."""

import os
from collections import Counter

from expertgate.inputs.items import Examples, Unreadable
from expertgate.inputs.names import has_video_suffix, is_note, why_no_picture
from expertgate.results.summary import LeftOut, Summary


def summarise(examples: Examples, unit: str = "picture") -> Summary:
    """No picture is decoded."""
    held = examples.validation
    classes, groups, folders = Counter[str | None](), set[str](), set[tuple[str | None, str]]()
    counts, firsts = Counter[str](), dict[str, str]()

    def leave(name: str, reason: str) -> None:
        counts[reason] += 1
        firsts.setdefault(reason, name)

    for item in examples:
        if isinstance(item.picture, Unreadable):
            leave(item.name, item.picture.sort)
        elif not _is_picture(item.name):
            leave(item.name, why_no_picture(item.name))
        else:
            classes[item.label] += 1
            if item.group:
                groups.add(item.group)
            else:
                folders.add((item.label, os.path.dirname(item.name)))  # noqa: PTH120 (it is quicker)
    validated = {
        item.name for item in held or () if not isinstance(item.picture, Unreadable) and _is_picture(item.name)
    }
    for one in examples.source.left_out():
        if one.input not in validated:
            leave(one.input, one.reason)
    return Summary(
        examples.origin,
        classes.total(),
        unit,
        {name: classes[name] for name in examples.classes},
        examples.source.labels,
        examples.source.split,
        Summary(held.origin, len(validated), unit) if held else None,
        len(groups),
        len(folders) if len(folders) > len({label for label, _ in folders}) else 0,
        tuple(LeftOut(reason, count, firsts[reason]) for reason, count in counts.items()),
        examples.source.notes,
    )


def _is_picture(name: str) -> bool:
    return not (is_note(name) or has_video_suffix(name))
