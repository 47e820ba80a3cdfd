"""Kills, Ctrl-C, full disks, read-only folders and crowds, with real processes."""

import shutil
import signal
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import count
from multiprocessing import get_context
from pathlib import Path

import pytest
from faults.harness import TINY, content, few, run, signal_at, strays, warm_up

from expertgate import Bank, drawings

scenes = pytest.importorskip("faults.scenes", reason="needs fork")

ACTIONS = ["first", "learn", "add", "replace", "merge", "copy", "first copy", "forget"]
MENDS = ["rename", "forget class", "correct"]


@pytest.fixture(scope="module")
def warm():
    with ProcessPoolExecutor(1, get_context("spawn"), warm_up) as process:
        yield lambda *job: process.submit(*job).result()


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    """More photos, and a bank to copy from."""
    folder = tmp_path_factory.mktemp("given")
    Bank(folder / "other").learn("views", drawings.save("landscapes", folder / "photos", 3), encoder=TINY)
    (folder / "sheet.csv").write_text("input,task,label\nphotos/day/000.png,shapes,star\n")
    return folder


def arguments(action, bank, given):
    return {
        "first": ["learn", bank, "views", given / "photos", "--encoder", TINY],
        "learn": ["learn", bank, "views", given / "photos"],
        "add": ["learn", bank, "digits", given / "photos", "--add"],
        "replace": ["learn", bank, "digits", given / "photos", "--replace"],
        "merge": ["merge", bank, "shapes", "digits", "--as", "both"],
        "forget": ["forget", bank, "digits", "--yes"],
        "rename": ["rename", bank, "shapes", "--class", "star", "--to", "circle", "--yes"],
        "forget class": ["forget", bank, "shapes", "--class", "star", "--yes"],
        "correct": ["correct", bank, given / "sheet.csv"],
    }.get(action, ["copy", given / "other", "views", "--to", bank])


@pytest.fixture
def attempt(warm, action, original, given, tmp_path):
    start, bank = None if "first" in action else original, tmp_path / "bank"
    return partial(warm, scenes.attempt, start, bank, arguments(action, bank, given))


@pytest.fixture
def old(action, original):
    return None if "first" in action else content(original)


@pytest.mark.parametrize("action", ACTIONS + MENDS)
def test_a_kill_at_any_step_leaves_the_old_bank_or_the_new(attempt, old, tmp_path):
    spare, seen, littered = Bank(tmp_path / "spare"), [], False
    spare.learn("spare", few("fabrics"), encoder=TINY)
    for step in count():
        ended, found, left = attempt(partial(signal_at, step, signal.SIGKILL, tmp_path / "bank"))
        seen.append(found)
        if ended.returncode != -signal.SIGKILL:
            break
        littered |= bool(left)
        spare.copy("spare", to=tmp_path / "bank")
        assert not strays(tmp_path / "bank")
    assert (ended.returncode, left, littered) == (0, [], True)
    assert found != old
    assert seen == [old] * seen.count(old) + [found] * seen.count(found)


@pytest.mark.parametrize("action", ["first copy", "replace"])
def test_ctrl_c_at_any_step_is_quiet(attempt, old, tmp_path):
    new = attempt()[1]
    for step in count():
        ended, found, left = attempt(partial(signal_at, step, signal.SIGINT, tmp_path / "bank"))
        if ended.returncode == 0:
            break
        assert (ended.returncode, ended.stderr.strip()) == (130, "")
        assert found == new or (found, left) == (old, [])
    assert step > 6


@pytest.mark.parametrize("action", ["copy", "first copy", "merge", "forget", "learn", *MENDS])
def test_a_full_disk_is_named_and_nothing_is_left(attempt, old, tmp_path):
    ended, found, left = attempt(partial(scenes.cap_files, 1000))
    assert (ended.returncode, found, left) == (1, old, [])
    assert ended.stderr.count("\n") == 1 and " space" in ended.stderr
    assert (tmp_path / "bank/bank.json").exists() == bool(old)


