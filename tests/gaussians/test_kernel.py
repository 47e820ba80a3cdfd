"""The second opinion, on made-up features."""

import sys
import warnings
from copy import replace

import pytest
import torch
from torch.nn.functional import pad

from expertgate.gaussians.centres import Centres
from expertgate.gaussians.discriminant import Discriminant, Metric
from expertgate.gaussians.kernel import KernelRidge, choose_say
from expertgate.gaussians.statistics import Statistics
from expertgate.runtime.spool import Spool
from expertgate.training.folds import Folds

GROUPS = (slice(0, None),) * 3


@pytest.mark.parametrize("noise", [0, 1e-4])
def test_classes_of_copies_leave_a_far_picture_in_its_doubt(noise):
    random, labels = torch.Generator().manual_seed(0), torch.arange(60) % 2
    features = torch.randn(2, 800, generator=random)[labels] + noise * torch.randn(60, 800, generator=random)
    statistics = replace(Statistics.of(features, labels, 2), centres=Centres.of(features, torch.ones(60), labels)).cut()
    asked, p = torch.cat([features[:1], torch.randn(39, 800, generator=random)]), torch.full((40, 2), 0.5).double()
    revised = KernelRidge(statistics, statistics.variances())(p, asked, p[:, 0], p[:, 0])
    assert revised[0, 0] > 0.9
    torch.testing.assert_close(revised[1:], p[1:], atol=1e-3, rtol=0)


def looks(count, seed):
    """Three classes of four looks each, mixed around a ring. The means of the classes are all alike."""
    look = torch.arange(count) % 12
    ring = 8 * torch.stack([(look * torch.pi / 6).cos(), (look * torch.pi / 6).sin()], dim=1)
    return pad(ring, (4, 0)) + 0.5 * torch.randn(count, 6, generator=torch.Generator().manual_seed(seed)), look % 3


@pytest.fixture(scope="module")
def opinions():
    """Unseen features and labels, the first opinion, the statistics and the say that the folds chose."""
    (features, labels), rows, spool = looks(240, 0), torch.arange(240), Spool()
    spool.append(features)
    folds, (asked, wanted) = Folds(rows % 5, rows, rows, labels, spool, 3, GROUPS), looks(120, 1)
    p = torch.softmax(-2 * Discriminant(folds.statistics, GROUPS, Metric(0, 0.3)).log_distances(asked), dim=1)
    return asked, wanted, p, folds.statistics, choose_say(folds.cross_validation.kernel_losses, folds.statistics)


def test_it_tells_apart_classes_of_several_looks_and_leaves_a_sure_answer_alone(opinions):
    asked, wanted, p, statistics, say = opinions
    second, says = KernelRidge(statistics, statistics.variances()), torch.full((len(p),), say)
    before, after = (float((one.argmax(1) == wanted).float().mean()) for one in (p, second(p, asked, p[:, 0], says)))
    assert say > 0.7 and before < 0.5 and after > before + 0.2
    assert second(p, asked, torch.ones(len(p)), says).equal(p)


@pytest.mark.skipif(sys.version_info >= (3, 15), reason="ONNX Runtime has no build for it")
def test_onnx_gives_the_same_also_where_a_class_has_no_centres(opinions, monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime  # It reads the variable when it starts.

    asked, _, p, statistics, say = opinions
    statistics = replace(statistics, centres=statistics.centres.renumber(torch.tensor([0, -1, 2])))
    second, sure = KernelRidge(statistics, statistics.variances()), (torch.arange(len(p)) % 4 == 0).double()

    class Revise(torch.nn.Module):
        def forward(self, p, features, sure):
            return second(p, features, sure, torch.full_like(sure, say))

    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(Revise().eval(), (p, asked, sure), opset_version=20, verbose=False)
    session = onnxruntime.InferenceSession(program.model_proto.SerializeToString())
    (found,) = session.run(None, {"p": p.numpy(), "features": asked.numpy(), "sure": sure.numpy()})
    wanted = Revise()(p, asked, sure)
    assert wanted[:, 1].equal(p[:, 1]) and (wanted - p).abs().max() > 0.1
    torch.testing.assert_close(torch.from_numpy(found), wanted, atol=1e-4, rtol=0)
