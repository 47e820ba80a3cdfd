import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from expertgate.errors import PictureError
from expertgate.inputs import load_picture

FORMS = {
    "uint8": lambda pixels: pixels,
    "channels first": lambda pixels: pixels.transpose(2, 0, 1),
    "int64": lambda pixels: pixels.astype(np.int64),
    "uint16": lambda pixels: pixels.astype(np.uint16) * 257,
    "big-endian": lambda pixels: (pixels.astype(np.uint16) * 257).astype(">u2"),
    "floats to 1": lambda pixels: pixels / 255,
    "floats to 255": lambda pixels: pixels.astype(np.float16),
    "opaque": lambda pixels: np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)]),
    "tensor": lambda pixels: (torch.tensor(pixels).permute(2, 0, 1) / 255).requires_grad_(),
    "bfloat16": lambda pixels: torch.tensor(pixels).bfloat16(),
}


@pytest.mark.parametrize("form", FORMS)
@settings(derandomize=True, deadline=None, max_examples=15)
@given(height=st.integers(5, 12), width=st.integers(5, 12), seed=st.integers(0, 999))
def test_every_form_gives_the_same_pixels(form, height, width, seed):
    pixels = np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)
    assert np.array_equal(load_picture(FORMS[form](pixels)), pixels)


@pytest.mark.parametrize("shape", [(6, 8), (6, 8, 1), (1, 6, 8)])
@pytest.mark.parametrize(("value", "grey"), [(True, 255), (np.uint8(1), 1), (0.2, 51), (1.01, 255), (-0.01, 0)])
def test_grey(shape, value, grey):
    assert np.array_equal(load_picture(np.full(shape, value)), np.full((6, 8, 3), grey))


def test_the_callers_array_is_not_changed():
    array = np.full((6, 8), 0.5, np.float32)
    load_picture(array)
    assert (array == 0.5).all()


@pytest.mark.parametrize(
    ("array", "advice"),
    [
        (np.linspace(-2, 2, 48).reshape(6, 8), "Leave out Normalize"),
        (np.linspace(0.3, 2.6, 48).reshape(6, 8), "Leave out Normalize"),
        (np.full((6, 8), np.nan), "NaN"),
        (np.full((6, 8), 900.0), "from 0 to 1"),
        (np.full((6, 8), 900), "uint16"),
        (np.zeros((6, 8), complex), "complex"),
        (np.zeros((6, 8, 2)), "1, 3 or 4 channels"),
        (np.zeros((0, 8)), "shape"),
        (np.zeros(8), "shape"),
    ],
)
def test_refusals_give_the_fix(array, advice):
    with pytest.raises(PictureError, match=advice):
        load_picture(array)
