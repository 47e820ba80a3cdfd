"""An evaluation as one HTML file that needs nothing beside it."""

import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from expertgate.bank import Bank, Data, Inputs
from expertgate.errors import DataError
from expertgate.inputs.hints import Label
from expertgate.kinds import load_kind
from expertgate.report.page import OPENING, page
from expertgate.results.scores import Evaluation
from expertgate.store.files import try_folder

__all__ = ["write_report"]


def write_report(
    bank: Bank,
    data: Mapping[str, Data],
    file: str | os.PathLike[str],
    *,
    strangers: Inputs | None = None,
    label: Label | None = None,
) -> Evaluation:
    """Evaluate `bank` on `data`, as `Bank.evaluate` does, and write the report to `file`.

    An earlier report is replaced. Any other file is refused with a `DataError`, before the work starts.
    """
    check_destination(file)
    evaluation = bank.evaluate(data, details=True, strangers=strangers, label=label)
    save(page(bank.path.name, load_kind(str(bank.kind)), evaluation), file)
    return evaluation


def check_destination(file: str | os.PathLike[str]) -> None:
    with _writing(file) as (given, path):
        if given.exists() and not _is_replaceable(given):
            raise DataError(f"{os.fspath(file)} exists and is not an expertgate report.", "Choose another file name.")
        try_folder(path.parent)


def save(html: str, file: str | os.PathLike[str]) -> None:
    check_destination(file)
    with _writing(file) as (_, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        aside = path.with_name(f".report-{secrets.token_hex(8)}")
        try:
            with aside.open("xb") as stream:
                with suppress(OSError):  # It shows the user's pictures, so a private file stays private.
                    shutil.copymode(path, aside)
                stream.write(html.encode(errors="backslashreplace"))
            aside.replace(path)
        finally:
            aside.unlink(missing_ok=True)


def _is_replaceable(path: Path) -> bool:
    """An empty file, as `mktemp` makes, has nothing to lose."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(len(OPENING)) in (OPENING.encode(), b"")


@contextmanager
def _writing(file: str | os.PathLike[str]) -> Iterator[tuple[Path, Path]]:
    """The path as it was given, and with its links followed. They differ for /dev/stdout, which leads to no name."""
    given = Path(os.path.expanduser(file))  # noqa: PTH111 (it never raises)
    try:
        yield given, Path(os.path.realpath(given))
    except OSError as error:
        cause = f"cannot write the report {os.fspath(file)}: {error.strerror}."
        raise DataError(cause, "Choose a folder that you can write in.") from error
