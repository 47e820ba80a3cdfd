"""Pictures that would be misread, or would stop a run: RAW files, endless strips, and OpenCV's arrays."""

import struct
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from expertgate import Bank, DataError, PictureError
from expertgate.inputs import from_bgr, load_picture

STORED = Path(__file__).parents[1] / "stored"
PICTURES = sorted((STORED / "pictures").iterdir())[5:9]


@pytest.fixture(scope="module")
def stored():
    return Bank(STORED / "format-1-classify")


def tiff(first, second=None, order="<", mark=b""):
    """A grey picture of 2 x 2 with the tags `first`, and after it one with `second`, at the offset 512."""

    def directory(tags, following):
        tags = {256: 2, 257: 2, 258: 8, 259: 1, 262: 1, 273: 16, 278: 2, 279: 4} | tags
        entries = b"".join(struct.pack(order + "HHII", tag, 4, 1, value) for tag, value in sorted(tags.items()))
        return struct.pack(order + "H", len(tags)) + entries + struct.pack(order + "I", following)

    header = (b"II" if order == "<" else b"MM") + struct.pack(order + "HI", 42, 20) + mark.ljust(8, b"\0")
    start = header + b"\x80" * 4 + directory(first, 512 if second and 330 not in first else 0)
    return start.ljust(512, b"\0") + directory(second or {}, 0)


RAW = {
    "DNG": tiff({254: 1, 330: 512, 50706: 0x0401}, {262: 32803}),
    "DNG, with no preview": tiff({262: 34892, 50706: 0x0401}),
    "NEF": tiff({330: 512}, {262: 32803}, ">"),
    "PEF": tiff({262: 32803}),
    "ARW, with the sensor's data next": tiff({254: 1}, {262: 32803}),
    "preview": tiff({254: 1, 330: 512}, {259: 34713}),
    "CR2": tiff({}, mark=b"CR\x02\0"),
    "ORF": b"IIRO" + tiff({})[4:],
    "RW2": b"IIU\0" + tiff({})[4:],
}


@pytest.mark.parametrize("name", RAW)
def test_a_raw_file_is_refused_by_name(name):
    with pytest.raises(PictureError, match=f"RAW.*{name.split(',')[0]}.*Export it"):
        load_picture(RAW[name])


def test_so_is_one_that_the_caller_has_opened(tmp_path):
    (tmp_path / "a.tif").write_bytes(RAW["DNG"])
    with Image.open(tmp_path / "a.tif") as image, pytest.raises(PictureError, match="DNG"):
        load_picture(image)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("first", "second"), [({}, {254: 1}), ({330: 512}, {254: 1}), ({330: 20}, {}), ({330: 9999}, {})]
)
def test_a_tiff_with_a_thumbnail_or_with_offsets_that_lead_nowhere_is_read(first, second):
    assert load_picture(tiff(first, second)).getpixel((1, 1)) == (128, 128, 128)


@pytest.mark.parametrize("size", [(70_000_000, 1), (1, 100_001)])
def test_an_endless_strip_is_an_error_of_its_own(stored, tmp_path, size):
    Image.new("1", size).save(tmp_path / "strip.png")
    strip = np.zeros(np.minimum(size, 100_001), np.uint8)
    *refused, answered = stored.predict([tmp_path / "strip.png", strip, PICTURES[0]])
    assert all("a side of more than 100,000" in one.error for one in refused) and answered.error is None


def test_bgr_arrays_get_the_answers_of_their_files(stored):
    rgb = np.stack([np.asarray(load_picture(path, 64)) for path in PICTURES])
    bgr, wanted = rgb[..., ::-1].copy(), stored.predict(rgb)
    opaque = np.concatenate([bgr, np.full_like(bgr[..., :1], 255)], axis=3)
    assert stored.predict(bgr) != wanted
    for given in bgr, opaque, list(bgr), iter(bgr), torch.from_numpy(bgr).permute(0, 3, 1, 2):
        assert stored.predict(from_bgr(given)) == wanted
    assert stored.predict(from_bgr(bgr[0])) == stored.predict(rgb[0])
    assert (bgr == rgb[..., ::-1]).all()


def test_what_has_no_order_of_colours_passes_unchanged():
    grey, colour = np.zeros((5, 8, 8), np.uint8), np.uint8([[[1, 2, 3]] * 2] * 2)
    assert from_bgr(grey) is grey and from_bgr(None) is None
    ((picture, label),) = from_bgr([(colour, "robin")])
    assert (load_picture(picture).getpixel((0, 0)), label) == ((3, 2, 1), "robin")
    with pytest.raises(DataError, match="takes arrays"):
        from_bgr({"image": colour})
