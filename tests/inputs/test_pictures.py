import io
import itertools
import os
import struct
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from expertgate.errors import PictureError
from expertgate.inputs import load_picture

FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "HEIF", "AVIF"]


def draw(width=96, height=64):
    """Smooth enough for lossy formats, and unlike itself when turned or mirrored."""
    x, y = np.meshgrid(np.linspace(0, 255, width), np.linspace(0, 255, height))
    return Image.fromarray(np.dstack([x, y, (x + y) / 2]).round().astype(np.uint8))


def encode(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def distance(image, expected):
    assert image.mode == "RGB"
    assert image.size == expected.size
    return np.abs(np.asarray(image, float) - np.asarray(expected.convert("RGB"), float)).mean()


def png(width, height, depth, colour_type, scanlines):
    """For the files that Pillow cannot write."""
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0),
        b"IDAT" + zlib.compress(scanlines),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def deep_png(samples):
    height, width, channels = samples.shape
    return png(
        width, height, 16, 2 if channels == 3 else 6, b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples)
    )


def deep_tiff(samples, order, compressed, more_tags=()):
    height, width, channels = samples.shape
    pixels = samples.astype(f"{order}u2").tobytes()
    pixels = zlib.compress(pixels) if compressed else pixels
    tags = {256: width, 257: height, 258: 16, 259: 8 if compressed else 1, 262: 2, 273: 0, 277: channels}
    tags |= {278: height, 279: len(pixels), **dict(more_tags)}
    tags[273] = 14 + 12 * len(tags)
    head = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HIH", 42, 8, len(tags))
    entries = b"".join(struct.pack(f"{order}HHII", tag, 4, 1, value) for tag, value in sorted(tags.items()))
    return head + entries + bytes(4) + pixels


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("name", ["a.JPG", "no extension", "鳥 é 🐦.png"])
def test_a_file_is_read_by_its_content(tmp_path, format, name):
    draw().save(tmp_path / name, format)
    assert distance(load_picture(tmp_path / name), draw()) < 5


@pytest.mark.parametrize("options", [{"progressive": True}, {"exif": b"Exif\0\0nonsense"}])
def test_unusual_jpegs(options):
    assert distance(load_picture(encode(draw(), "JPEG", **options)), draw()) < 2


def test_malformed_exif_does_not_spoil_good_pixels():
    assert distance(load_picture(encode(draw(), "PNG", exif=b"nonsense, at length")), draw()) == 0


@pytest.mark.filterwarnings("ignore")
def test_any_damage_to_exif_leaves_a_picture_that_is_turned_at_most_once():
    exif = Image.Exif()
    exif.update({0x010F: "Maker", 0x0112: 6, 0x011A: 72.0})
    whole = exif.tobytes()
    for at, byte in itertools.product(range(6, len(whole)), (0, 1, 7)):
        picture = load_picture(encode(draw(12, 8), "PNG", exif=whole[:at] + bytes([byte]) + whole[at + 1 :]))
        assert load_picture(picture).size == picture.size


def test_a_colour_profile_does_not_outlive_the_colours_it_described():
    picture = load_picture(encode(draw().convert("CMYK"), "JPEG", icc_profile=b"for four inks"))
    assert "icc_profile" not in Image.open(io.BytesIO(encode(picture, "PNG"))).info


