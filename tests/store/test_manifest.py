import json
import shutil
import time
from functools import reduce
from operator import getitem
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from expertgate import BankError
from expertgate.store import checking, codec, forgetting
from expertgate.store.copying import copy_tasks
from expertgate.store.folder import Store
from expertgate.store.manifest import Manifest, Part, task_name

STORED = Path(__file__).parents[1] / "stored" / "format-1-autoencoder"
TEXT = (STORED / "bank.json").read_bytes()
BANK = codec.decode(TEXT, "bank.json")
SEALED = codec.encode(BANK, "bank")


def altered(place, value):
    manifest = json.loads(TEXT)
    reduce(getitem, place[:-1], manifest)[place[-1]] = value
    return json.dumps(manifest).encode()


def places(value, above=()):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield (*above, key)
        yield from places(inner, (*above, key))


@pytest.mark.parametrize(
    ("place", "value"),
    [
        (["format"], 0),
        (["setup"], None),
        (["setup", "kind"], "../x"),
        (["setup", "gate"], "../x"),
        (["setup", "generalist", "name"], "shapes"),
        (["setup", "encoder", "model"], "hf-hub:someone/else"),
        (["setup", "encoder", "model"], ".."),
        (["setup", "encoder", "size"], 10**6),
        (["setup", "encoder", "std", 0], 0),
        (["setup", "encoder", "mean", 0], 1e300),
        (["tasks", 0, "gate", "sha256"], "../../secret"),
        (["tasks", 0, "gate", "size"], -1),
        (["tasks", 0, "gate", "size"], 10**400),
        (["tasks", 0, "examples"], -1),
        (["tasks", 0, "name"], "digits"),
        (["tasks", 0, "name"], "cafe\u0301"),
        (["tasks", 0, "name"], "two\nlines"),
        (["tasks", 0, "name"], "x" * 201),
        (["tasks", 0, "classes"], []),
        (["tasks", 0, "classes"], ["a", "a", "b"]),
        (["tasks", 0, "expert"], None),
        (["tasks", 0, "expert_type"], None),
        (["tasks", 0, "parents"], ["shapes"]),
        (["tasks", 0, "parents"], ["nobody"]),
        (["tasks", 0, "parents"], ["digits", "digits"]),
    ],
    ids=lambda value: str(value)[:40],
)
def test_an_absurd_value_is_refused(place, value):
    with pytest.raises(BankError, match=r"\Abank.json is damaged .{,300}\Z"):
        codec.decode(altered(place, value), "bank.json")


def test_a_newer_format_is_refused_whatever_it_holds():
    with pytest.raises(BankError, match=r"format 3.*Upgrade"):
        codec.decode(b'{"format": 3, "tasks": "?"}', "bank.json")


def test_endless_nesting_is_refused():
    with pytest.raises(BankError, match="damaged"):
        codec.decode(b'{"format": 1, "x": ' + b"[" * 10**6, "bank.json")


def test_windows_line_ends_and_marks_do_no_harm():
    assert codec.decode(b"\xef\xbb\xbf" + SEALED.replace(b"\n", b"\r\n"), "bank.json") == BANK


@settings(max_examples=500)
@given(st.integers(0, len(SEALED) - 1), st.integers(0, 3), st.binary(max_size=3))
def test_no_slip_of_a_few_bytes_gives_another_bank(start, length, put):
    try:
        assert codec.decode(SEALED[:start] + put + SEALED[start + length :], "bank.json") == BANK
    except BankError as error:
        assert "\n" not in str(error)


VALUES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.sampled_from(["digits", {}])


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return shutil.copytree(STORED, tmp_path_factory.mktemp("fuzz") / "bank")


@settings(max_examples=300)
@given(st.sampled_from(list(places(json.loads(TEXT)))), VALUES | st.lists(VALUES, max_size=3))
def test_any_value_is_refused_in_a_line_or_can_be_listed_checked_and_stored(scratch, place, value):
    (scratch / "bank.json").write_bytes(altered(place, value))
    try:
        manifest = Store(scratch).read()
    except BankError as error:
        assert "\n" not in str(error)
        return
    assert [manifest.task(info.name) for info in manifest.infos()] == list(manifest.tasks)
    assert all("\n" not in damage.message for damage in checking.check(Store(scratch)).damage)
    assert codec.decode(codec.encode(manifest, "bank"), "bank.json") == manifest


