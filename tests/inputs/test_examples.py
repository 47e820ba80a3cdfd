from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.data import DataLoader, Subset, TensorDataset
from torchvision.datasets import ImageFolder

from expertgate.errors import DataError, PictureError
from expertgate.inputs import read_examples

BATCH = np.arange(3, dtype=np.uint8).reshape(3, 1, 1).repeat(6, 1).repeat(8, 2)


def read(data, labels=None, labelled=True):
    return read_examples(data, labels, labelled=labelled, split="train")


def listing(examples):
    return [(item.name, item.label, item.load().getpixel((0, 0))[0]) for item in examples]


@pytest.mark.parametrize(
    ("data", "labels"),
    [
        (BATCH, [7, 3, 7]),
        (BATCH[..., None], np.array([[7.0], [3.0], [7.0]])),
        (torch.tensor(BATCH)[:, None], torch.tensor([7, 3, 7])),
        ([Image.fromarray(picture) for picture in BATCH], np.array(["7", "3", "7"])),
        (list(zip(BATCH, [7, 3, 7], strict=True)), None),
        (zip(BATCH, [7, 3, 7], strict=True), None),
        (TensorDataset(torch.tensor(BATCH), torch.tensor([7, 3, 7])), None),
        (TensorDataset(torch.tensor(BATCH)), iter([7, 3, 7])),
    ],
)
def test_pictures_in_memory(data, labels):
    examples = read(data, labels)
    assert (len(examples), examples.classes) == (3, ("3", "7"))
    assert listing(examples) == listing(examples) == [("#0", "7", 0), ("#1", "3", 1), ("#2", "7", 2)]


@pytest.mark.parametrize("data", [BATCH, [(picture, 1) for picture in BATCH], TensorDataset(torch.tensor(BATCH))])
def test_without_labels(data):
    examples = read(data, labelled=False)
    assert (examples.classes, listing(examples)) == ((), [(f"#{index}", None, index) for index in range(3)])


def test_paths_with_labels(make):
    make("a.jpg", "b.jpg")
    assert listing(read(["a.jpg", Path("b.jpg")], ["x", "y"])) == [("a.jpg", "x", 255), ("b.jpg", "y", 255)]


def test_a_data_sets_class_names_and_targets_are_used(make):
    make(*(f"d/{name}/{number}.png" for name in ("cat", "dog") for number in range(5)))
    decoded = []
    dataset = ImageFolder("d", transform=lambda image: decoded.append(image) or image)
    assert [item.label for item in read(dataset)] == ["cat"] * 5 + ["dog"] * 5
    assert len(decoded) == 2
    assert [item.label for item in read(Subset(dataset, [9, 0, 5]))] == ["dog", "cat", "dog"]


def test_transformed_labels_are_taken_as_the_data_set_gives_them(make):
    make("d/cat/1.png", "d/dog/1.png")
    assert [item.label for item in read(ImageFolder("d", target_transform=lambda label: 1 - label))] == ["1", "0"]


@pytest.mark.parametrize("target_transform", [None, str])
def test_a_data_sets_bad_file_fails_alone(make, target_transform):
    make("d/cat/2.png")
    Path("d/cat/1.png").touch()
    bad, good = read(ImageFolder("d", target_transform=target_transform))
    with pytest.raises(PictureError, match="the data set raised UnidentifiedImageError"):
        bad.load()
    assert good.load().size == (6, 5)


@pytest.mark.parametrize(
    ("data", "labels", "message"),
    [
        (BATCH, [1, 2], "3 pictures but 2 labels"),
        (BATCH, None, "no labels"),
        (BATCH, "cat", "one label for each"),
        (BATCH, [1, None, 2], "#1 has no label"),
        (BATCH, np.array([1, 2, np.nan]), "#2 has no label"),
        (BATCH, np.eye(3), "single class"),
        (np.zeros((6, 8, 3)), [1] * 6, "not a batch"),
        (np.zeros((3, 64)), [1, 2, 3], "not a batch"),
        ([], [], "no pictures"),
        (Image.new("L", (4, 4)), [1], "not a set of examples"),
        ("folder", [1], "brings its own labels"),
        (TensorDataset(torch.tensor(BATCH)), None, "not a .picture, label. pair"),
        (DataLoader(TensorDataset(torch.tensor(BATCH))), None, "Give its dataset"),
    ],
)
def test_refusals(data, labels, message):
    with pytest.raises(DataError, match=message):
        read(data, labels)
