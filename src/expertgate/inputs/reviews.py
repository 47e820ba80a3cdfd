"""A sheet of answers that a person has edited."""

import os
from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches

from expertgate.errors import DataError, name_some
from expertgate.inputs.names import class_name, printable
from expertgate.inputs.spreadsheets import read_sheets
from expertgate.inputs.walking import LOCAL
from expertgate.results.changes import Correction

_COLUMNS = "input", "task", "label"


def read_review(path: str, classes: Mapping[str, Collection[str]]) -> Iterator[Correction | None]:
    """One for each row, and None for a row with no answer. `classes` holds those of each task in the bank."""
    rows, labelled = read_sheets(path, LOCAL, os.path.isfile)[0].rows(), any(classes.values())
    wanted = _COLUMNS[: 2 + labelled]
    for header in rows:
        if set(wanted) <= set(headings := [cell.casefold() for cell in header.cells]):
            break
    else:
        cause = f"{printable(path)} lacks the columns {name_some(wanted)}."
        raise DataError(cause, "Edit the sheet of answers that `predict` writes.")
    for row in rows:
        given, task, label = (row.cell(headings.index(name)) if name in wanted else "" for name in _COLUMNS)
        if not (task or label):
            yield None
            continue
        where = f"{printable(path)}, line {row.line}"
        task = _task(_as_meant(task, classes), label, classes, where)
        if labelled and not label:
            raise DataError(f"{where} has a task but no label.", "Fill it in, or empty the task.")
        yield Correction(_picture(given, path), task, _as_meant(label, classes[task]) if labelled else None)


def nearly(name: str, known: Collection[str]) -> str | None:
    folded = {one.casefold(): one for one in known}
    return next((folded[one] for one in get_close_matches(name.casefold(), folded, 1, 0.75)), None)


def _as_meant(cell: str, known: Collection[str]) -> str:
    """`predict` puts an apostrophe before text that a spreadsheet would misread."""
    return cell if cell in known else class_name(cell.removeprefix("'"))


def _task(task: str, label: str, classes: Mapping[str, Collection[str]], where: str) -> str:
    owners = [task] if task else [name for name, own in classes.items() if _as_meant(label, own) in own]
    if len(owners := owners or [*classes]) > 1:
        raise DataError(f"{where} has a label but no task.", f"Give one of {name_some(map(repr, owners))}.")
    if owners[0] not in classes:
        meant = f"Did you mean {other!r}?" if (other := nearly(task, classes)) else "Teach a new task with `learn`."
        raise DataError(f"{where}: the bank has no task {task!r}.", meant)
    return owners[0]


def _picture(cell: str, sheet: str) -> str:
    """As `predict` was given it, from the current folder, or else from the sheet's."""
    names = cell, cell.removeprefix("'")
    places = (*names, *(os.path.join(os.path.dirname(sheet), name) for name in names))  # noqa: PTH118, PTH120
    return next(filter(os.path.isfile, places), cell)
