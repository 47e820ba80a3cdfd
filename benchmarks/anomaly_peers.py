"""Two detectors that keep the good pictures' patches, written after their papers. Each is told the product."""

from functools import partial

import timm
import torch
from PIL import Image
from torch.nn.functional import avg_pool2d, interpolate, normalize

from expertgate.encoders.encoder import open_encoder
from expertgate.encoders.weights import SMALL
from expertgate.inputs.batches import as_tensor
from expertgate.inputs.pictures import squeeze
from expertgate.runtime.devices import float_precision

CPU = torch.device("cpu")
PRECISION = float_precision(CPU)


def pixels(path, size):
    return as_tensor(squeeze(Image.open(path).convert("RGB"), size))[None]


class AnomalyDino:
    """Damm et al., 2025: DINOv2-S's last patches at 448 px, by cosine to the nearest of all the good ones.

    It has our fast encoder. It lacks the paper's turned copies and background masks, which are chosen by product.
    """

    def __init__(self, size=448):
        self.name, self._encoder = f"AnomalyDINO-style@{size}", open_encoder(f"{SMALL}@{size}", CPU)

    def patches(self, path):
        tail, trunk = self._encoder.tail, self._encoder.encode(pixels(path, self._encoder.spec.size), trunk=True).trunk
        tokens = tail.norm(tail.blocks(trunk.to(next(tail.parameters()).dtype)))
        return normalize(tokens[0, tail.num_prefix_tokens :].float()).to(PRECISION)

    def memory(self, patches):
        return torch.cat(patches)

    def score(self, patches, memory):
        distances = 1 - torch.stack([(patches @ part.T).amax(1) for part in memory.split(2048)]).amax(0).float()
        return float(distances.topk(len(distances) // 100).values.mean())


class PatchCore:
    """Roth et al., 2022: a WideResNet-50's middle layers at 256 px, by distance to the nearest of a greedy coreset."""

    name, CORESET = "PatchCore-style", 4096

    def __init__(self):
        network = timm.create_model("wide_resnet50_2.tv_in1k", pretrained=True, features_only=True, out_indices=(2, 3))
        self._mean, self._std = (
            255 * torch.tensor(network.pretrained_cfg[one])[:, None, None] for one in ("mean", "std")
        )
        self._network = network.eval().to(PRECISION, memory_format=torch.channels_last)

    def patches(self, path):
        given = ((pixels(path, 256) - self._mean) / self._std).to(PRECISION)
        early, late = (avg_pool2d(one.float(), 3, 1, 1) for one in self._network(given))
        return torch.cat([early, interpolate(late, early.shape[2:], mode="bilinear")], 1)[0].flatten(1).T.half()

    def memory(self, patches):
        projection = torch.randn(patches[0].shape[1], 128, generator=torch.Generator().manual_seed(0))
        x, chosen = torch.cat([one.float() @ projection for one in patches]), [0]
        lengths, gaps = x.square().sum(1), torch.full((len(x),), torch.inf)
        while len(chosen) < min(self.CORESET, len(x)):
            gaps = gaps.minimum(lengths - x @ (2 * x[chosen[-1]]) + lengths[chosen[-1]])
            chosen.append(int(gaps.argmax()))
        return torch.cat(patches)[chosen].float()

    def score(self, patches, memory):
        return float(torch.cdist(patches.float(), memory).amin(1).max())


PEERS = {"patchcore": PatchCore, "dino": AnomalyDino, "dino-336": partial(AnomalyDino, 336)}
