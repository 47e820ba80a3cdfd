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
from expertgate.encoders.dinov2 import check_weights
from expertgate.encoders.encoder import open_encoder
from expertgate.encoders.weights import SMALL, read_weights, resolve
from expertgate.inputs.batches import as_tensor
from expertgate.kinds import KINDS
from expertgate.runtime.devices import fastest_precision

pytestmark = pytest.mark.usefixtures("fresh_encoders")

CPU = torch.device("cpu")
in_integers = pytest.mark.skipif(fastest_precision(CPU) != torch.int8, reason="needs an x86 processor")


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
    del manifest["checksum"]
    manifest["setup"]["encoder"]["weights"]["sha256"] = "0" * 64
    (bank.path / "bank.json").write_text(json.dumps(manifest))
    with pytest.raises(EncoderError, match="does not hold the weights"):
        bank.predict(mixed[0])


def test_a_model_that_cannot_be_downloaded_gets_one_line(tmp_path, photos):
    offline = {**os.environ, "HF_HUB_CACHE": str(tmp_path / "cache"), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-m", "expertgate", "learn", tmp_path / "bank", "shapes", photos / "shapes"]
    ended = subprocess.run(command, env=offline, capture_output=True, text=True)
    assert (ended.returncode, "Learned" in ended.stdout, ended.stderr.count("\n")) == (1, False, 1)
    assert ended.stderr.startswith("error: cannot download timm/vit_small")
    assert not (tmp_path / "bank").exists()


def drawn(size):
    return torch.stack([as_tensor(picture.resize((size, size))) for picture, _ in drawings.draw("shapes", 1)])


@in_integers
@pytest.mark.parametrize("model", [SMALL, "vit_small_patch14_dinov2.lvd142m"])
def test_integers_give_timms_features_alone_or_among_others(tmp_path, model):
    choice = model if model == SMALL else f"{model}={random_weights(model, tmp_path / 'mine.safetensors')}"
    encoders = [open_encoder(f"{choice}@112", CPU, precision) for precision in (None, torch.float32)]
    found, wanted = (encoder.encode(drawn(112), trunk=True) for encoder in encoders)
    assert (found.features - wanted.features).norm(dim=1).max() < 0.3
    assert torch.cosine_similarity(found.trunk, wanted.trunk, dim=2).mean() > 0.96
    assert torch.equal(found.features[1:2], encoders[0].encode(drawn(112)[1:2]).features)


@in_integers
def test_a_damaged_cache_of_prepared_weights_changes_no_feature(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    wanted = open_encoder(f"{SMALL}@42", CPU).encode(drawn(42)).features
    (file,) = tmp_path.glob("expertgate/encoders/*")
    whole = file.read_bytes()
    file.write_bytes(whole[: 10**7] + bytes(10**5) + whole[10**7 + 10**5 :])
    assert torch.equal(open_encoder(f"{SMALL}@42", CPU).encode(drawn(42)).features, wanted)
    assert file.read_bytes() == whole


ANSWERING = """
import os, sys, warnings, expertgate
warnings.simplefilter("ignore")
sys.addaudithook(lambda event, _: event.startswith(("socket.connect", "socket.getaddr")) and print("network"))
bank = expertgate.Bank(sys.argv[1], device="cpu")
label = bank.predict(sys.argv[2]).label
if not (child := os.fork()):
    sys.exit(bank.predict(sys.argv[2]).label != label)
print(f"ended:{os.waitpid(child, 0)[1]}", *sys.modules)
"""


@in_integers
def test_a_default_answer_imports_little_reports_to_nobody_and_lets_a_fork_end_cleanly(default_bank, mixed):
    command = [sys.executable, "-c", ANSWERING, default_bank.path, mixed[0]]
    said = set(subprocess.run(command, capture_output=True, text=True, timeout=300).stdout.split())
    assert {"ended:0", "torch", "timm", "torchvision", "network", "openvino_telemetry"} & said == {"ended:0", "torch"}
    kinds = {name.split(".")[2] for name in said if name.startswith("expertgate.kinds.")}
    assert kinds & {*KINDS.built_in} == {"classify"}


def test_partial_weights_and_those_of_another_dinov2_are_refused():
    weights = read_weights(resolve(SMALL)[1])
    for model, dropped, message in [
        (SMALL, "blocks.3.mlp.fc1.bias", "fc1.bias is missing"),
        (SMALL, "reg_token", "reg_token is missing"),
        ("vit_small_patch14_dinov2", None, "reg_token is extra"),
        ("vit_base_patch14_reg4_dinov2", None, r"384\), not \(1, 1, 768"),
    ]:
        kept = {name: tensor for name, tensor in weights.items() if name != dropped}
        with pytest.raises(EncoderError, match=message):
            check_weights(kept, model)


@pytest.mark.parametrize(
    ("model", "change", "message"),
    [
        ("test_resnet", lambda weights: {}, "is missing"),
        ("test_resnet", lambda weights: {k: v for k, v in weights.items() if k != "bn1.running_var"}, "running_var"),
        ("vit_giant_patch14_224", lambda weights: {name: torch.zeros(1) for name in weights}, "numbers, and it has"),
    ],
    ids=["empty", "without statistics", "tiny file for a huge network"],
)
def test_a_file_that_timm_would_fill_out_is_refused(tmp_path, model, change, message):
    with torch.device("meta"):
        shapes = timm.create_model(model).state_dict()
    save_file({name: torch.ones(one.shape) for name, one in change(shapes).items()}, tmp_path / "mine.safetensors")
    with pytest.raises(EncoderError, match=message):
        Bank(tmp_path / "bank").learn(
            "views", drawings.draw("landscapes", 3), encoder=f"{model}={tmp_path}/mine.safetensors"
        )


@pytest.mark.parametrize("model", ["test_resnet", "test_efficientnet", "test_vit"])
def test_a_network_that_was_tuned_to_other_classes_is_an_encoder(tmp_path, model):
    save_file(timm.create_model(model, num_classes=7).state_dict(), file := tmp_path / "mine.safetensors")
    learned = Bank(tmp_path / "bank").learn("views", drawings.draw("landscapes", 3), encoder=f"{model}={file}@64")
    assert learned.task.examples == 6
