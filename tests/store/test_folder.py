import json

import pytest

from expertgate import Bank, BankError


def edit(bank, change):
    manifest = json.loads((bank.path / "bank.json").read_text())
    change(manifest)
    (bank.path / "bank.json").write_text(json.dumps(manifest))


def test_the_manifest_records_the_encoder_its_hash_and_its_preprocessing(default_bank):
    encoder = json.loads((default_bank.path / "bank.json").read_text())["setup"]["encoder"]
    assert len(encoder.pop("weights")["sha256"]) == 64
    assert len(encoder.pop("revision")) == 40
    assert encoder == {
        "close_up": False,
        "model": "vit_small_patch14_reg4_dinov2.lvd142m",
        "pooling": "layered",
        "size": 224,
        "mean": [0.485, 0.456, 0.406],
        "std": [0.229, 0.224, 0.225],
        "resize": "squeeze-bicubic",
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest.update(format=2, tasks="?"), "format 2.*Upgrade"),
        (lambda manifest: manifest.pop("setup"), "damaged"),
        (lambda manifest: manifest["tasks"][0]["gate"].update(sha256="../../secret"), "damaged"),
        (lambda manifest: manifest["setup"]["encoder"].update(model="hf-hub:someone/else"), "damaged"),
    ],
)
def test_a_manifest_that_cannot_be_trusted_is_refused(bank, change, message):
    edit(bank, change)
    with pytest.raises(BankError, match=message):
        Bank(bank.path)


def test_a_damaged_part_is_named_and_its_task_can_be_forgotten(bank, mixed):
    sha256 = json.loads((bank.path / "bank.json").read_text())["tasks"][1]["statistics"]["sha256"]
    part = bank.path / "parts" / f"{sha256}.safetensors"
    part.write_bytes(part.read_bytes()[:-1] + b"!")
    with pytest.raises(BankError, match=f"'digits'.*{sha256}.*checksum"):
        bank.predict(mixed[0])
    bank.forget("digits")
    assert bank.predict(mixed[0]).task == "shapes"


@pytest.mark.parametrize("name", ["notes.txt", "parts/wheel.stl"])
def test_a_folder_of_other_files_is_never_taken_over(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(BankError, match="is not a bank"):
        Bank(tmp_path)


def test_a_bank_that_lost_its_manifest_is_not_written_over(bank, photos, files):
    (bank.path / "bank.json").unlink()
    before = files(bank.path)
    with pytest.raises(BankError, match=r"bank\.json is missing"):
        bank.learn("new", photos / "landscapes", encoder="light")
    assert files(bank.path) == before
