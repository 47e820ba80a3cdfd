import pytest
import torch

from expertgate import Bank, BankError, DataError, drawings
from expertgate.encoders.weights import RESNET, SMALL, resolve
from expertgate.engine import generalists
from expertgate.gates.autoencoder import Autoencoder, SoftmaxRouter
from expertgate.gaussians.statistics import Statistics


def test_errors_and_probabilities_are_the_papers():
    random = torch.Generator().manual_seed(0)
    general, features = 3 + 2 * torch.randn(200, 12, generator=random), torch.randn(5, 12, generator=random)
    reference = Statistics.of(general, torch.zeros(200, dtype=torch.long), 1)
    gates = [Autoencoder.new(reference, random, code=4) for _ in range(3)]
    x = torch.sigmoid((features - general.mean(0)) / general.std(0))
    errors = []
    for gate in gates:
        w, b, v, c = gate.layers = [torch.randn(layer.shape, generator=random) for layer in gate.layers]
        errors.append((torch.sigmoid(torch.relu((x - 0.5) @ w + b) @ v + c) - x).square().sum(1) / 2)
        torch.testing.assert_close(gate.errors(features), errors[-1])
    weights = torch.exp(-torch.stack(errors, 1) / 2).double()
    found = SoftmaxRouter(gates).probabilities(features)
    torch.testing.assert_close(found, weights / weights.sum(1, keepdim=True), atol=1e-5, rtol=0)


@pytest.mark.parametrize("encoder", [SMALL, RESNET])
def test_imagenets_statistics_ship_for_the_default_and_the_papers_encoder(encoder):
    assert all(generalists.shipped(resolve(encoder)[0], gate) for gate in ("gaussian", "autoencoder"))


def test_the_default_encoder_needs_no_reference(tmp_path, photos, gate_steps):
    gate_steps(100)
    bank = Bank(tmp_path / "bank")
    for task in "shapes", "digits":
        learned = bank.learn(task, drawings.draw(task, 8), gate="autoencoder")
    assert learned.relatedness.keys() == {"generalist", "shapes"}
    assert bank.evaluate({task: photos / task for task in ("shapes", "digits")}).routing == 1


def test_another_encoder_asks_for_general_photos_and_a_tiny_task_for_more_pictures(tmp_path, photos):
    bank, options = Bank(tmp_path / "bank"), {"gate": "autoencoder", "encoder": "light"}
    with pytest.raises(BankError, match="`reference`"):
        bank.learn("shapes", photos / "shapes", **options)
    with pytest.raises(DataError, match="Give 15 or more"):
        bank.learn("day", drawings.draw("landscapes", 3), reference=photos / "digits", **options)
    assert not bank.path.exists()
