import torch
from torch.nn.functional import mse_loss

from expertgate import Bank
from expertgate.gates.detector import Detector, normalise
from expertgate.kinds.play.frames import kamse


def test_kamse_is_the_papers_equation():
    frames, reconstructed, moved = torch.rand(3, 2, 3, 8, 8, generator=torch.Generator().manual_seed(0))
    mask = moved > 0.7
    wanted = mse_loss(frames, reconstructed) + 10 * mse_loss(mask * frames, mask * reconstructed)
    torch.testing.assert_close(kamse(frames, reconstructed, frames + mask, kappa=10), wanted)


def test_stride_1_is_the_papers_network():
    with torch.device("meta"):
        detector = Detector(full=True)
        assert detector(torch.empty(2, 3, 64, 64)).shape == (2, 3, 64, 64)
    assert round(sum(weight.numel() for weight in detector.parameters()) / 1e6) == 315


def test_normalised_detectors_route_and_train_beside_their_experts(tmp_path, photos, gate_steps):
    gate_steps(50)
    bank, tasks = Bank(tmp_path / "bank"), {task: photos / task for task in ("shapes", "digits")}
    for task, data in tasks.items():
        learned = bank.learn(task, data, gate="detector-normalised", encoder="light", parallel=True)
    assert (learned.routing, bank.evaluate(tasks).accuracy >= 0.9) == (1, True)


def test_normalising_gives_a_hard_tasks_detector_no_claim_on_easy_pictures():
    usual, errors = torch.tensor([0.05, 0.1]), torch.tensor([[0.05, 0.06], [0.11, 0.1]])
    assert normalise(errors, usual).argmin(1).tolist() == [0, 1]
