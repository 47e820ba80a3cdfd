import csv
import json
import os
import re
import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from expertgate import Bank, DataError, drawings
from expertgate.cli.outputs import FolderNames
from expertgate.cli.sheet import cell, sheet
from expertgate.kinds.drawing import DrawingKind
from expertgate.store.files import try_folder

AWKWARD = ["../x", "..", "CON", "nul.txt", "a/b", "a_b", "a\\b", ".hidden", "hidden", "dot.", "dot", "Cat", "cat"]
AWKWARD += ["Unknown", "猫" * 200, "猫" * 199 + "犬", "é", "e\u0301", "C:", "\u0131", "i"]


@pytest.fixture
def new(bank, mixed, tmp_path, monkeypatch):
    """Two circles of one name, a stranger, an empty folder and a file that is no picture."""
    monkeypatch.chdir(tmp_path)
    for folder in "new/more", "new/empty":
        Path(folder).mkdir(parents=True)
    for name, source in ("a.png", mixed[0]), ("more/a.png", mixed[1]), ("é.png", mixed[-1]):
        shutil.copy(source, f"new/{name}")
    Path("new/notes.txt").write_text("no picture")
    return Path("new")


def rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


@given(st.lists(st.text("aA./\\ ~_:é\0", min_size=1, max_size=4) | st.text(min_size=1), unique=True))
@example(AWKWARD)
def test_every_name_gets_a_portable_folder_of_its_own(names):
    folders = list(map(FolderNames(names, taken="unknown"), names))
    assert len({unicodedata.normalize("NFC", one).upper() for one in [*folders, "unknown"]}) == len(names) + 1
    for folder in folders:
        assert not re.search(r'[<>:"/\\|?*\x00-\x1f]|^[. ]|[. ]$', folder)
        assert 0 < len(folder.encode()) <= 100 and folder.split(".")[0].upper() not in ("CON", "NUL")
    assert folders == list(map(FolderNames(names, taken="unknown"), names[::-1]))[::-1]


@pytest.mark.parametrize("link", [False, True])
def test_sorting_inside_the_input_twice(cli, new, files, link):
    before, arguments = files(new), ["predict", "bank", "new", "--sort", "new/sorted", "--json", *["--link"] * link]
    first = cli(*arguments)
    placed = {line["input"]: line["sorted"] for line in map(json.loads, first.stdout.splitlines())}
    assert (first.returncode, placed.pop(str(new / "notes.txt"))) == (1, None)
    folders = [Path(path).parent.relative_to("new/sorted").as_posix() for path in placed.values()]
    assert folders == ["shapes/circle", "shapes/circle", "unknown"]
    for source, path in placed.items():
        assert (Path(path).read_bytes(), Path(path).is_symlink()) == (Path(source).read_bytes(), link)
        assert Path(path).stat().st_mtime == Path(source).stat().st_mtime
    after = files(new)
    assert before.items() < after.items() and len(after) == len(before) + 3

    second = cli(*arguments)
    assert (second.stdout, files(new)) == (first.stdout, after)
    assert "0 pictures" in second.stderr and "3 already there" in second.stderr


def test_an_earlier_link_does_not_pass_for_a_copy(cli, new, files):
    for link in ["--link"], []:
        cli("predict", "bank", "new/a.png", "--sort", "sorted", *link)
    content = (new / "a.png").read_bytes()
    shutil.rmtree(new)
    assert list(files(Path("sorted")).values()) == [content]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf8_is_kept(cli, new):
    name = os.fsdecode(b"caf\xe9.png")
    (new / "a.png").rename(new / name)
    cli("predict", "bank", "new", "--sort", "sorted", "--csv", "sorted/list.csv")
    assert Path("sorted/shapes/circle", name).read_bytes() == (new / name).read_bytes()


def test_a_task_called_unknown_and_classes_that_look_like_paths_or_formulas(cli, bank, new, mixed, files):
    pictures, labels = zip(*drawings.draw("landscapes", 12), strict=True)
    bank.learn("unknown", pictures, [{"day": "../../x", "night": "=1+1"}[label] for label in labels])
    cli("predict", "bank", mixed[-1], mixed[-9], "--task", "unknown", "--sort", "out/sorted", "--csv", "list.csv")
    made = files(Path("out"))
    assert [len(path.parts) for path in made] == [4, 4] and len({path.parent for path in made}) == 2
    assert all(path.parts[1].startswith("unknown~") for path in made)
    assert [row["label"] for row in rows("list.csv")] == ["'=1+1", "../../x"]


