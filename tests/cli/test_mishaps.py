"""The command when it is killed, when its output goes nowhere, and when files vanish under it."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from expertgate import Bank, DataError, drawings

STORED = Path(__file__).parents[1] / "stored"
BANK, PICTURES = STORED / "format-1-layered", STORED / "pictures"
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses /dev/full, a shell and Linux's limits")

# The kernel kills it in the middle of the first file that grows past the limit.
KILLED = """
import resource, signal
from expertgate.cli import main
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))
main()
"""


def shell(line, **options):
    script = f'expertgate() {{ "$0" -m expertgate "$@"; }}; {line}'
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "env": environment} | options
    return subprocess.run(["sh", "-c", script, sys.executable, BANK], **options)


@pytest.fixture
def new(tmp_path):
    (tmp_path / "new").mkdir()
    for name in "abc":
        shutil.copy(PICTURES / "shapes-star.png", tmp_path / f"new/{name}.png")
    return tmp_path / "new"


def test_a_killed_sort_leaves_whole_files_and_a_second_run_finishes(cli, new, tmp_path, files):
    os.truncate(new / "b.png", 2 * 10**6)
    arguments = "predict", BANK, new, "--sort", (out := tmp_path / "sorted")
    killed = subprocess.run([sys.executable, "-c", KILLED, *arguments], capture_output=True)
    assert killed.returncode == -signal.SIGXFSZ
    assert [path.name for path in files(out) if "/." not in str(path)] == ["a.png"]
    assert cli(*arguments).returncode == 0
    assert sorted((Path(path.name), content) for path, content in files(out).items()) == sorted(files(new).items())
    assert not list(out.rglob(".*"))


def test_a_second_run_clears_up_after_a_kill_that_came_once_the_copy_was_whole(cli, new, tmp_path, monkeypatch):
    arguments = "predict", BANK, new, "--sort", (out := tmp_path / "sorted")
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "rmtree", lambda *_, **__: None)
        cli(*arguments)
    assert list(out.rglob(".*"))
    assert "3 already there" in cli(*arguments).stderr and not list(out.rglob(".*"))


@pytest.mark.parametrize("link", [[], ["--link"]])
def test_a_picture_that_vanishes_before_it_is_sorted_stops_no_other(cli, new, tmp_path, files, monkeypatch, link):
    stream = Bank.stream

    def then_delete(*arguments, **options):
        answers = list(stream(*arguments, **options))
        (new / "b.png").unlink()
        return answers

    monkeypatch.setattr(Bank, "stream", then_delete)
    ran = cli("predict", BANK, new, "--sort", tmp_path / "sorted", *link)
    assert ran.returncode == 1 and "b.png: it was moved or deleted" in ran.stderr
    assert sorted(path.name for path in (tmp_path / "sorted").rglob("*.png")) == ["a.png", "c.png"]


def test_answers_to_a_full_disk(cli, new, monkeypatch):
    with monkeypatch.context() as patch, Path("/dev/full").open("w") as full:
        patch.setattr(sys, "stdout", full)
        ran = cli("predict", BANK, new, "--json")
    assert (ran.returncode, ran.stderr.count("\n")) == (1, 1) and "standard output: No space left" in ran.stderr


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ('expertgate tasks "$1" >/dev/full', 1, "standard output: No space left"),
        ("expertgate --help >/dev/full", 1, "No space left"),
        ("expertgate tasks nowhere 2>/dev/full", 1, ""),
        ('expertgate tasks "$1" <&- >&- 2>&-', 0, ""),
        ('mkdir gone; cd gone; rmdir ../gone; expertgate tasks "$1"', 1, "current folder has been deleted"),
    ],
)
def test_one_line_at_most(tmp_path, line, status, message):
    ran = shell(line, cwd=tmp_path)
    assert (ran.returncode, len(ran.stderr.splitlines())) == (status, bool(message)) and message in ran.stderr


def test_a_pipe_that_nobody_reads_ends_it_without_a_word():
    reader, writer = os.pipe()
    os.close(reader)
    ran = shell('expertgate tasks "$1"', stdout=writer)
    os.close(writer)
    assert (ran.returncode, ran.stderr) == (1, "")


def test_a_temporary_folder_that_has_vanished(cli, tmp_path, monkeypatch):
    bank = Bank(shutil.copytree(BANK, tmp_path / "bank"))
    bank.preload()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(DataError, match="TMPDIR"):
        bank.learn("fabrics", drawings.draw("fabrics", 3))
    ran = cli("demo")
    assert (ran.returncode, ran.stderr.count("\n")) == (1, 1) and str(tmp_path / "gone") in ran.stderr
