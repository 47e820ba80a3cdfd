import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from expertgate.gaussians.discriminant import Discriminant, Metric
from expertgate.gaussians.statistics import Statistics
from expertgate.runtime.spool import Spool

VIEWS = (slice(0, None), slice(4, None))


def sample(count, seed):
    random = torch.Generator().manual_seed(seed)
    labels = torch.randint(4, (count,), generator=random)
    return torch.randn(count, 12, generator=random) * torch.linspace(0.2, 2, 12) + labels[:, None], labels


def scatter(statistics):
    return statistics.factor.T @ statistics.factor + statistics.remainder.diag()


@given(st.integers(2, 60), st.integers(0, 99), st.data())
def test_statistics_of_parts_add_up_to_those_of_the_whole(count, seed, data):
    features, labels = sample(count, seed)
    at = data.draw(st.integers(1, count - 1))
    joined = Statistics.of(features[:at], labels[:at], 4) + Statistics.of(features[at:], labels[at:], 4)
    whole = Statistics.of(features, labels, 4)
    assert joined.counts.equal(whole.counts)
    torch.testing.assert_close(joined.means, whole.means)
    torch.testing.assert_close(scatter(joined), scatter(whole), atol=1e-3, rtol=1e-4)


@given(st.integers(6, 60), st.integers(1, 12))
def test_a_cut_keeps_the_strongest_directions_and_every_variance(count, rank):
    whole = Statistics.of(*sample(count, 0), 4)
    cut = whole.cut(rank)
    torch.testing.assert_close(scatter(cut).diag(), scatter(whole).diag(), atol=1e-3, rtol=1e-4)
    torch.testing.assert_close(
        cut.factor.square().sum(1), torch.linalg.svdvals(whole.factor)[:rank] ** 2, atol=1e-3, rtol=1e-4
    )


@pytest.mark.parametrize("count", [7, 50])
@pytest.mark.parametrize("view", [0, 1])
def test_distances_are_mahalanobis_under_the_shrunk_covariance(count, view):
    statistics = Statistics.of(*sample(count, 1), 5)
    queries, part = sample(5, 2)[0], VIEWS[view]
    spread = scatter(statistics)[part, part].double()
    sphere = spread.diag().mean()
    covariance = 0.7 * spread + 0.3 * sphere * torch.eye(len(spread))
    offsets = (queries[:, None] - statistics.means)[..., part].double()
    wanted = (offsets @ covariance.inverse() * offsets).sum(2) * 0.3 * sphere
    discriminant, largest = Discriminant(statistics, VIEWS, Metric(view, 0.3)), statistics.counts.argmax()
    torch.testing.assert_close(discriminant.distances(queries), wanted, atol=0, rtol=1e-4)
    found, allowed = discriminant.log_distances(queries), wanted / (1 + 1 / statistics.counts)
    torch.testing.assert_close(found[:, largest], allowed[:, largest].log(), atol=1e-4, rtol=0)
    assert found[:, statistics.counts == 0].isinf().all()


@given(st.sampled_from([torch.uint8, torch.bfloat16, torch.float32]), st.lists(st.integers(0, 9), max_size=6))
def test_a_spool_is_indexed_like_a_tensor(dtype, rows):
    tensor, spool = torch.arange(60).view(10, 3, 2).mT.to(dtype), Spool()
    for part in tensor.split(4):
        spool.append(part)
    assert spool[:].equal(tensor)
    assert spool[torch.tensor(rows, dtype=torch.long)].equal(tensor[rows])
