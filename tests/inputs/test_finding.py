import io
from itertools import count, islice
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.data import DataLoader, TensorDataset

from expertgate.errors import PictureError
from expertgate.inputs.finding import count_inputs, find_inputs, is_single


def names(inputs):
    return [item.name for item in find_inputs(inputs)]


def test_folders_are_walked_in_order_under_the_name_given(make):
    make("d/b.jpg", "d/a/z.jpg", "d/c/y.jpg", "d/.hidden.jpg", "e.jpg")
    assert names("./d/") == ["./d/a/z.jpg", "./d/b.jpg", "./d/c/y.jpg"]
    inputs = [Path("e.jpg"), "d/a", np.zeros((2, 6, 6, 3)), np.array(["e.jpg"])]
    assert names(inputs) == ["e.jpg", "d/a/z.jpg", "#2", "#3", "e.jpg"]
    assert (count_inputs(inputs), is_single("d"), is_single("e.jpg")) == (5, False, True)


def test_what_cannot_be_read_fails_in_its_turn(make):
    make("empty/", "a.jpg")
    inputs = ["missing.jpg", "", "empty", None, io.BytesIO(b"a\nb"), "a.jpg"]
    *bad, good = find_inputs(inputs)
    for item, cause in zip(bad, ["no such", "no such", "no pictures", "NoneType", "BytesIO"], strict=True):
        with pytest.raises(PictureError, match=cause):
            item.load()
    assert (good.load(4).size, count_inputs(inputs)) == ((4, 4), 6)


@pytest.mark.parametrize(
    ("shape", "pictures"),
    [((6, 8), 0), ((6, 8, 3), 0), ((3, 6, 8), 0), ((1, 6, 8, 3), 1), ((2, 3, 6, 8), 2), ((5, 6, 8), 5)],
)
@pytest.mark.parametrize("zeros", [np.zeros, torch.zeros])
def test_one_array_or_a_batch(zeros, shape, pictures):
    array = zeros(shape)
    assert (is_single(array), count_inputs(array)) == (not pictures, pictures or 1)
    assert [item.load().size for item in find_inputs(array)] == [(8, 6)] * (pictures or 1)


def test_a_data_sets_labels_are_left_out():
    dataset = TensorDataset(torch.ones(3, 3, 6, 8), torch.arange(3))
    for inputs in (dataset, list(dataset)):
        assert count_inputs(inputs) == 3
        assert [item.load().size for item in find_inputs(inputs)] == [(8, 6)] * 3
    assert names(DataLoader(dataset, batch_size=2)) == ["#0", "#1", "#2"]


def test_a_generator_is_read_lazily_and_never_counted():
    endless = (Image.new("L", (4, 4), shade) for shade in count())
    assert count_inputs(endless) is count_inputs([endless]) is None
    assert [item.load().getpixel((0, 0))[0] for item in islice(find_inputs(endless), 3)] == [0, 1, 2]
