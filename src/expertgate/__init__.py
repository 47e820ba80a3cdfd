"""Learn image tasks one after another, and answer any picture with no task label."""

from importlib import import_module
from typing import TYPE_CHECKING

from expertgate.errors import BankError, DataError, EncoderError, ExpertGateError, MissingExtraError, PictureError
from expertgate.results.answers import Answer, Drift, Played, Prediction
from expertgate.results.scores import Evaluation
from expertgate.results.summary import Summary
from expertgate.results.tasks import Checked, Forgotten, Learned, TaskInfo

if TYPE_CHECKING:
    from expertgate.bank import Bank

__all__ = [
    "Answer",
    "Bank",
    "BankError",
    "Checked",
    "DataError",
    "Drift",
    "EncoderError",
    "Evaluation",
    "ExpertGateError",
    "Forgotten",
    "Learned",
    "MissingExtraError",
    "PictureError",
    "Played",
    "Prediction",
    "Summary",
    "TaskInfo",
]


def __getattr__(name: str) -> object:
    # `Bank` needs torch, which takes seconds to import; `expertgate --help` and `expertgate tasks` do without.
    if name == "Bank":
        return import_module("expertgate.bank").Bank
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
