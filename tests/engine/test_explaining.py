import json

import numpy as np
import pytest
from PIL import Image, ImageDraw

from expertgate import Bank, drawings
from expertgate.errors import OptionError


def marked(colour, number, at):
    picture = Image.new("RGB", (140, 70), (120 + number,) * 3)
    ImageDraw.Draw(picture).rectangle((at, 20 + number, at + 30, 40 + number), colour)
    return picture


def test_the_heat_lies_on_what_decides_the_label(tmp_path, cli):
    bank = Bank(tmp_path / "bank")
    examples = [(marked(colour, n, 14 * n), colour) for colour in ("red", "blue") for n in range(8)]
    bank.learn("marks", examples, encoder="light")
    marked("red", 3, 100).save(file := tmp_path / "new.png")
    plain, explained = (bank.predict(file, always=True, explain=explain) for explain in (None, True))
    assert (plain.output, plain.heat, plain.label, plain.confidence) == (None, None, "red", explained.confidence)
    row, column = np.unravel_index(explained.heat.argmax(), explained.heat.shape)
    assert row in (2, 3, 4) and column in (5, 6)
    row = json.loads(
        cli("predict", bank.path, file, "--always", "--explain", "--out", tmp_path / "why", "--json").stdout
    )
    assert row["label"] == "red" and Image.open(row["output"]).tobytes() == explained.output.tobytes()
    assert explained.output.size == (140, 70) and explained.output.tobytes() != Image.open(file).tobytes()
    assert "give --out DIR" in cli("predict", bank.path, file, "--explain").stderr


def test_a_bank_with_no_labels_has_nothing_to_explain(tmp_path):
    (bank := Bank(tmp_path / "bank")).learn("shapes", drawings.draw("shapes", 2), kind="route", encoder="light@32")
    with pytest.raises(OptionError, match="no labels to explain"):
        bank.predict(marked("red", 0, 0), explain=True)
