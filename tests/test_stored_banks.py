"""Banks that earlier releases stored still open, and answer as they did."""

import json
from pathlib import Path

import pytest

from expertgate import Bank

FOLDER = Path(__file__).with_name("stored")


@pytest.mark.parametrize("name", ["classify", "route", "layered", "autoencoder"])
def test_format_1(name):
    expected = json.loads((FOLDER / f"format-1-{name}.json").read_text())
    answers = Bank(FOLDER / f"format-1-{name}").predict([FOLDER / "pictures" / file for file in expected])
    for answer, (task, label, confidence) in zip(answers, expected.values(), strict=True):
        assert (answer.task, answer.label, answer.confidence) == (task, label, pytest.approx(confidence, abs=0.03))