@pytest.mark.parametrize("action", ["copy", "forget"])
def test_a_kill_in_the_middle_of_a_file_leaves_the_old_bank(attempt, old):
    ended, found, left = attempt(partial(scenes.cap_files, 1000, deadly=True))
    assert (ended.returncode, found, len(left)) == (-signal.SIGXFSZ, old, 1)


@pytest.mark.parametrize("action", ["forget"])
def test_a_killed_forget_is_finished_by_the_next(attempt, old, tmp_path, cli):
    for step in count():
        _, found, left = attempt(partial(signal_at, step, signal.SIGKILL, tmp_path / "bank"))
        if found != old:
            break
    assert left and "An unfinished write left 3 files" in cli("check", tmp_path / "bank").stderr
    assert "no task 'digits'" in cli("forget", tmp_path / "bank", "digits", "--yes").stderr
    assert not strays(tmp_path / "bank")


def test_a_read_only_bank_answers_and_refuses_to_change(warm, original, given, files):
    with tempfile.TemporaryDirectory() as name:  # Only their owner can enter pytest's own folders.
        folder = Path(shutil.copytree(given, name, dirs_exist_ok=True))
        bank = shutil.copytree(original, folder / "bank")
        for path in folder, *folder.rglob("*"):
            path.chmod(0o555)
        before, as_nobody = files(folder), lambda *words: warm(run, words, scenes.become_nobody)

        assert "shapes / " in as_nobody("predict", bank, folder / "photos", "--task", "shapes").stdout
        assert as_nobody("check", bank).returncode == 0
        for action in ACTIONS:
            ended = as_nobody(*arguments(action, folder / "new" if "first" in action else bank, folder))
            assert (ended.returncode, ended.stderr.count("\n"), "permissions" in ended.stderr) == (1, 1, True)
        assert "read-only" in as_nobody("learn", bank, "views", "photos that are never read").stderr
        assert files(folder) == before

        part = bank / "parts" / f"{content(bank)['tasks'][0]['gate']['sha256']}.safetensors"
        part.chmod(0)
        said = as_nobody("check", bank).stdout
        assert "permissions" in said and "forget" not in said


@pytest.mark.parametrize("name", ["bank.json", "parts"])
def test_a_bank_that_is_partly_read_only_forgets_nothing(warm, original, files, name):
    with tempfile.TemporaryDirectory() as folder:
        bank = Path(shutil.copytree(original, folder, dirs_exist_ok=True))
        for path in bank, *bank.rglob("*"):
            path.chmod(0o555 if path.name == name else 0o777)
        ended = warm(run, ["forget", bank, "digits", "--yes"], scenes.become_nobody)
        assert (ended.returncode, f"{name} is read-only" in ended.stderr, files(bank)) == (1, True, files(original))


def test_writers_all_land_while_readers_read(warm, tiny):
    ended = warm(scenes.crowd, tiny.path, ["one", "two"], 3)
    assert [(one.returncode, one.stderr) for one in ended] == [(0, "")] * 5
    assert {task.name for task in tiny.tasks()} == {"shapes", "digits", "one", "two"}
    assert not strays(tiny.path)


def test_first_learns_into_one_new_bank_all_land(warm, tmp_path):
    names = ["digits", "fabrics", "shapes"]
    ended = warm(scenes.first_learns, tmp_path / "deep/bank", names)
    assert [(one.returncode, one.stderr) for one in ended] == [(0, "")] * 3
    assert sorted(task["name"] for task in content(tmp_path / "deep/bank")["tasks"]) == names


def test_a_killed_undo_leaves_the_bank_with_the_change_or_without(warm, tiny, tmp_path):
    old = content(tiny.path)
    tiny.forget("shapes", label="star")
    bank, seen = tmp_path / "undone", []
    for step in count():
        kill = partial(signal_at, step, signal.SIGKILL, bank)
        ended, found, left = warm(scenes.attempt, tiny.path, bank, ["undo", bank, "shapes"], kill)
        seen.append(found)
        if ended.returncode != -signal.SIGKILL:
            break
    assert (ended.returncode, seen[0], found, left) == (0, content(tiny.path), old, [])
    assert all(one in (seen[0], old) for one in seen)
