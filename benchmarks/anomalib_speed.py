"""Prints the pictures a second of anomalib's PatchCore, from files. Run it with a Python that has anomalib.

Usage: anomalib_speed.py TRAINING_PICTURES FILE...

It is the bare model with its default settings, without the engine around it. Its memory has the size of the default
coreset, a tenth of the training patches, and is filled with copies: the time does not depend on what it holds.
"""

import sys
from itertools import batched
from time import perf_counter

import torch
from anomalib.models.image.patchcore.torch_model import PatchcoreModel
from PIL import Image
from torchvision.transforms import v2

transform = v2.Compose(
    [
        v2.ToImage(),
        v2.ToDtype(torch.float32, scale=True),
        v2.Resize((256, 256), antialias=True),
        v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    ]
)


def load(paths):
    return torch.stack([transform(Image.open(path).convert("RGB")) for path in paths])


with torch.no_grad():
    count, *files = sys.argv[1:]
    model = PatchcoreModel(["layer2", "layer3"])
    patches = model(load(files[:2]))
    model.memory_bank = patches[torch.arange(int(count) * len(patches) // 20) % len(patches)]
    model.eval()(load(files[:2]))
    start = perf_counter()
    for some in batched(files, 8, strict=False):
        model(load(some))
    print(len(files) / (perf_counter() - start))
