from copy import deepcopy

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from expertgate import drawings
from expertgate.sklearn import BankClassifier


def test_it_is_cross_validated_in_a_pipeline(photos):
    paths = sorted((photos / "fabrics" / "test").glob("*/*"))
    column, labels = np.array(paths, dtype=str)[:, None], [path.parent.name for path in paths]
    pipeline = make_pipeline(FunctionTransformer(), BankClassifier(encoder="light"))
    assert cross_val_score(pipeline, column, labels, cv=2, error_score="raise").mean() > 0.9


def test_it_learns_in_pieces_and_outlives_its_folder():
    pictures = np.stack([picture for picture, _ in drawings.draw("fabrics", 8)])
    labels, classifier = np.repeat([30, 4, 10], 8), BankClassifier(encoder="light")
    with pytest.raises(NotFittedError):
        classifier.predict(pictures)
    assert classifier.partial_fit(pictures[:16], labels[:16]).classes_.tolist() == [4, 30]
    copy, folder = deepcopy(classifier.partial_fit(pictures[16:], labels[16:])), classifier.bank_.path
    del classifier
    assert not folder.exists()
    assert copy.predict(pictures).tolist() == labels.tolist()
    assert copy.predict_proba(pictures[:2]).sum(axis=1) == pytest.approx(1)
