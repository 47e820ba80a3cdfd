"""A second opinion on a picture's likeliest classes: kernel ridge regression on just their centres.

    k(x, y) = exp(-SHARPNESS |x - y|^2 / the variance within a class),    a = (K + RIDGE / weights)^-1 k(centres, x)

A class scores the sum of its centres' a. Nothing is fitted beforehand, so tasks stay independent, and the cost does
not grow with the number of classes. It helps where classes have many looks, and harms where they differ in small
ways, so each task's folds set its say.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from expertgate.gaussians.statistics import Statistics

RIVALS = 8
SHARPNESS, RIDGE = 0.25, 0.8
YIELDED, BOLDNESS = 0.5, 6  # At a full say: what the first opinion's log probabilities lose, and the scores' weight.
SAYS = torch.linspace(0, 1, 5)  # Banks store losses over this grid.
EVIDENCE, HALF_SAY, PRIOR_WIDTH = 0.5, 30, 0.3
SURE = 0.99
_AT_ONCE = 32
_FARTHEST = 100  # In variances. Beyond it the kernel is widened, or rounding would leave K with no inverse.


def choose_say(losses: Tensor | None, statistics: Statistics) -> float:
    """From the validation losses at each of the `SAYS`. Where they tell little, it grows with the classes' size."""
    if losses is None:
        return 0
    size = statistics.counts.median()
    prior = ((SAYS - size / (size + HALF_SAY)) / PRIOR_WIDTH).square() / 2
    return float(torch.softmax(-EVIDENCE * losses - prior, dim=0) @ SAYS)


def added_losses(*losses: Tensor | None) -> dict[str, Tensor]:
    """As a part of a gate's or an expert's state."""
    found = [one for one in losses if one is not None]
    return {"kernel_losses": torch.stack(found).sum(0)} if found else {}


class KernelRidge:
    def __init__(self, statistics: Statistics, variances: Tensor) -> None:
        self._centres = centres = statistics.centres
        if centres is None:
            return
        counts, order = torch.bincount(centres.labels, minlength=len(statistics.counts)), centres.labels.argsort()
        places = torch.arange(int(counts.max()))
        self._rows = order[((counts.cumsum(0) - counts)[:, None] + places).clamp(max=len(order) - 1)]
        self._roots = centres.weights[self._rows].sqrt() * (places < counts[:, None])
        self._width = centres.levels.shape[1]
        self._variance = float(variances[-self._width :].sum()) + 1e-6

    def __call__(self, p: Tensor, features: Tensor, sure: Tensor, says: Tensor) -> Tensor:
        """The probabilities `p`, (pictures, classes), revised for each picture of which one is not yet `sure`."""
        if self._centres is None or p.shape[1] == 1:
            return p
        if torch.compiler.is_exporting():
            return self._revised(p, features, says[None])[0].where(sure[:, None] < SURE, p)
        p = p.clone()
        for rows in _in_doubt(sure):
            p[rows] = self._revised(p[rows], features[rows], says[None, rows])[0]
        return p

    def losses(self, p: Tensor, features: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
        """(says,): the summed log loss of the pictures that it would revise."""
        losses = torch.zeros(len(SAYS))
        for rows in _in_doubt(p.amax(dim=1)) if self._centres else ():
            own = self._revised(p[rows], features[rows], SAYS[:, None])[:, range(len(rows)), labels[rows]]
            losses -= own.clamp(min=1e-3).log().float() @ weights[rows]
        return losses

    def _revised(self, p: Tensor, features: Tensor, says: Tensor) -> Tensor:
        """For each row of `says`. The rivals that have centres share out what they had between them."""
        assert self._centres
        (own, rivals), says = p.topk(min(RIVALS, p.shape[1])), says[..., None]
        roots = self._roots[rivals].flatten(1).double()
        offsets = self._centres.means(self._rows[rivals].flatten(1)) - features[:, None, -self._width :]
        lengths = offsets.square().sum(2).double()
        scale = SHARPNESS / (lengths.amax(1, keepdim=True) / _FARTHEST).clamp(min=self._variance)
        products, lengths = (offsets @ offsets.mT).double() * scale[..., None], lengths * scale
        kernel = (2 * products - lengths[:, None] - lengths[..., None]).exp() * roots[:, None] * roots[..., None]
        a = roots * _solve(kernel + RIDGE * torch.eye(roots.shape[1]), roots * (-lengths).exp())
        has, scores = self._roots[rivals][..., 0] > 0, a.unflatten(1, (rivals.shape[1], -1)).sum(2)
        revised = has * own ** (1 - YIELDED * says) * (BOLDNESS * says * scores).exp()
        revised = revised / revised.sum(2, keepdim=True).clamp(min=1e-30) * (has * own).sum(1, keepdim=True)
        return torch.stack([p.scatter(1, rivals, one.where(has, own)) for one in revised])


def _in_doubt(sure: Tensor) -> Iterator[Tensor]:
    return filter(len, (sure < SURE).nonzero()[:, 0].split(_AT_ONCE))


def _solve(matrices: Tensor, vectors: Tensor) -> Tensor:
    if not torch.compiler.is_exporting():
        return torch.cholesky_solve(vectors[..., None], torch.linalg.cholesky(matrices))[..., 0]
    # ONNX has no solver. With M = s (I - A), M^-1 = (I + A)(I + A^2)(I + A^4)... / s.
    scale = matrices.sum(2, keepdim=True).amax(1, keepdim=True)
    power, x = torch.eye(matrices.shape[1]) - matrices / scale, vectors[..., None] / scale
    for _ in range(18):
        x, power = x + power @ x, power @ power
    return x[..., 0]