def test_a_name_is_measured_as_it_is_stored():
    with pytest.raises(BankError, match="1 to 200"):
        task_name("\u0958" * 200)  # Form NFC spells it with two characters.


def many(count, chained=False):
    """Tasks that all name the same parts."""
    names = [f"task {number}" for number in range(count)]
    parents = [(), *((name,) * chained for name in names)]
    tasks = (replace(BANK.tasks[0], name=name, parents=own) for name, own in zip(names, parents, strict=False))
    return Manifest(setup=BANK.setup, tasks=tuple(tasks))


def test_a_small_folder_cannot_stand_for_a_huge_bank(monkeypatch):
    size = BANK.tasks[0].info("classify").bytes
    most = 2 + codec.MAX_REPEATED // size
    assert len(codec.decode(codec.encode(many(most), "bank"), "bank.json").tasks) == most
    with pytest.raises(BankError, match="too many tasks that were taught the very same data"):
        codec.encode(many(most + 1), "bank")
    with pytest.raises(BankError, match="repeat more than 256 MB"):
        codec.decode(msgspec.json.encode(many(most + 1)), "bank.json")
    monkeypatch.setattr(codec, "MAX_REPEATED", 0)
    assert codec.encode(many(2), "bank")


def test_a_large_bank_that_lost_its_parts_is_checked_quickly(tmp_path):
    bank = many(10_000, chained=True)
    tasks = tuple(replace(task, gate=(own := Part.of(task.name.encode())), statistics=own) for task in bank.tasks)
    (tmp_path / "bank.json").write_bytes(codec.encode(replace(bank, tasks=tasks), "bank"))
    start, damage = time.process_time(), checking.check(Store(tmp_path)).damage
    assert time.process_time() - start < 10  # It takes under a second, and a minute if each part looks at every task.
    assert (damage[-1].tasks, "also forgets 'task 9999'," in damage[-2].message) == (("task 9999",), True)


def test_ten_thousand_tasks_in_one_chain_are_copied_checked_and_forgotten(tmp_path, monkeypatch):
    monkeypatch.setattr(codec, "MAX_REPEATED", 10**12)
    store, copy = Store(shutil.copytree(STORED, tmp_path / "bank")), Store(tmp_path / "copy")
    store.commit(lambda _: many(10_000, chained=True))
    assert len(copy_tasks(store, ["task 9999"], copy)) == 10_000
    assert (checking.check(copy).tasks, checking.check(copy).damage) == (10_000, ())
    with pytest.raises(BankError, match=r"\A.{,500}cascade=True.\Z"):
        forgetting.doomed(copy, "task 1", cascade=False)
    forgetting.forget(copy, forgetting.doomed(copy, "task 1", cascade=True))
    assert [task.name for task in copy.read().tasks] == ["task 0"]


@pytest.mark.parametrize(("limit", "value"), [("MAX_TASKS", 2), ("MAX_MANIFEST", len(SEALED))])
def test_a_bank_is_never_written_past_the_limits_within_which_it_is_read(tmp_path, monkeypatch, limit, value):
    store, three = Store(shutil.copytree(STORED, tmp_path / "bank")), codec.encode(many(3), "bank")
    monkeypatch.setattr(codec, limit, value)
    with pytest.raises(BankError, match="is full"):
        store.commit(lambda _: many(3))
    assert store.read() == BANK
    (store.path / "bank.json").write_bytes(three)
    with pytest.raises(BankError, match=r"more than 2 tasks|larger than"):
        store.read()


def test_a_manifest_is_decoded_again_only_when_its_bytes_change(tmp_path):
    store = Store(shutil.copytree(STORED, tmp_path / "bank"))
    assert store.read() is store.read()
    (store.path / "bank.json").write_bytes(TEXT.replace(b'"digits"', b'"digitz"'))
    assert store.read().tasks[1].name == "digitz"
