"""A bank of one task, as a scikit-learn classifier."""

import io
import shutil
import tempfile
import weakref
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from expertgate.bank import Bank
from expertgate.errors import PictureError
from expertgate.runtime.importing import require

if not TYPE_CHECKING:
    require("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

TASK = "task"


class BankClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """`X` holds pictures: paths, PIL images or arrays, in a list, a batch or a table of one column.

    `encoder` and `device` are as for a `Bank`. Once it is fitted, `bank_` is its bank, in a temporary folder.
    """

    bank_: Bank
    classes_: NDArray[Any]
    _seen: list[Any]

    def __init__(self, encoder: str | None = None, device: str | None = None) -> None:
        self.encoder, self.device = encoder, device

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` says which pictures are shots of one object."""
        return self._learn(self._new_bank(), X, y, groups, [])

    def partial_fit(self, X: Any, y: Any, classes: Any = None, groups: Any = None) -> Self:
        """Teach it more examples or classes. It needs no `classes`, but they then get their columns at once."""
        fitted = hasattr(self, "bank_")
        known = [*([self.classes_] if fitted else []), *([] if classes is None else [classes])]
        return self._learn(self.bank_ if fitted else self._new_bank(), X, y, groups, known)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """(pictures, classes), given that each picture is of one of the classes. `bank_` can also say "none"."""
        check_is_fitted(self)
        places, rows = np.searchsorted(self.classes_, self._seen), []
        for answer in self.bank_.stream(_pictures(X), task=TASK, top=len(self._seen)):
            if answer.error:
                raise PictureError(f"{answer.input}: {answer.error}")
            rows.append(row := np.zeros(len(self.classes_)))
            row[[places[int(one.label)] for one in answer.top]] = [one.probability for one in answer.top]
        found = np.reshape(rows, (-1, len(self.classes_)))
        return np.asarray(found / found.sum(axis=1, keepdims=True))

    def predict(self, X: Any) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def __getstate__(self) -> dict[str, Any]:
        """A copy, or another process, gets the bank's files: the temporary folder goes when this object does."""
        state = dict(super().__getstate__())
        if bank := state.pop("bank_", None):
            with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
                for file in bank.path.rglob("*.*"):
                    archive.write(file, file.relative_to(bank.path))
            state["bank_"] = content.getvalue()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "bank_" in state:
            self.bank_ = self._new_bank()
            zipfile.ZipFile(io.BytesIO(state["bank_"])).extractall(self.bank_.path)

    def _new_bank(self) -> Bank:
        bank = Bank(folder := Path(tempfile.mkdtemp(prefix="expertgate-")), device=self.device)
        weakref.finalize(bank, shutil.rmtree, folder, ignore_errors=True)
        return bank

    def _learn(self, bank: Bank, pictures: Any, y: Any, groups: Any, known: list[Any]) -> Self:
        """The bank's classes are positions in `_seen`, since two labels may differ where their text does not."""
        check_classification_targets(y := column_or_1d(y, warn=True))
        add = bool(bank.tasks())
        numbers = {label: at for at, label in enumerate(self._seen)} if add else {}
        labels = [numbers.setdefault(label, len(numbers)) for label in y.tolist()]
        bank.learn(TASK, _pictures(pictures), labels, add=add, groups=groups, encoder=None if add else self.encoder)
        bank.clear_history()
        self.bank_, self._seen = bank, list(numbers)
        self.classes_ = np.unique(np.concatenate([y, *known]))
        return self


def _pictures(given: Any) -> list[Any]:
    """A pipeline hands a column of paths on as a table."""
    rows = given.to_numpy() if hasattr(given, "to_numpy") else given
    return [*(rows[:, 0] if isinstance(rows, np.ndarray) and rows.shape[1:] == (1,) else rows)]
