import shutil
import subprocess
import sys
from pathlib import Path

from PIL import Image

from expertgate import Bank

SUMMARY = """\
Data: 60 pictures in 3 classes, from d/train
Labels: the class folders
Classes: circle (20), star (20), triangle (20)
Split: train, in d/train
Groups: none named
Left out: 1 (not pictures), namely d/train/star/notes.txt
Left out: 24 (in the test split), such as d/test/circle/000.png
Left out: 1 (sidecars of pictures), namely d/train/star/000.xmp
Left out: 1 (masks), namely d/train/star/000_mask.png
"""


def test_a_dry_run_needs_no_torch_and_says_what_learn_then_does(cli, bank, photos, tmp_path, monkeypatch, files):
    monkeypatch.chdir(tmp_path)
    star, before = shutil.copytree(photos / "shapes", Path("d")) / "train/star", files(bank.path)
    Image.new("L", (9, 9)).save(star / "000_mask.png")
    for name in "000.xmp", "notes.txt":
        (star / name).write_text("a note")
    for path in bank.path, "new":
        command = [sys.executable, "-X", "importtime", "-m", "expertgate", "learn", path, "again", "d", "--dry-run"]
        ended = subprocess.run(command, capture_output=True, text=True)
        assert (ended.returncode, ended.stdout, "torch" in ended.stderr) == (0, SUMMARY, False)
    assert (files(bank.path), Path("new").exists()) == (before, False)
    assert "--add" in cli("learn", bank.path, "shapes", "d", "--dry-run").stderr
    assert cli("learn", bank.path, "again", "d").stdout.startswith(
        f"{SUMMARY}Learned 'again' from d/train. It knows 60"
    )


def test_a_dry_run_shows_the_groups_and_the_validation_set(photos, tmp_path):
    train, test = photos / "shapes/train", photos / "shapes/test"
    words = "learn", tmp_path / "b", "t", train, "--dry-run", "--group", r"^(\d\d)", "--validation", test
    ended = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "expertgate", *words], capture_output=True, text=True
    )
    assert f"Validation: 24 pictures, from {test}\nGroups: 2 named\n" in ended.stdout
    assert "torch" not in ended.stderr


def test_labels_in_names_are_learned_and_evaluated_from_an_archive(cli, photos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path in (photos / "shapes").glob("*/*/*"):
        (folder := Path("d", path.parts[-3])).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / f"{path.parent.name}.{path.name}")
    shutil.make_archive("d", "gztar", "d")
    pattern = r"^(\D+?)[\W_]*\d"
    assert f"--label '{pattern}'" in cli("learn", "b", "shapes", "d.tar.gz", "--encoder", "light").stderr
    assert not Path("b").exists()
    assert cli("learn", "b", "shapes", "d.tar.gz", "--encoder", "light", "--label", pattern).returncode == 0
    (task,) = Bank("b").tasks()
    assert (task.classes, task.examples) == (("circle", "star", "triangle"), 60)
    assert '"pictures": 24' in cli("evaluate", "b", "shapes=d.tar.gz", "--label", pattern, "--json").stdout
