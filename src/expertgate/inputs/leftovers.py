"""The files of a folder that are not among the examples read from it, and why."""

import os
from collections.abc import Iterator
from contextlib import suppress

from expertgate.inputs.companions import Companions
from expertgate.inputs.items import Examples
from expertgate.inputs.names import is_note, last_name, printable, why_no_picture
from expertgate.inputs.splits import Split, split_of
from expertgate.inputs.walking import paths_under
from expertgate.results.answers import Skipped


def leftovers(root: str, companions: Companions, examples: Examples) -> Iterator[Skipped]:
    files, source = companions.everything, examples.source
    read = {*source.folders} or {_tidy(item.name) for item in examples}
    reasons = {_tidy(one.input): one.reason for one in source.left_out()}
    elsewhere = f"outside {examples.origin}" if source.folders else "not listed"

    def under(folder: str, is_read: bool, split: Split | None) -> Iterator[Skipped]:
        with suppress(OSError):  # If it is among the examples, they report it.
            aside = companions.among(entries := files.entries(folder))
            for path, is_folder in entries:
                if path in aside:
                    found = paths_under(path, files) if is_folder else [path]
                    yield from (Skipped(printable(one), aside[path]) for one in found)
                elif is_folder:
                    named = split_of(last_name(path)) if source.split else None
                    yield from under(path, is_read or path in read, split or named)
                elif not (is_read or path in read or (name := _tidy(printable(path))) in read):
                    other = split and not (source.split or "").startswith(split)
                    reason = reasons.get(name) or (f"in the {split} split" if other else elsewhere)
                    if not is_note(path):
                        yield Skipped(printable(path), reason)
                    elif path not in source.tables:
                        yield Skipped(printable(path), why_no_picture(path))

    return under(root, root in read, None)


def _tidy(path: str) -> str:
    return os.path.normpath(path) if "./" in path else path
