"""A bank points at what it could learn next, and at what it was told wrongly."""

import json
from collections import Counter

import numpy as np
import pytest

from expertgate import Bank, PictureError, drawings


def test_unknown_pictures_are_grouped_into_folders_that_can_be_learned(bank, photos, tmp_path, cli):
    new, groups = drawings.save("landscapes", tmp_path / "new", 12), tmp_path / "groups"
    (new / "broken.png").touch()
    ran = cli("discover", bank.path, new, photos / "digits" / "test", "--json", "--sort", groups)
    lines = [*map(json.loads, ran.stdout.splitlines())]
    assert (ran.returncode, bool(lines[0]["error"])) == (1, True)
    found = Counter((line["input"].split("/")[-2], line["group"]) for line in lines[1:25])
    assert sorted(found.values()) == [12, 12] and {group for _, group in found} == {1, 2}
    assert {line["group"] for line in lines[25:]} == {None}
    assert (groups / "contact-sheet.html").read_text().count("<img") == 24
    assert "not empty" in cli("discover", bank.path, new, "--sort", groups).stderr
    assert bank.learn("views", groups).task.classes == ("group-1", "group-2")
    assert {one.group for one in bank.discover([new / "day", new / "night"])} == {None}


def test_too_few_unknown_pictures_make_no_group(bank, mixed):
    assert [(one.task, one.group) for one in bank.discover([mixed[0], *mixed[-3:]])] == [
        ("shapes", None),
        *[(None, None)] * 3,
    ]


def test_learn_names_the_pictures_that_are_filed_wrongly(tmp_path, cli):
    folder = drawings.save("fabrics", tmp_path / "photos", 15)
    assert Bank(tmp_path / "clean").learn("fabrics", folder, encoder="light").suspects == ()
    moved = (folder / "dots" / "000.png").rename(folder / "stripes" / "slip.png")
    said = cli("learn", tmp_path / "bank", "fabrics", folder, "--encoder", "light").stdout
    assert f"may be wrong:\n  {moved} is labelled 'stripes', but looks like 'dots'" in said


def test_embed_gives_a_row_for_each_picture(bank, mixed):
    rows = bank.embed([mixed[0], mixed[1], mixed[-1]])
    assert (len(rows), rows.dtype) == (3, np.float32)
    assert np.linalg.norm(rows[0] - rows[1]) < np.linalg.norm(rows[0] - rows[2])
    assert bank.embed(mixed[1]) == pytest.approx(rows[1:2], abs=1e-5)
    with pytest.raises(PictureError, match=r"gone\.png"):
        bank.embed([mixed[0], "gone.png"])
