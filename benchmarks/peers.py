"""The heads that other lifelong learners put on a frozen backbone.

Each is given all the tasks' features at once. Their statistics are sums, so that equals learning the tasks in turn.
Each yields (setting, scores for `queries`) for every setting in its grid.
"""

from itertools import product

import torch
from torch.nn.functional import normalize, one_hot

UNITS = 10_000


def _means(x, y):
    return torch.stack([x[y == label].mean(0) for label in range(int(y.max()) + 1)])


def nearest_class_mean(x, y, queries):
    yield "euclidean", -torch.cdist(queries, _means(x, y))
    yield "cosine", queries @ normalize(_means(normalize(x), y)).T


def random_projection(x, y, queries):
    """RanPAC's head (McDonnell and others, 2023): a frozen random layer, ReLU, and ridge regression."""
    projection = torch.randn(x.shape[1], UNITS, generator=torch.Generator().manual_seed(0))
    lifted = (x @ projection).relu()
    wanted, cross, scale = one_hot(y).float(), (queries @ projection).relu(), lifted.square().sum(1).mean()
    if len(x) < UNITS:  # The dual problem is then the smaller.
        gram, cross = lifted @ lifted.T, cross @ lifted.T
    else:
        gram, wanted = lifted.T @ lifted, lifted.T @ wanted
    for ridge in 0.3, 1, 0.1, 3, 0.03, 0.01, 0.003:  # Ties go to the first, so the middle of the grid leads.
        shrunk = gram.clone()
        shrunk.diagonal().add_(ridge * scale)
        yield f"ridge {ridge}", cross @ torch.cholesky_solve(wanted, torch.linalg.cholesky(shrunk))


def fecam(x, y, queries):
    """FeCAM (Goswami and others, 2023): Mahalanobis distance under shrunk covariances that are scaled to correlations.

    Tukey's transform is left out, since a vision transformer's features can be negative.
    """
    x, queries = normalize(x), normalize(queries)
    means = _means(x, y)
    centred = x - means[y]
    for shrinkage, shared in product((3, 1, 10, 0.3, 30), (False, True)):
        if shared:
            whiten = _whitener(centred, shrinkage)
            distances = torch.cdist(whiten(queries), whiten(means))
        else:
            each = (_whitener(centred[y == label], shrinkage)(queries - mean) for label, mean in enumerate(means))
            distances = torch.stack([whitened.norm(dim=1) for whitened in each], dim=1)
        yield f"{'one covariance' if shared else 'a covariance a class'}, shrinkage {shrinkage}", -distances


def _whitener(centred, shrinkage):
    covariance = centred.T @ centred / (len(centred) - 1)
    identity = torch.eye(len(covariance))
    on, off = covariance.diagonal().mean(), covariance[identity == 0].mean().clamp(min=0)
    covariance = covariance + shrinkage * on * identity + off * (1 - identity)
    deviations = covariance.diagonal().sqrt()
    root = torch.linalg.cholesky(covariance / deviations.outer(deviations))
    return lambda rows: torch.linalg.solve_triangular(root, rows.T, upper=False).T
