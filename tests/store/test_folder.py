import json

import pytest

from expertgate import Bank, BankError


def test_the_manifest_records_the_encoder_its_hash_and_its_preprocessing(default_bank):
    encoder = json.loads((default_bank.path / "bank.json").read_text())["setup"]["glances"][0]["encoder"]
    assert len(encoder.pop("weights")["sha256"]) == 64
    assert len(encoder.pop("revision")) == 40
    assert encoder == {
        "close_up": False,
        "model": "vit_small_patch14_reg4_dinov2.lvd142m",
        "pooling": "layered",
        "size": 126,
        "mean": [0.485, 0.456, 0.406],
        "std": [0.229, 0.224, 0.225],
        "resize": "squeeze-bicubic",
    }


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
