"""Where there is a GPU, every other test runs on it too. These are what only a GPU can show."""

import pytest
import torch

from expertgate import Bank

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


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
