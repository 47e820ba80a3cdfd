import pytest
import torch

from experiments.cache import Cache
from experiments.data.sequences import choose_orders
from experiments.methods.probe import fit_probe
from experiments.metrics import average_incremental_accuracy, final_accuracy, forgetting
from experiments.table2 import GATE, ORACLE, PROBE, targets

MATRIX = [[0.8], [0.9, 0.7], [0.5, 0.6, 1.0]]


def test_the_measures_of_a_matrix():
    assert final_accuracy(MATRIX) == pytest.approx(0.7)
    assert average_incremental_accuracy(MATRIX) == pytest.approx((0.8 + 0.8 + 0.7) / 3)
    assert forgetting(MATRIX) == pytest.approx((0.4 + 0.1) / 2)
    assert forgetting([[0.5], [0.6, 0.1]]) == pytest.approx(-0.1)


@pytest.mark.parametrize(("oracle", "probe", "met"), [(0.71, 0.69, True), (0.711, 0.7, False)])
def test_the_targets_at_their_edges(oracle, probe, met):
    found = targets({GATE: {"a": 0.6, "b": 0.8}, ORACLE: {"a": oracle}, PROBE: {"a": probe}})
    assert [target["met"] for target in found.values()] == [met, met]


def test_orders_differ_and_run_out():
    assert choose_orders(2, 5, seed=0) == [[0, 1], [1, 0]]
    assert len({tuple(order) for order in choose_orders(4, 20, seed=0)}) == 20


def test_the_probe_is_not_fooled_by_features_that_it_could_memorise():
    random, labels = torch.Generator().manual_seed(0), torch.arange(600) % 3
    features = torch.randn(600, 80, generator=random)
    features[:, :3] += 2.5 * torch.eye(3)[labels]
    penalty, predict = fit_probe(features[:60], labels[:60], torch.arange(60) % 5 != torch.arange(5)[:, None])
    assert penalty > 1e-3
    assert predict(features[60:]).eq(labels[60:]).float().mean() > 0.8


def test_work_is_kept_for_its_own_settings_and_only_when_finished(tmp_path):
    with pytest.raises(ZeroDivisionError):
        Cache(tmp_path, "run", {"seed": 0}).json("answer", lambda: 1 / 0)
    assert Cache(tmp_path, "run", {"seed": 0}).json("answer", lambda: 1) == 1
    assert Cache(tmp_path, "run", {"seed": 0}).json("answer", lambda: 2) == 1
    assert Cache(tmp_path, "run", {"seed": 1}).json("answer", lambda: 3) == 3