@pytest.mark.parametrize("format", ["MPO", "GIF", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_the_first_of_several_frames_is_used(format):
    file = encode(draw(), format, save_all=True, append_images=[Image.new("RGB", (96, 64))])
    assert distance(load_picture(file), draw()) < 5


def test_a_heic_file_may_name_its_main_picture():
    file = encode(Image.new("RGB", (96, 64)), "HEIF", save_all=True, append_images=[draw()], primary_index=1)
    assert distance(load_picture(file), draw()) < 5


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF"])
@pytest.mark.parametrize(
    ("orientation", "stored"),
    [(2, "FLIP_LEFT_RIGHT"), (3, "ROTATE_180"), (5, "TRANSPOSE"), (6, "ROTATE_90"), (8, "ROTATE_270")],
)
def test_exif_rotation_is_undone_once(format, orientation, stored):
    exif = Image.Exif()
    exif[0x0112] = orientation
    file = encode(draw().transpose(Image.Transpose[stored]), format, exif=exif.tobytes())
    assert distance(load_picture(file), draw()) < 3
    assert distance(load_picture(load_picture(file)), draw()) < 3
    assert distance(load_picture(Image.open(io.BytesIO(file))), draw()) < 3


@pytest.mark.parametrize(("mode", "format"), [("CMYK", "JPEG"), ("CMYK", "TIFF"), ("RGBA", "PNG"), ("RGBA", "WEBP")])
def test_colour_modes(mode, format):
    assert distance(load_picture(encode(draw().convert(mode), format)), draw()) < 3


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P"])
def test_grey_and_palette(mode):
    image = draw().convert(mode)
    assert distance(load_picture(encode(image, "PNG")), image) == 0


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize(("format", "dtype"), [("PNG", "<u2"), ("TIFF", "<u2"), ("TIFF", ">u2"), ("TIFF", "i4")])
def test_deep_grey(bits, format, dtype):
    grey = draw().convert("L")
    samples = (np.asarray(grey) / 255 * (2**bits - 1)).round().astype(dtype)
    assert distance(load_picture(encode(Image.fromarray(samples), format)), grey) == 0


@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize("tiff", [None, ("<", False), (">", False), ("<", True), (">", True)])
def test_deep_colour(bits, tiff):
    samples = (np.asarray(draw()) / 255 * (2**bits - 1)).round()
    assert distance(load_picture(deep_tiff(samples, *tiff) if tiff else deep_png(samples)), draw()) == 0


@pytest.mark.parametrize("bits", [12, 16])
@pytest.mark.parametrize("tiff", [None, ("<", False), (">", True)])
def test_deep_colour_with_transparency(bits, tiff):
    samples = np.dstack([(np.asarray(draw()) / 255 * (2**bits - 1)).round(), np.full((64, 96), 65535)])
    samples[:8, :8, 3] = 0
    expected = draw()
    expected.paste("white", (0, 0, 8, 8))
    assert distance(load_picture(deep_tiff(samples, *tiff, {338: 2}) if tiff else deep_png(samples)), expected) == 0


@pytest.mark.parametrize("compressed", [False, True])
def test_deep_colour_with_an_infrared_band_and_a_rotation(compressed):
    samples = np.dstack([(np.asarray(draw()) / 255 * 4095).round(), np.full((64, 96), 30_000)])
    assert distance(load_picture(deep_tiff(np.rot90(samples), "<", compressed, {274: 6, 338: 0})), draw()) == 0


@pytest.mark.parametrize("bits", [12, 16])
def test_a_deep_tiff_whose_zero_is_white(bits):
    grey = draw().convert("L")
    file = deep_tiff(((255 - np.asarray(grey)[..., None]) / 255 * (2**bits - 1)).round(), "<", False, {262: 0})
    assert distance(load_picture(file), grey) == distance(load_picture(Image.open(io.BytesIO(file))), grey) == 0


def test_a_tiff_of_many_bands_is_not_called_cut_off_alone():
    with pytest.raises(PictureError, match="grey or RGB"):
        load_picture(deep_tiff(np.zeros((4, 4, 6)), "<", False, {262: 1}))


def test_a_dark_picture_widened_to_16_bits_stays_dark():
    dark = np.asarray(draw().convert("L")) // 20
    file = encode(Image.fromarray(dark.astype(np.uint16) * 257), "PNG")
    assert distance(load_picture(file), Image.fromarray(dark)) == 0


@pytest.mark.parametrize(("low", "high"), [(0, 1), (0, 255), (0, 65535), (-1000, 3000)])
def test_float_tiff(low, high):
    grey = draw().convert("L")
    samples = (low + np.asarray(grey) / 255 * (high - low)).astype(np.float32)
    samples[1, 1] = np.nan
    assert distance(load_picture(encode(Image.fromarray(samples), "TIFF")), grey) < 0.01


@pytest.mark.parametrize(
    ("mode", "colour", "format", "options", "expected"),
    [
        ("RGBA", (9, 9, 9, 0), "PNG", {}, (255, 255, 255)),
        ("RGBA", (255, 0, 0, 128), "PNG", {}, (255, 127, 127)),
        ("LA", (0, 0), "PNG", {}, (255, 255, 255)),
        ("P", (1, 2, 3), "GIF", {"transparency": 0}, (255, 255, 255)),
        ("P", (0, 0, 0), "PNG", {"transparency": b"\x80"}, (127, 127, 127)),
        ("RGB", (1, 2, 3), "PNG", {"transparency": (1, 2, 3)}, (255, 255, 255)),
        ("I;16", 7, "PNG", {"transparency": 7}, (255, 255, 255)),
    ],
)
def test_transparency_is_laid_on_white(mode, colour, format, options, expected):
    assert load_picture(encode(Image.new(mode, (4, 4), colour), format, **options)).getpixel((0, 0)) == expected


def test_a_24_megapixel_photo_is_squeezed_close_to_its_full_decode():
    detail = np.random.default_rng(0).integers(0, 256, (100, 150, 3), np.uint8)
    file = encode(Image.fromarray(detail).resize((6000, 4000), Image.Resampling.NEAREST), "JPEG")
    full = Image.open(io.BytesIO(file)).resize((224, 224), Image.Resampling.BICUBIC)
    assert distance(load_picture(file, 224), full) < 2


def test_a_callers_image_is_left_alone_and_may_be_shared_by_threads():
    exif = Image.Exif()
    exif[0x0112] = 6
    image = Image.open(io.BytesIO(encode(draw(), "JPEG", exif=exif)))
    with ThreadPoolExecutor(4) as pool:
        assert len({result.tobytes() for result in pool.map(load_picture, [image] * 8)}) == 1
    assert (image.size, image.getexif()[0x0112]) == ((96, 64), 6)
    plain = draw()
    assert load_picture(plain) is not plain


def test_a_closed_image_is_explained(tmp_path):
    draw().save(tmp_path / "a.png")
    with Image.open(tmp_path / "a.png") as image:
        pass
    with pytest.raises(PictureError, match="closed"):
        load_picture(image)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "not a picture"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not a picture"),
        (png(20_000, 20_000, 8, 0, b""), "250 megapixels"),
        (png(90_000, 90_000, 8, 0, b""), "250 megapixels"),
    ],
    ids=["empty", "html", "eps", "large", "huge"],
)
def test_a_bad_file_gives_the_cause_and_not_its_name(tmp_path, content, cause):
    (tmp_path / "bad.jpg").write_bytes(content)
    with pytest.raises(PictureError, match=cause) as caught:
        load_picture(tmp_path / "bad.jpg")
    assert "bad.jpg" not in str(caught.value)


