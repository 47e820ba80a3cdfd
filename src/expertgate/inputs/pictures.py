"""One picture, in whatever form, as upright RGB."""

import io
import math
import os
import re
import stat
import struct
import sys
import warnings
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from expertgate.errors import PictureError
from expertgate.inputs.arrays import array_to_image, is_array, to_eight_bits
from expertgate.inputs.raw import refuse_preview, refuse_raw
from expertgate.runtime.locks import ProcessLock

if TYPE_CHECKING:
    import torch

type Picture = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any] | torch.Tensor

MAX_PIXELS = 250_000_000
"""Above a 200-megapixel phone photo, and about a gigabyte once decoded."""
MAX_SIDE = 100_000
"""Resizing and tiling take memory by the side, however few the pixels are. A JPEG file has at most 65,535."""
MAX_FILE_BYTES = 2 * 10**9
"""Such a picture in 16 bits, uncompressed. Some decoders read the whole file before they look at it."""

# Raster formats only: left to itself, Pillow hands EPS files to Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF", "JPEG2000", "PPM")
_TOO_LARGE = f"the picture has more than {MAX_PIXELS // 10**6} megapixels.", "Scale it down."

# A JPEG decoded at 1.5 times the size needed, and then resized, is within a grey level or so of the full decode.
_DRAFT_MARGIN = 1.5

# Pillow reads a caller's image from its file on first use, and one image may be given to several threads.
_CALLERS_IMAGES = ProcessLock()

# Malformed EXIF is common, raises nearly every built-in type, and is no reason to refuse good pixels.
_BAD_EXIF = ArithmeticError, AttributeError, LookupError, SyntaxError, TypeError, ValueError, struct.error

pillow_heif.register_heif_opener()


def configure_pillow() -> None:
    """Let Pillow decode up to `MAX_PIXELS`, and stop its warnings about metadata.

    Pillow has these settings only for the whole process, so this is for a program to call, never for the library.
    """
    Image.MAX_IMAGE_PIXELS = 2 * MAX_PIXELS  # The AVIF decoder stops at half of it.
    warnings.filterwarnings("ignore", module=r"PIL\.")


def load_picture(picture: Picture, size: int | None = None) -> Image.Image:
    """A new, upright RGB image; with `size`, squeezed to that square.

    Raises `PictureError`, whose message leaves it to the caller to name the picture.
    """
    try:
        image = _read(picture, size)
    except PictureError, MemoryError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise _past_pillows_limit() from error
    except UnidentifiedImageError as error:
        cause = "not a picture that can be read."
        raise PictureError(cause, "Use a whole, grey or RGB JPEG, PNG, WebP, TIFF, BMP, GIF, HEIC or AVIF.") from error
    except Exception as error:  # Decoders raise nearly every built-in type on a damaged file.
        raise PictureError("the picture is cut off or damaged.", "Copy or export it again.") from error
    if 0 in image.size:
        raise PictureError("the picture has no pixels.")
    check_pixels(*image.size)
    image = image.copy() if size is None else squeeze(image, size)
    # An orientation or a colour profile that came with the file no longer describes these pixels.
    image.info = {name: value for name, value in image.info.items() if name == "taken" and type(value) is float}
    return image


def squeeze(image: Image.Image, size: int) -> Image.Image:
    return image.resize((size, size), Image.Resampling.BICUBIC)


def check_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise PictureError(*_TOO_LARGE)
    if max(width, height) > MAX_SIDE:
        raise PictureError(f"the picture has a side of more than {MAX_SIDE:,} pixels.", "Scale it down, or cut it up.")


def _past_pillows_limit() -> PictureError:
    if (Image.MAX_IMAGE_PIXELS or 0) >= 2 * MAX_PIXELS:
        return PictureError(*_TOO_LARGE)
    allow = f"call expertgate.inputs.configure_pillow() to allow {MAX_PIXELS // 10**6} megapixels"
    return PictureError("the picture is past Pillow's limit on pixels.", f"Scale it down, or {allow}.")


def is_picture_file(content: bytes) -> bool:
    """By its header alone. One that is too large to open is a picture still."""
    try:
        Image.open(io.BytesIO(content), formats=_FORMATS)
    except Exception as error:  # As in `load_picture`, which will name the cause.
        return not isinstance(error, UnidentifiedImageError)
    return True


def _read(picture: object, size: int | None) -> Image.Image:
    if isinstance(picture, str | os.PathLike):
        with open_file(os.fsdecode(picture)) as file:
            return _decode(file, size)
    if isinstance(picture, bytes | bytearray | memoryview):
        return _decode(io.BytesIO(picture), size)
    if isinstance(picture, Image.Image):
        with _CALLERS_IMAGES:
            refuse_preview(getattr(picture, "tag_v2", {}))
            try:
                image = picture.copy()
            except (AssertionError, AttributeError, ValueError) as error:
                raise PictureError("the PIL image is closed.", "Give its path, or a copy made while open.") from error
        return _to_rgb(_turn_upright(image), _zero_is_white(picture))
    if is_array(picture):
        return _to_rgb(array_to_image(picture))
    cause = f"{type(picture).__name__} is not a picture."
    raise PictureError(cause, "Give a path, a file's bytes, a PIL image, an array or a tensor.")


