"""The full data sets, for a user who has them. Nothing is ever downloaded."""

from functools import partial

import torch
from torch.utils.data import Subset
from torchvision import datasets

from experiments.data.folders import REFERENCE, existing
from expertgate import DataError

CIFAR_CLASSES = 100


def _files(loader, splits, root, split):
    """(path, class) pairs. With `loader=str`, torchvision lists its files and leaves decoding to the library."""
    parts = [loader(root, name, loader=str) for name in splits[split]]
    return [(path, part.classes[label]) for part in parts for path, label in part]


LOADERS = {
    "flowers": partial(_files, datasets.Flowers102, {"train": ["train", "val"], "test": ["test"]}),
    "cars": partial(_files, datasets.StanfordCars, {"train": ["train"], "test": ["test"]}),
    "aircraft": partial(_files, datasets.FGVCAircraft, {"train": ["trainval"], "test": ["test"]}),
    "street-digits": datasets.SVHN,
    "mnist": lambda root, split: datasets.MNIST(root, train=split == "train"),
    "cifar100": lambda root, split: datasets.CIFAR100(root, train=split == "train"),
}


class Full:
    """Class folders ROOT/TASK/{train,test}/ where they exist, and otherwise torchvision's own layout under ROOT."""

    name = "full"

    def __init__(self, root):
        self._root = existing(root)
        self.identity = str(root.resolve())

    def split(self, task, split):
        folder = self._root / task
        if task not in LOADERS or (folder / "train").is_dir():
            return existing(folder / split)
        try:
            return LOADERS[task](self._root, split)
        except (RuntimeError, OSError, ImportError) as error:
            cause = str(error).partition(". ")[0].rstrip(".")
            raise DataError(
                f"torchvision cannot load {task} from {self._root} ({cause}). Unpack the data set there."
            ) from error

    def reference(self):
        return existing(self._root / REFERENCE)


def split_cifar100(root, count, seed):
    """{task: {split: data}}, with the classes dealt at random into `count` tasks."""
    if not 2 <= count <= CIFAR_CLASSES // 2:
        raise DataError(f"CIFAR-100 splits into 2 to {CIFAR_CLASSES // 2} tasks, not {count}. Change --tasks.")
    groups = torch.randperm(CIFAR_CLASSES, generator=torch.Generator().manual_seed(seed)).tensor_split(count)
    try:
        parts = {split: LOADERS["cifar100"](root, split) for split in ("train", "test")}
    except (RuntimeError, OSError) as error:
        raise DataError(f"{root} holds no whole cifar-100-python folder. Unpack the data set there.") from error
    return {
        f"part-{number}": {
            split: Subset(part, torch.isin(torch.tensor(part.targets), group).nonzero()[:, 0].tolist())
            for split, part in parts.items()
        }
        for number, group in enumerate(groups, start=1)
    }
