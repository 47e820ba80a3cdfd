"""A camera's RAW files. Most are TIFF files whose first picture is a small preview, which is all that Pillow sees."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import IO, Any

from PIL.ExifTags import Base
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from expertgate.errors import PictureError

_SIGNATURES = {
    "CR2": rb"II\*\0.{4}CR\x02",
    "CR3": rb".{4}ftypcrx ",
    "IIQ": rb"II\*\0.{4}IIII",
    "ORF": rb"IIR[OS]|MMOR",
    "RAF": rb"FUJIFILMCCD-RAW",
    "RW2": rb"IIU\0",
}
_FROM_A_SENSOR = (32803, 34892)  # A colour filter array, and linear raw, as photometric interpretations.
_MOST_DIRECTORIES = 16
_EXPORT = "Export it as JPEG, PNG or TIFF."


def refuse_raw(file: IO[bytes]) -> None:
    file.seek(0)
    header = file.read(16)
    for name, signature in _SIGNATURES.items():
        if re.match(signature, header, re.DOTALL):
            raise PictureError(f"a camera's RAW file ({name}), which is not decoded.", _EXPORT)
    if len(header) >= 8 and header.startswith((b"II*\0", b"MM\0*")):
        for position, tags in enumerate(_directories(file, header[:8])):
            (_refuse_sensor_data if position else refuse_preview)(tags)


def refuse_preview(tags: Mapping[int, Any]) -> None:
    """By the tags of a TIFF file's first picture, which are all that an open image has."""
    _refuse_sensor_data(tags)
    if tags.get(Base.NewSubfileType) == 1 and Base.SubIFDs in tags:
        raise PictureError("a camera's RAW file, or another TIFF of which only the preview can be read.", _EXPORT)


def _refuse_sensor_data(tags: Mapping[int, Any]) -> None:
    if Base.DNGVersion in tags:
        raise PictureError("a camera's RAW file (DNG), which is not decoded.", _EXPORT)
    if tags.get(Base.PhotometricInterpretation) in _FROM_A_SENSOR:
        raise PictureError("a camera's RAW file (such as NEF, ARW or PEF), which is not decoded.", _EXPORT)


def _directories(file: IO[bytes], header: bytes) -> Iterator[ImageFileDirectory_v2]:
    """The tags of the first pictures: those that follow one another, and those that hang below them."""
    offsets: list[Any] = [ImageFileDirectory_v2(header).next]
    for _ in range(_MOST_DIRECTORIES):
        if offsets:
            with suppress(OSError, TypeError, ValueError):  # A bad offset is no reason to refuse good pixels.
                file.seek(offsets.pop(0))
                (tags := ImageFileDirectory_v2(header)).load(file)
                yield tags
                below = tags.get(Base.SubIFDs, ())
                offsets += filter(None, [*(below if isinstance(below, tuple) else [below]), tags.next])
