import json
import os
import shutil
import subprocess
import sys

import pytest
import timm
import torch
from safetensors.torch import save_file

from expertgate import Bank, EncoderError, drawings


def random_weights(model, file):
    torch.manual_seed(0)
    save_file(timm.create_model(model).state_dict(), file)
    return file


@pytest.mark.parametrize(
    "model",
    ["test_vit@64", "test_vit3@64", "test_convnext@64", "test_efficientnet@64", "swin_tiny_patch4_window7_224@224"],
)
def test_any_timm_architecture_works_from_a_local_file_and_the_bank_keeps_the_weights(tmp_path, model):
    name, size = model.split("@")
    file = random_weights(name, tmp_path / "mine.safetensors")
    pairs = list(drawings.draw("landscapes", 4))
    Bank(tmp_path / "bank").learn("views", pairs, encoder=f"{name}={file}@{size}")
    file.unlink()
    moved = Bank(shutil.move(tmp_path / "bank", tmp_path / "moved"))
    assert [answer.label for answer in moved.predict([picture for picture, _ in pairs])] == [
        label for _, label in pairs
    ]


@pytest.mark.parametrize("named_by", ["file", "config"])
def test_a_files_name_or_its_config_gives_the_architecture(tmp_path, named_by):
    file = random_weights(
        "test_resnet", tmp_path / ("test_resnet.safetensors" if named_by == "file" else "model.safetensors")
    )
    if named_by == "config":
        (tmp_path / "config.json").write_text('{"architecture": "test_resnet"}')
    Bank(tmp_path / "bank").learn("views", drawings.draw("landscapes", 3), encoder=file)
    assert json.loads((tmp_path / "bank/bank.json").read_text())["setup"]["encoder"]["model"].startswith("test_resnet")


def test_weights_that_cannot_be_used_are_refused_with_the_fix(tmp_path):
    other = random_weights("test_resnet", tmp_path / "other.safetensors")
    (tmp_path / "junk.safetensors").write_text("junk")
    for encoder, message in [
        (other, "NAME=FILE"),
        (tmp_path / "junk.safetensors", "NAME=FILE"),
        (tmp_path / "missing.safetensors", "Check the path"),
        (tmp_path / "weights.pth", "pickle"),
        ("light@8", "from 32 to 1024"),
    ]:
        with pytest.raises(EncoderError, match=message):
            Bank(tmp_path / "bank").learn("views", drawings.draw("landscapes", 3), encoder=encoder)
    assert not (tmp_path / "bank").exists()


def test_other_weights_than_the_banks_are_refused(bank, mixed):
    manifest = json.loads((bank.path / "bank.json").read_text())
    manifest["setup"]["encoder"]["weights"]["sha256"] = "0" * 64
    (bank.path / "bank.json").write_text(json.dumps(manifest))
    with pytest.raises(EncoderError, match="does not hold the weights"):
        bank.predict(mixed[0])


def test_a_model_that_cannot_be_downloaded_gets_one_line(tmp_path, photos):
    offline = {**os.environ, "HF_HUB_CACHE": str(tmp_path / "cache"), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-m", "expertgate", "learn", tmp_path / "bank", "shapes", photos / "shapes"]
    ended = subprocess.run(command, env=offline, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout, ended.stderr.count("\n")) == (1, "", 1)
    assert ended.stderr.startswith("error: cannot download timm/vit_small")
    assert not (tmp_path / "bank").exists()
