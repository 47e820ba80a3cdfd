"""An untrusted bank is only data, however well its hashes match."""

import json
import os
import shutil

import pytest
import safetensors.torch
import torch
from faults.harness import TINY, few

from expertgate import Bank, BankError, ExpertGateError, drawings
from expertgate.store import codec, folder
from expertgate.store.folder import Store
from expertgate.store.manifest import Part

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and sparse files")


def edit(path, change):
    manifest = json.loads((path / "bank.json").read_text())
    manifest.pop("checksum", None)
    change(manifest)
    (path / "bank.json").write_text(json.dumps(manifest))


def plant(path, role, content):
    """Make `content` a part of the last task."""
    (path / "parts" / f"{(part := Part.of(content)).sha256}.safetensors").write_bytes(content)
    edit(path, lambda manifest: manifest["tasks"][-1][role].update(sha256=part.sha256, size=part.size))


def tensors(path, role):
    store = Store(path)
    return safetensors.torch.load(store.read_part(getattr(store.read().tasks[-1], role)))


def refused(ended, *words):
    said = ended.stderr + ended.stdout
    return ended.returncode == 1 and said.count("\n") == 1 and all(word in said for word in words)


def make_huge(file, size=10**11):
    with file.open("ab") as stream:
        stream.truncate(size)


ODD = {
    "link": lambda file, outside: file.symlink_to(outside),
    "dangling link": lambda file, outside: file.symlink_to(outside.with_name("nowhere")),
    "pipe": lambda file, outside: os.mkfifo(file),
    "folder": lambda file, outside: file.mkdir(),
    "huge": lambda file, outside: make_huge(file),
}


@posix
@pytest.mark.parametrize("odd", ODD)
@pytest.mark.parametrize("name", ["bank.json", "part"])
def test_only_plain_files_of_the_right_size_are_read(tiny, cli, circle, tmp_path, name, odd):
    store = Store(tiny.path)
    file = store.file(store.read().task("digits").gate) if name == "part" else tiny.path / name
    ODD[odd](file, outside := file.rename(tmp_path / "outside"))
    with pytest.raises(BankError, match=file.name):
        tiny.predict(circle)
    assert refused(cli("check", tiny.path), file.name)
    if name == "part":
        tiny.forget("digits")
        assert (tiny.predict(circle).task, outside.exists()) == ("shapes", True)


@posix
@pytest.mark.parametrize("odd", ["link", "dangling link", "pipe", "folder"])
@pytest.mark.parametrize("name", ["bank.lock", "bank.tmp"])
def test_only_plain_files_are_written(tiny, cli, circle, tmp_path, name, odd):
    (outside := tmp_path / "outside").write_text("mine")
    (tiny.path / name).unlink(missing_ok=True)
    ODD[odd](tiny.path / name, outside)
    assert refused(cli("forget", tiny.path, "digits", "--yes"), name)
    assert refused(cli("check", tiny.path), name)
    assert (outside.read_text(), (tmp_path / "nowhere").exists()) == ("mine", False)
    assert tiny.predict(circle).task == "shapes"


@posix
def test_huge_working_files_are_never_read(tiny):
    for name in "bank.lock", "bank.tmp":
        make_huge(tiny.path / name)
    tiny.forget("digits")
    assert (tiny.check().damage, tiny.check().leftovers) == ((), ())


@posix
def test_a_link_to_another_banks_parts_is_neither_read_nor_swept(tiny, cli, circle, tmp_path, files):
    (tiny.path / "parts").symlink_to(theirs := (tiny.path / "parts").rename(tmp_path / "theirs"))
    before = files(theirs)
    with pytest.raises(BankError, match="parts: it is a symbolic link"):
        tiny.predict(circle)
    for task in "digits", "unknown":
        assert refused(cli("forget", tiny.path, task, "--yes"))
    assert files(theirs) == before


@posix
def test_a_huge_part_gets_no_memory_though_the_manifest_vouches_for_its_size(tiny):
    store = Store(tiny.path)
    make_huge(store.file(store.read().task("digits").gate), folder.MAX_PART + 1)
    edit(tiny.path, lambda manifest: manifest["tasks"][1]["gate"].update(size=folder.MAX_PART + 1))
    assert "larger than the 8 GB" in tiny.check().damage[0].message
    make_huge(tiny.path / "bank.json", codec.MAX_MANIFEST + 1)
    with pytest.raises(BankError, match="larger than the 64 MB"):
        tiny.tasks()


def raw(header, data=b""):
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\xff" * 64,
        raw({}),
        raw([]),
        raw({"losses": {"dtype": "F32", "shape": [10**12, 0], "data_offsets": [0, 0]}}),
        raw({"losses": {"dtype": "F32", "shape": [9, 33], "data_offsets": [0, 10**12]}}),
        raw({"losses": {"dtype": "F6_E2M3", "shape": [4], "data_offsets": [0, 3]}}, b"abc"),
    ],
    ids=range(7),
)
def test_a_part_that_holds_no_tensors_is_named(tiny, cli, circle, content):
    plant(tiny.path, "expert", content)
    with pytest.raises(BankError, match="'digits' cannot use"):
        tiny.predict(circle, task="digits")
    assert refused(cli("check", tiny.path), "'digits'")


