"""What a power cut would keep, and the ways of other systems, which are imitated."""

import errno
import os
import stat
from pathlib import Path
from types import SimpleNamespace

import pytest

from expertgate import BankError
from expertgate.store import checking, files, forgetting
from expertgate.store.copying import copy_tasks
from expertgate.store.folder import Store

fcntl = pytest.importorskip("fcntl")

STORED = Store(Path(__file__).parents[1] / "stored" / "format-1-classify")


@pytest.fixture
def store(tmp_path):
    copy_tasks(STORED, ["shapes", "digits"], made := Store(tmp_path / "bank"))
    return made


def fail(number):
    raise OSError(number, os.strerror(number))


def test_everything_is_synced_before_the_rename_that_needs_it(tmp_path, monkeypatch):
    unsynced, synced, real = set(), set(), SimpleNamespace(replace=os.replace, mkdir=os.mkdir, unlink=os.unlink)
    bank, commits = tmp_path / "new/bank", []

    def sync(descriptor):
        synced.add(inode := os.fstat(descriptor).st_ino)
        unsynced.discard(inode)

    def mkdir(path, *rest):
        real.mkdir(path, *rest)
        unsynced.add(Path(path).parent.stat().st_ino)

    def replace(source, target):
        synced.remove(Path(source).stat().st_ino)
        if Path(target).name == "bank.json":
            commits.append(set(unsynced))
        real.replace(source, target)
        unsynced.add(Path(target).parent.stat().st_ino)

    def unlink(path):
        if Path(path).suffix == ".safetensors":
            assert bank.stat().st_ino not in unsynced
            unsynced.add(Path(path).parent.stat().st_ino)
        real.unlink(path)

    monkeypatch.setattr(files, "_sync", sync)
    for call in mkdir, replace, unlink:
        monkeypatch.setattr(os, call.__name__, call)
    copy_tasks(STORED, ["shapes", "digits"], Store(bank))
    forgetting.forget(Store(bank), ["digits"])
    assert (commits, unsynced) == ([set()] * 3, set())


@pytest.mark.parametrize("supported", [True, False])
def test_macos_is_asked_to_flush_the_drive(tmp_path, monkeypatch, supported):
    calls = []
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, what: calls.append(what) if supported else fail(errno.ENOTSUP))
    monkeypatch.setattr(os, "fsync", lambda _: calls.append("fsync"))
    files.write(tmp_path / "file", b"content")
    assert calls == [51 if supported else "fsync"]


def test_a_network_folder_that_cannot_be_synced_is_written(store, monkeypatch):
    monkeypatch.setattr(files, "_sync", lambda opened: stat.S_ISDIR(os.fstat(opened).st_mode) and fail(errno.EINVAL))
    forgetting.forget(store, ["digits"])
    assert len(store.read().tasks) == 1


def test_a_disk_that_fills_at_any_file_leaves_the_old_bank_and_no_litter(store, files, monkeypatch):
    forgetting.forget(store, ["digits"])
    before = files(store.path)
    for room in range(4):  # Three parts and the manifest.
        left = iter(range(room, -9, -1))

        def sync(opened, left=left):
            return stat.S_ISREG(os.fstat(opened).st_mode) and next(left) <= 0 and fail(errno.ENOSPC)

        monkeypatch.setattr("expertgate.store.files._sync", sync)
        with pytest.raises(BankError, match="No space left"):
            copy_tasks(STORED, ["digits"], store)
        assert files(store.path) == before


def test_what_finder_explorer_and_git_add_is_left_alone(store):
    added = [store.path / folder / name for folder in (".", "parts") for name in (".DS_Store", "Thumbs.db", ".gitkeep")]
    added += [file.with_name(f"._{file.name}") for file in store.path.glob("parts/*")]
    for file in added:
        file.write_text("theirs")
    forgetting.forget(store, ["digits"])
    assert (checking.check(store).damage, all(file.exists() for file in added)) == ((), True)


def test_a_file_that_cannot_be_synced_is_not_committed(store, monkeypatch):
    monkeypatch.setattr(files, "_sync", lambda opened: stat.S_ISREG(os.fstat(opened).st_mode) and fail(errno.EIO))
    with pytest.raises(BankError, match="cannot write"):
        forgetting.forget(store, ["digits"])
    assert (len(store.read().tasks), store.leftovers(store.read())) == (2, [])


@pytest.fixture
def busy(monkeypatch):
    """As on Windows: `call` fails for the first `times` that it meets each file with that suffix."""
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(files, "time", SimpleNamespace(sleep=lambda seconds: None))

    def hold(call, suffix, times):
        real, met = getattr(os, call), []

        def refusing(*given):
            met.append(path := os.fspath(given[call == "replace"]))
            return fail(errno.EACCES) if path.endswith(suffix) and met.count(path) <= times else real(*given)

        monkeypatch.setattr(os, call, refusing)

    return hold


@pytest.mark.parametrize(("call", "suffix"), [("replace", ".json"), ("open", ".json"), ("unlink", ".safetensors")])
def test_windows_is_waited_for(store, busy, call, suffix):
    busy(call, suffix, 3)
    forgetting.forget(store, ["digits"])
    assert (len(store.read().tasks), store.leftovers(store.read())) == (1, [])


def test_a_part_that_stays_open_is_reported_and_does_not_fail_the_write(store, busy, caplog):
    busy("unlink", ".safetensors", 100)
    forgetting.forget(store, ["digits"])
    assert (len(store.read().tasks), caplog.text.count("cannot delete")) == (1, 3)