@pytest.mark.parametrize("format", FORMATS)
def test_a_cut_off_file_is_refused(format):
    file = encode(draw(), format)
    with pytest.raises(PictureError, match="cut off"):
        load_picture(file[: len(file) * 3 // 4])


def test_paths_that_are_not_files(tmp_path):
    for path, cause in [(tmp_path / "none.jpg", "no such file"), ("a\0b", "no such file"), (tmp_path, "a folder")]:
        with pytest.raises(PictureError, match=cause):
            load_picture(path)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_does_not_hang(tmp_path):
    os.mkfifo(tmp_path / "pipe.jpg")
    with pytest.raises(PictureError, match="not a regular file"):
        load_picture(tmp_path / "pipe.jpg")


def test_no_permission(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    draw().save(tmp_path / "a.png")
    # File modes do not stop root, who runs the tests in many containers.
    monkeypatch.setattr("pathlib.Path.open", refuse)
    with pytest.raises(PictureError, match="no permission"):
        load_picture(tmp_path / "a.png")


def test_200_megapixels_pass_more_are_refused_and_nothing_is_printed_or_needs_torch(tmp_path):
    jpeg = encode(Image.new("L", (16320, 16), 90), "JPEG", restart_marker_rows=1)
    # Decoders fill in the rows that a JPEG lacks, so a taller header makes a large photo cheaply.
    (tmp_path / "phone").write_bytes(jpeg.replace(struct.pack(">HH", 16, 16320), struct.pack(">HH", 12240, 16320)))
    (tmp_path / "larger").write_bytes(png(20_000, 20_000, 8, 0, b""))
    script = """
import contextlib, sys
from expertgate.errors import PictureError
from expertgate.inputs import configure_pillow, load_picture
configure_pillow()
assert load_picture("phone", 32).size == (32, 32)
with contextlib.suppress(PictureError):
    load_picture("larger")
assert "torch" not in sys.modules
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_importing_leaves_the_programs_settings_alone():
    script = """
import warnings, numpy
from PIL import Image, ImageFile
settings = lambda: (Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, list(warnings.filters))
before = settings()
from expertgate.inputs import load_picture
load_picture(Image.new("L", (4, 4)))
assert settings() == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(("format", "limit"), [("JPEG", 1000), ("AVIF", 10_000)])
def test_the_programs_own_pixel_limit_is_kept_and_named(monkeypatch, format, limit):
    file = encode(draw(), format)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", limit)
    with pytest.raises(PictureError, match=r"Pillow's limit.*configure_pillow"):
        load_picture(file)


@pytest.mark.filterwarnings("ignore")
@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.sampled_from(["JPEG", "PNG", "GIF", "WEBP", "TIFF"]), st.integers(0, 10**4), st.integers(0, 255))
def test_a_damaged_file_gives_a_picture_or_a_one_line_error(format, position, byte):
    file = bytearray(encode(draw(12, 8), format))
    file[position % len(file)] = byte
    try:
        image = load_picture(bytes(file), 8)
    except PictureError as error:
        assert "\n" not in str(error)
    else:
        assert (image.mode, image.size) == ("RGB", (8, 8))