def open_file(path: str) -> IO[bytes]:
    try:
        mode = os.stat(path).st_mode  # noqa: PTH116 (`Path` takes "" for the current folder)
        if stat.S_ISDIR(mode):
            raise PictureError("a folder, not a picture.")
        # Opening a pipe would wait for a writer for ever.
        if not stat.S_ISREG(mode):
            raise PictureError("not a regular file.", "Save the picture to a file first.")
        return Path(path).open("rb")
    except (FileNotFoundError, NotADirectoryError, ValueError) as error:
        raise PictureError("no such file or folder.", "Check the path.") from error
    except PermissionError as error:
        raise PictureError("no permission to read it.", "Check its owner and mode.") from error
    except OSError as error:
        raise PictureError(f"cannot be read: {error.strerror}.") from error


def _decode(file: IO[bytes], size: int | None) -> Image.Image:
    if not file.read(1):
        raise PictureError("the file is empty.", "Copy or export it again.")
    if file.seek(0, os.SEEK_END) > MAX_FILE_BYTES:
        cause = f"the file is larger than {MAX_FILE_BYTES // 10**9} GB, which no picture needs."
        raise PictureError(cause, "Scale it down.")
    refuse_raw(file)
    image = Image.open(file, formats=_FORMATS)
    check_pixels(*image.size)
    # Past this, the AVIF decoder fails as it does on a damaged file.
    if image.format == "AVIF" and 2 * image.width * image.height > (Image.MAX_IMAGE_PIXELS or math.inf):
        raise _past_pillows_limit()
    # For HEIC, `draft` would swap the picture for its embedded thumbnail.
    if size is not None and image.format in ("JPEG", "MPO"):
        image.draft(None, (round(size * _DRAFT_MARGIN),) * 2)
    raw_mode = _raw_mode(image.tile[0]) if image.format in ("PNG", "TIFF") else ""
    _note_time(_turn_upright(image))
    # Pillow keeps only the high byte of 16-bit colour, which is next to black for 10 to 14 bits of data.
    if re.fullmatch("RGB[AX]?;16[BLN]", raw_mode) and (pixels := np.array(image))[..., :3].max() < 2**6:
        pixels[..., :3] = to_eight_bits(pixels[..., :3].astype(np.uint16) << 8 | _low_bytes(file, raw_mode)[..., :3])
        return _to_rgb(Image.fromarray(pixels))
    return _to_rgb(image, _zero_is_white(image))


def _raw_mode(tile: ImageFile._Tile) -> str:
    return str(tile.args[0] if isinstance(tile.args, tuple) else tile.args)


def _low_bytes(file: IO[bytes], raw_mode: str) -> NDArray[np.uint8]:
    """Told the opposite byte order, Pillow keeps the other byte of each sample."""
    image = Image.open(file, formats=_FORMATS)
    little_endian = raw_mode.endswith(("L", "N") if sys.byteorder == "little" else "L")
    swapped = raw_mode[:-1] + ("B" if little_endian else "L")
    image.tile = [t._replace(args=(swapped, *t.args[1:]) if isinstance(t.args, tuple) else swapped) for t in image.tile]
    return np.asarray(_turn_upright(image))


def _turn_upright(image: Image.Image) -> Image.Image:
    image.load()
    with suppress(*_BAD_EXIF):
        ImageOps.exif_transpose(image, in_place=True)
    return image


def _note_time(image: Image.Image) -> None:
    """The camera's clock, in seconds. Its zone is unknown, and only differences matter."""
    with suppress(*_BAD_EXIF, OSError):
        clock = image.getexif().get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal]
        image.info["taken"] = datetime.strptime(clock[:19], "%Y:%m:%d %H:%M:%S").replace(tzinfo=UTC).timestamp()


def _zero_is_white(image: Image.Image) -> bool:
    """As in some X-rays. Pillow inverts such a TIFF only up to eight bits."""
    return getattr(image, "tag_v2", {}).get(ExifTags.Base.PhotometricInterpretation) == 0


def _to_rgb(image: Image.Image, zero_is_white: bool = False) -> Image.Image:
    # `convert` would clip these modes at 255 instead of scaling them.
    if image.mode.startswith(("I", "F")):
        samples = np.asarray(image)
        grey = 255 - to_eight_bits(samples) if zero_is_white else to_eight_bits(samples)
        if "transparency" in image.info:
            grey[samples == image.info["transparency"]] = 255
        return Image.fromarray(grey).convert("RGB")
    if image.has_transparency_data:
        see_through = image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(see_through, mask=see_through)
    return image if image.mode == "RGB" else image.convert("RGB")
