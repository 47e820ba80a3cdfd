"""Where there is a GPU, every other test runs on it too. These are what only a GPU can show."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from main_paths import main_paths

from expertgate import Bank
from expertgate.encoders import open_encoder
from expertgate.kinds.classify import tuned

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA"),
    pytest.mark.usefixtures("fresh_encoders"),
]

STORED = Path(__file__).parents[1] / "stored"
BANK, PICTURE = STORED / "format-1-classify", STORED / "pictures/shapes-star.png"

FORKING = """
import multiprocessing, sys, torch
from expertgate import Bank

def answer():
    print(bank.predict(sys.argv[2]).label, torch.cuda.is_initialized(), flush=True)

def forked():
    (child := multiprocessing.get_context("fork").Process(target=answer)).start()
    child.join()

bank = Bank(sys.argv[1])
forked()
answer()
forked()
answer()
"""


@pytest.mark.parametrize("name", main_paths(steps=30))
def test_what_is_learned_on_the_gpu_answers_alike_on_the_cpu(tmp_path, monkeypatch, name):
    monkeypatch.setattr(tuned, "wins", lambda *_: True)
    main_paths(steps=30)[name](tmp_path / "bank")


@pytest.mark.parametrize("encoder", ["light", "fast"])
@pytest.mark.parametrize("callers", ["highest", "high"])
def test_float32_is_not_rounded_to_tf32(encoder, callers):
    pixels = torch.randint(256, (4, 3, 126, 126), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    wanted = open_encoder(encoder, torch.device("cpu"), torch.float32).encode(pixels).features
    torch.set_float32_matmul_precision(callers)
    try:
        found = open_encoder(encoder, torch.device("cuda"), torch.float32).encode(pixels).features
        assert torch.get_float32_matmul_precision() == callers and torch.backends.cudnn.allow_tf32
    finally:
        torch.set_float32_matmul_precision("highest")
    assert (found - wanted).abs().max() < 1e-5


def test_a_card_that_torch_has_no_code_for_gives_way_to_the_cpu():
    environment = os.environ | {"CUDA_FORCE_PTX_JIT": "1", "CUDA_DISABLE_PTX_JIT": "1"}
    command = [sys.executable, "-m", "expertgate", "predict", BANK, PICTURE, "--json"]
    ran = subprocess.run(command, capture_output=True, text=True, env=environment)
    (line,) = ran.stderr.splitlines()
    assert json.loads(ran.stdout)["label"] == "star" and "using the CPU" in line


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_forked_process_has_the_gpu_until_its_parent_uses_it_and_then_the_cpu():
    ran = subprocess.run([sys.executable, "-c", FORKING, BANK, PICTURE], capture_output=True, text=True)
    assert ran.stdout.splitlines() == ["star True", "star True", "star False", "star True"], ran.stderr
    assert ran.stderr.count("using the CPU") == 1


def test_half_precision_gives_the_answers_of_the_cpu_whatever_the_batch(default_bank, mixed):
    gpu, cpu = Bank(default_bank.path, device="cuda"), Bank(default_bank.path, device="cpu", exact=True)
    answers = gpu.predict(mixed)
    assert [(one.task, one.label) for one in answers] == [(one.task, one.label) for one in cpu.predict(mixed)]
    assert answers[::-7] == [gpu.predict(path) for path in mixed[::-7]]


def test_the_batch_shrinks_when_memory_runs_out(default_bank, mixed):
    bank = Bank(default_bank.path, device="cuda")
    wanted = [(one.task, one.label) for one in bank.predict(mixed)]
    torch.cuda.empty_cache()
    before, room = torch.cuda.memory_stats()["num_ooms"], torch.cuda.memory_reserved() + 80 * 10**6
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.get_device_properties().total_memory)
    try:
        assert [(one.task, one.label) for one in bank.predict(mixed)] == wanted
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_stats()["num_ooms"] > before