def test_the_csv_holds_every_answer_and_is_neither_read_nor_overwritten(cli, new):
    ran = cli("predict", "bank", "new", "--csv", "new/list.csv", "--json", "--threshold", "0")
    content, found = Path("new/list.csv").read_bytes(), rows("new/list.csv")
    assert content.startswith(b"\xef\xbb\xbfinput,task,label,confidence,also,error,novelty\r\n")
    assert [Path(row["input"]).name for row in found] == ["a.png", "a.png", "notes.txt", "é.png"]
    for row, line in zip(found, map(json.loads, ran.stdout.splitlines()), strict=True):
        assert (row["task"], row["label"]) == (line["task"] or "", line["label"] or "")
        assert (row["error"], row["also"].count("%")) == (line.get("error", ""), len(line["also"]))
        assert float(row["confidence"]) == pytest.approx(line["confidence"], abs=1e-4)
    again = cli("predict", "bank", "new", "--csv", "new/list.csv")
    assert (again.returncode, again.stdout, Path("new/list.csv").read_bytes()) == (1, "", content)


@pytest.mark.parametrize(
    ("text", "written"),
    [(text, f"'{text}") for text in ("=A1", "+1", "-1", "@SUM", " =A1", "\tx", "\uff1dA1", "007", "1e5", "3-4", "1.10")]
    + [(text, text) for text in ("robin", "7", "a-b", "737-200", "a=b")]
    + [("a;=A1", "a;'=A1")],
)
def test_cells(text, written):
    assert cell(text) == written


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--link"], 2, "--sort"),
        (["--sort", "new"], 1, "is an input"),
        (["--sort", "new/a.png/x"], 1, "another --sort"),
        (["--csv", "new/a.png/x.csv"], 1, "another --csv"),
        (["--csv", "new/list.csv", "--task", "birds"], 1, "no task 'birds'"),
    ],
)
def test_refusals_leave_nothing_behind(cli, new, files, options, status, message):
    before, ran = files(new), cli("predict", "bank", "new", *options)
    assert (ran.returncode, ran.stdout, files(new)) == (status, "", before)
    assert message in ran.stderr


def test_a_restorer_runs_only_if_its_output_is_wanted(cli, mixed, tmp_path, monkeypatch):
    Bank(tmp_path / "bank").learn("same", mixed[:12], mixed[:12], kind="restore", steps=1)
    arguments = "predict", tmp_path / "bank", mixed[0], "--always"
    cli(*arguments, "--out", tmp_path / "out", "--csv", tmp_path / "list.csv")
    assert [row["output"] for row in rows(tmp_path / "list.csv")] == [str(one) for one in (tmp_path / "out").iterdir()]
    monkeypatch.delattr(DrawingKind, "answer")
    assert cli(*arguments, "--sort", tmp_path / "sorted").returncode == 0
    assert (tmp_path / "sorted/same" / mixed[0].name).exists()


def test_earlier_outputs_are_inputs_only_when_they_are_named(cli, mixed, tmp_path, monkeypatch):
    Bank(tmp_path / "bank").learn("same", mixed[:12], mixed[:12], kind="restore", steps=1)
    (tmp_path / "in").mkdir()
    monkeypatch.chdir(tmp_path / "in")
    Path("a.png").write_bytes(mixed[0].read_bytes())

    def answered(given):
        ran = cli("predict", tmp_path / "bank", given, "--out", "out", "--always", "--json")
        return [Path(json.loads(line)["input"]) for line in ran.stdout.splitlines()]

    assert answered(".") == answered(".") == [Path("a.png")]
    assert answered("out") == [Path("out/a-2.png"), Path("out/a.png")]
    assert answered("out/a.png") == [Path("out/a.png")]


def test_a_folder_that_denies_access_is_tried_once(tmp_path, monkeypatch):
    try_folder(tmp_path / "not/yet")
    assert not list(tmp_path.iterdir())
    tries = []

    def deny(path, *_):
        tries.append(path)
        raise PermissionError

    with monkeypatch.context() as patch, pytest.raises(PermissionError):
        patch.setattr(os, "open", deny)
        try_folder(tmp_path)
    assert len(tries) == 1


def test_a_csv_under_a_file_is_not_said_to_exist(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(DataError, match=r"Not a directory|No such file"), sheet(tmp_path / "file/a.csv", ["input"]):
        pass


def test_a_closed_pipe_does_not_cut_the_files_short(bank, mixed, tmp_path):
    command = [sys.executable, "-m", "expertgate", "predict", bank.path, *mixed, "--csv", tmp_path / "all.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert (process.returncode, len((tmp_path / "all.csv").read_bytes().splitlines())) == (0, 1 + len(mixed))


def test_pictures_are_never_sorted_into_the_bank(cli, bank, mixed):
    assert "the bank's own folder" in cli("predict", bank.path, mixed[0], "--sort", bank.path).stderr