TWISTS = {
    "lost": lambda tensor: None,
    "longer": lambda tensor: torch.cat([torch.atleast_1d(tensor)] * 2, dim=-1),
    "deeper": lambda tensor: tensor[None],
    "empty": lambda tensor: torch.atleast_1d(tensor)[:0],
    "bool": lambda tensor: tensor.bool(),
    "negative": lambda tensor: torch.full_like(tensor, -1),
    "zero": torch.zeros_like,
    "huge": lambda tensor: torch.full_like(
        tensor,
        torch.finfo(tensor.dtype).max if tensor.is_floating_point() else min(2**40, torch.iinfo(tensor.dtype).max),
    ),
    "nan": lambda tensor: tensor * torch.nan,
}
MAKINGS = {
    "linear": ({}, ["statistics", "gate", "expert"]),
    "autoencoder": (
        {"gate": "autoencoder", "reference": [picture for picture, _ in drawings.draw("fabrics", 6)]},
        ["gate"],
    ),
    "column": ({"expert": "column", "steps": 1}, ["expert"]),
}


@pytest.mark.parametrize("making", MAKINGS)
def test_any_twisted_tensor_gives_an_answer_or_names_its_task(tmp_path, circle, monkeypatch, making):
    monkeypatch.setattr("expertgate.gates.autoencoder.STEPS", 1)
    (options, roles), bank = MAKINGS[making], Bank(tmp_path / "bank")
    bank.learn("shapes", drawings.draw("shapes", 6), encoder=TINY, **options)
    manifest, errors = (bank.path / "bank.json").read_bytes(), {}
    for role, state in {role: tensors(bank.path, role) for role in roles}.items():
        for name in state if making != "column" else ["outputs", "scale", "column.1.weight"]:
            for twist, make in TWISTS.items():
                twisted = {**state, name: make(state[name])}
                (bank.path / "bank.json").write_bytes(manifest)
                plant(bank.path, role, safetensors.torch.save({k: v for k, v in twisted.items() if v is not None}))
                try:
                    assert 0 <= bank.predict(circle, always=True).confidence <= 1, (name, twist)
                except BankError as error:
                    errors[name, twist] = str(error)
            assert (name, "nan") in errors
            assert ((name, "lost") in errors) == (name not in ("sketches", "kernel_losses"))
    assert all(error.startswith("the task 'shapes' cannot use") and "\n" not in error for error in errors.values())


@pytest.mark.parametrize("role", ["statistics", "gate", "expert"])
def test_no_writer_builds_on_a_malformed_task(tiny, role):
    plant(tiny.path, role, safetensors.torch.save({name: one[None] for name, one in tensors(tiny.path, role).items()}))
    with pytest.raises(BankError, match="'digits' cannot use"):
        tiny.learn("digits", few("digits", 1), add=True)
    with pytest.raises(BankError, match="'digits' cannot use"):
        tiny.merge("shapes", "digits", "both")


def test_no_column_is_grown_beside_a_malformed_one(tiny):
    tiny.learn("first", few("fabrics"), expert="column", steps=1)
    plant(tiny.path, "expert", safetensors.torch.save({**tensors(tiny.path, "expert"), "column.x": torch.ones(1)}))
    with pytest.raises(BankError, match="'first' cannot use"):
        tiny.learn("second", few("fabrics", 1), expert="column", steps=1)


@pytest.mark.parametrize(
    ("where", "values"),
    [
        ("task", {"classes": ["one"]}),
        ("task", {"expert_type": "restorer"}),
        ("task", {"expert_type": "network"}),
        ("task", {"expert_type": "os.system"}),
        ("task", {"expert_type": "imagenet", "expert": None}),
        ("setup", {"kind": "restore"}),
        ("setup", {"kind": "route"}),
        ("setup", {"kind": "os.system"}),
        ("setup", {"gate": "autoencoder"}),
        ("setup", {"gate": "detector"}),
        ("setup", {"gate": "unheard-of"}),
        ("encoder", {"pooling": "layered"}),
        ("encoder", {"close_up": True}),
    ],
    ids=str,
)
def test_a_manifest_that_belies_its_parts_gives_one_line(original, tmp_path, circle, where, values):
    def change(manifest):
        setup = manifest["setup"]
        {"task": manifest["tasks"][1], "setup": setup, "encoder": setup["encoder"]}[where].update(values)

    edit(path := shutil.copytree(original, tmp_path / "bank"), change)
    with pytest.raises(ExpertGateError, match=r"\A.+\Z"):
        Bank(path).predict(circle, task="digits")
