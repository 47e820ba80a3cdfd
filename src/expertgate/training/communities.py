"""Clusters of any number, size and spread: Louvain's communities in a graph of shared nearest neighbours."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

NEIGHBOURS, CLOSEST = 10, 3
LEAST_SHARED = 0.5  # Of the neighbours that either of two pictures has.
RESOLUTION = 2
LEAST_MEMBERS = 3
RIDGE, DIRECTIONS = 0.0015, 48  # The first is a share of the whole variance between close neighbours.
_BLOCK = 1024


def communities(features: Tensor) -> list[list[int]]:
    """The rows of each, starting with the largest. A row that is like too few others is in none."""
    import networkx  # It is slow to import.

    if len(features) < NEIGHBOURS:
        return []
    # In an order that their content fixes, so that the inputs' own plays no part.
    order = (features @ torch.arange(features.shape[1]).square().sin()).argsort(stable=True)
    nearest, graph = _nearest(_embedded(features[order]), NEIGHBOURS), networkx.Graph()
    for rows in torch.arange(len(nearest)).split(_BLOCK):
        shared = (nearest[rows, None, :, None] == nearest[nearest[rows]][:, :, None]).sum((2, 3))
        weights = shared / (2 * NEIGHBOURS - shared)
        at, which = ((weights >= LEAST_SHARED) & (nearest[rows] != rows[:, None])).nonzero().T
        edges = rows[at], nearest[rows[at], which], weights[at, which]
        graph.add_weighted_edges_from(zip(*(one.tolist() for one in edges), strict=True))
    # In a small graph, a high resolution would break up even a clique.
    resolution = min(RESOLUTION, len(nearest) / NEIGHBOURS / RESOLUTION)
    found = networkx.community.louvain_communities(graph, resolution=resolution, seed=0)
    kept = (sorted(order[[*members]].tolist()) for members in found if len(members) >= LEAST_MEMBERS)
    return sorted(kept, key=len, reverse=True)


def _embedded(x: Tensor) -> Tensor:
    """Close neighbours are mostly of one class, so the ways in which they differ are damped, as a discriminant would.

    The strongest directions of what remains are kept, and half whitened.
    """
    x = x - x.mean(0)
    if len(x) < x.shape[1]:  # The same distances, in fewer columns.
        x = torch.linalg.qr(x.T).R.T
    differences = (x - x[closest] for closest in _nearest(x, CLOSEST + 1).T)
    strengths, directions = torch.linalg.eigh(torch.stack([one.T @ one for one in differences]).sum(0).double())
    x = x @ (directions * (strengths + RIDGE * strengths.sum() + 1e-9).rsqrt()).float()
    strengths, directions = torch.linalg.eigh((x.T @ x).double())
    count = min(DIRECTIONS, len(x) // 3)
    return normalize(x @ (directions * strengths.clamp(min=1e-12) ** -0.25)[:, -count:].float())


def _nearest(x: Tensor, count: int) -> Tensor:
    """(rows, count), starting with the row itself. No square matrix is made."""
    return torch.cat([torch.cdist(some, x).topk(count, largest=False).indices for some in x.split(_BLOCK)])
