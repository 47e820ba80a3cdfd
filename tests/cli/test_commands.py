import contextlib
import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from expertgate import drawings


def lines(ended):
    return [json.loads(line) for line in ended.stdout.splitlines()]


def test_demo_learns_three_tasks_and_turns_the_stranger_away(cli):
    ended = cli("demo")
    answers = dict(line.split(":") for line in ended.stdout.splitlines() if line.startswith("new"))
    assert (ended.returncode, ended.stdout.count("Learned"), len(answers)) == (0, 3, 11)
    for name, answer in answers.items():
        label, task = name[4:-4].split("-")
        assert answer.strip().startswith("unknown" if task == "landscapes" else f"{task} / {label}")


def test_learn_reports_accuracy_overlap_and_skipped_files(cli, bank, tmp_path):
    folder = drawings.save("digits", tmp_path / "twin", 10, seed=7)
    (folder / "2/empty.jpg").touch()
    ended = cli("learn", bank.path, "twin", folder)
    assert ended.returncode == 0
    assert "30 pictures in 3 classes; 1 file skipped" in ended.stdout
    assert "On validation examples: " in ended.stdout
    assert "It overlaps 'digits'" in ended.stdout
    assert ended.stderr.startswith(f"skipped {folder / '2/empty.jpg'}: ")


def test_predict_prints_an_object_a_line_in_order_and_fails_if_a_file_is_unreadable(
    cli, bank, mixed, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "new").mkdir()
    shutil.copy(mixed[0], "new/b.png")
    shutil.copy(mixed[-1], "new/a.png")
    (tmp_path / "new/.hidden.png").touch()
    ended = cli("predict", "bank", "missing.jpg", "new", "--json")
    missing, stranger, circle = lines(ended)
    assert ended.returncode == 1
    assert (missing["input"], missing["task"], bool(missing["error"])) == ("missing.jpg", None, True)
    assert (stranger["input"], stranger["task"], stranger["label"]) == (f"new{os.sep}a.png", None, None)
    assert list(circle) == ["input", "task", "label", "confidence", "novelty", "tasks"]
    assert (circle["task"], circle["label"], list(circle["tasks"])) == (
        "shapes",
        "circle",
        ["shapes", "digits", "fabrics"],
    )

    forced = cli("predict", "bank", "new/a.png", "--json", "--always", "--threshold", "0")
    assert forced.returncode == 0
    assert [list(other) for other in lines(forced)[0]["also"]] == [["task", "label", "confidence"]] * 2
    assert cli("predict", "bank", "new/a.png").stdout == "new/a.png: unknown\n"


def test_evaluate_expands_the_home_folder_and_names_untaught_classes(cli, bank, tmp_path, monkeypatch):
    folder = drawings.save("shapes", tmp_path / "shapes", 1)
    (folder / "star").rename(folder / "stars")
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path))
    ended = cli("evaluate", bank.path, "shapes=~/shapes", "--json")
    assert (lines(ended)[0]["pictures"], lines(ended)[0]["untaught"]) == (3, {"shapes": ["stars"]})
    assert ended.stderr.startswith("'shapes' was never taught 'stars', so")


def test_evaluate_takes_names_and_paths_that_hold_an_equals_sign(cli, bank, tmp_path):
    folder = drawings.save("landscapes", tmp_path / "x=y", 5)
    bank.learn("a=b", folder)
    (scores,) = lines(cli("evaluate", bank.path, f"a=b={folder}", "--json"))
    assert (scores["routing"], scores["accuracy"], scores["oracle"], scores["routed"]) == (
        1,
        1,
        1,
        {"a=b": {"a=b": 10}},
    )
    assert re.search(r"^a=b +10( +100.0% \(\d+-100\)){4}", cli("evaluate", bank.path, f"a=b={folder}").stdout, re.M)


def test_tasks_and_forget(cli, bank):
    first = lines(cli("tasks", bank.path, "--json"))[0][0]
    measured = ["bytes", "groups", "accuracy", "accuracy_interval", "picture_accuracy", "picture_accuracy_interval"]
    assert all(first.pop(name) for name in measured)
    assert first == {
        "name": "shapes",
        "kind": "classify",
        "classes": ["circle", "star", "triangle"],
        "examples": 60,
        "source": None,
        "transfer": None,
        "expert": "linear",
        "untried": [],
        "gain": None,
        "score": None,
        "parents": [],
    }
    assert "--yes" in cli("forget", bank.path, "shapes").stderr
    assert len(bank.tasks()) == 3
    assert cli("forget", bank.path, "shapes", "--yes").returncode == 0
    assert [line.split()[0] for line in cli("tasks", bank.path).stdout.splitlines()] == ["task", "digits", "fabrics"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["tasks", "nowhere"],
        ["predict", "nowhere", "x.jpg"],
        ["predict", "bank", "x.jpg", "--task", "nonesuch"],
        ["predict", "bank", "x.jpg", "--threshold", "10"],
        ["evaluate", "bank", "shapes"],
        ["evaluate", "bank", "nonesuch=."],
        ["learn", "bank", "new", "nowhere"],
        ["learn", "bank/bank.json", "new", "."],
        ["forget", "bank", "nonesuch", "--yes"],
    ],
)
def test_a_mistake_gets_one_line(cli, bank, monkeypatch, arguments):
    monkeypatch.chdir(bank.path.parent)
    ended = cli(*arguments)
    assert (ended.returncode, ended.stdout, ended.stderr.count("\n")) == (1, "", 1)
    assert ended.stderr.startswith("error: ")


def test_ctrl_c_during_the_first_imports_ends_quietly():
    script = """
import runpy, signal, sys
sys.addaudithook(lambda event, given: event == "import" and given[0] == "typer" and signal.raise_signal(signal.SIGINT))
signal.signal(signal.SIGINT, signal.default_int_handler)
runpy.run_module("expertgate")
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (130, "")


def test_a_label_is_shown_as_text(cli, bank, mixed):
    bank.learn("[red]views", [(picture, "\x1b[2Jx") for picture, _ in drawings.draw("landscapes", 10)])
    assert "[red]views / \\x1b[2Jx" in cli("predict", bank.path, mixed[-1]).stdout


@pytest.mark.parametrize("command", ["--help", "tasks"])
def test_quick_commands_do_not_import_torch(bank, command):
    ended = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "expertgate", command, bank.path], capture_output=True, text=True
    )
    assert ended.returncode == 0
    assert "typer" in ended.stderr and "torch" not in ended.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar_and_stdout_stays_clean(bank, photos):
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "expertgate", "predict", bank.path, photos, "--json"]
    with (bank.path.parent / "out").open("w+") as out:
        process = subprocess.Popen(command, stdout=out, stderr=theirs, env={**os.environ, "TERM": "xterm"})
        os.close(theirs)
        screen = b""
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 4096):
                screen += chunk
        assert process.wait() == 0
        out.seek(0)
        assert len([json.loads(line) for line in out]) == 308
    assert b"answering" in screen and b"/308" in screen


def test_learn_names_new_classes_and_a_task_that_there_was_none_to_replace(cli, bank, photos, tmp_path):
    shutil.copytree(photos / "shapes" / "test" / "star", tmp_path / "more" / "Stars")
    assert "\nNew classes: Stars.\n" in cli("learn", bank.path, "shapes", tmp_path / "more", "--add").stdout
    ended = cli("learn", bank.path, "shape", tmp_path / "more", "--replace")
    assert ("no task 'shape' to replace" in ended.stderr, "labelled right" in ended.stdout) == (True, False)
