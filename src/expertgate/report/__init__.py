"""An evaluation as one HTML file that needs nothing beside it."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from expertgate.report.destination import check_destination, save
from expertgate.report.page import page
from expertgate.results import Evaluation

if TYPE_CHECKING:
    from expertgate.bank import Bank

__all__ = ["write_report"]


def write_report(bank: Bank, data: Mapping[str, object], file: str | os.PathLike[str]) -> Evaluation:
    """Evaluate `bank` on `data`, as `Bank.evaluate` does, and write the report to `file`.

    An earlier report is replaced. Any other file is refused with a `DataError`, before the work starts.
    """
    check_destination(file)
    evaluation = bank.evaluate(data, details=True)
    save(page(bank.path.name, str(bank.kind), evaluation), file)
    return evaluation
