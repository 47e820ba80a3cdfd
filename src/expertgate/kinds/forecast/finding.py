"""The clips in folders, video files and frames in memory."""

import os
import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import count, groupby
from pathlib import Path
from typing import Any

from natsort import natsorted, ns
from PIL import Image

from expertgate.errors import DataError, PictureError
from expertgate.inputs import Item
from expertgate.inputs.arrays import is_array, is_batch, is_stack
from expertgate.inputs.datasets import taken
from expertgate.inputs.examples import refuse_address
from expertgate.inputs.finding import is_single, single_item
from expertgate.inputs.items import file_item
from expertgate.inputs.layout import choose_split
from expertgate.inputs.names import has_archive_suffix, has_picture_suffix, has_video_suffix, printable
from expertgate.inputs.pictures import is_picture_file
from expertgate.inputs.splits import Split
from expertgate.inputs.walking import as_folder, as_path, is_folder, list_folder
from expertgate.kinds.forecast.clips import GIVEN, Clip, Clips, Frames
from expertgate.runtime.addresses import elsewhere, shown


def read_clips(data: object, labels: object, *, split: Split) -> Clips:
    """Understand `data`, without decoding it. Raises `DataError`."""
    if labels is not None:
        raise DataError("clips need no labels: their later frames are the answer.", "Leave out labels.")
    if not isinstance(data, str | os.PathLike):
        return Clips("clips in memory", list(find_clips(data)))
    refuse_address(path := as_path(data))
    if has_archive_suffix(path) and not is_folder(path):
        raise DataError(f"{printable(path)} is an archive, in which clips are not read.", "Unpack it first.")
    path = choose_split(path, split) if is_folder(path) else path
    return Clips(printable(path), list(find_clips(path)))


def find_clips(inputs: object) -> Iterator[Clip]:
    """The clips in `inputs`, lazily and in order. What cannot be read becomes a clip that fails to load."""
    return _find(inputs, count())


def is_one_clip(inputs: Any, found: list[str]) -> bool:
    """`found` are the names that `find_clips` gave, which saves listing a folder again."""
    if path := as_folder(inputs):
        return found == [printable(path)]
    return _are_frames(inputs) or (not is_array(inputs) and is_single(inputs)) or _is_frame(inputs)


def live_windows(frames: Any) -> Iterator[Frames]:
    """From one clip or an endless iterator of pictures: the last three frames, each time that a new one comes."""
    if isinstance(frames, Iterator):
        recent = deque[Item](maxlen=GIVEN)
        for number, frame in enumerate(taken(frames)):
            recent.append(item := single_item(frame, number))
            if len(recent) == GIVEN:
                yield Frames(item.name, frames=Clip(item.name, tuple(recent)).last)
    else:
        for clip in find_clips(frames):
            yield from clip.windows(GIVEN)


def _find(inputs: Any, positions: Iterator[int]) -> Iterator[Clip]:
    if path := as_folder(inputs):
        clips = _in_folder(path)
        yield next(clips, None) or Clip(printable(path), PictureError("the folder holds no clips.", "Check the path."))
        yield from clips
    elif _are_frames(inputs) or _is_frame(inputs):
        pictures = _in_order(inputs) if _are_frames(inputs) else [inputs]
        frames = [single_item(picture, at) for at, picture in enumerate(pictures)]
        yield Clip(f"#{next(positions)}" if frames[-1].name.startswith("#") else frames[-1].name, frames)
    elif isinstance(inputs, str | os.PathLike):
        if remedy := elsewhere(path := as_path(inputs)):
            yield Clip(printable(shown(path)), PictureError("an address, and not a path on this machine.", remedy))
        else:
            yield Clip(printable(path), path)
    elif isinstance(inputs, bytes | bytearray | memoryview):
        yield Clip(f"#{next(positions)}", bytes(inputs))
    elif isinstance(inputs, Sequence) and not is_single(inputs):
        for are_frames, parts in groupby(inputs, lambda part: _is_frame(part) and not _are_frames(part)):
            for part in [list(parts)] if are_frames else parts:
                yield from _find(part, positions)
    elif is_array(inputs) or not is_single(inputs):
        for part in taken(inputs):
            yield from _find(part, positions)
    else:
        remedy = "Give a video file, a folder of frames or a list of pictures."
        yield Clip(f"#{next(positions)}", PictureError(f"{type(inputs).__name__} is not a clip.", remedy))


def _in_folder(folder: str) -> Iterator[Clip]:
    try:
        entries = natsorted(list_folder(folder), key=lambda entry: Path(entry[0]).name, alg=ns.IGNORECASE)
    except OSError as error:
        yield Clip(printable(folder), PictureError(f"the folder cannot be read: {error.strerror}."))
        return
    frames = [path for path, is_subfolder in entries if not is_subfolder and has_picture_suffix(path)]
    # A cover or a thumbnail is no frame. It has no number among pictures that do, or lies alone beside clips.
    if 2 * len(numbered := [path for path in frames if re.search(r"\d", Path(path).stem)]) > len(frames):
        frames = numbered
    beside_clips = any(is_subfolder or has_video_suffix(path) for path, is_subfolder in entries)
    if len(frames) >= (GIVEN if beside_clips else 1):
        yield Clip(printable(folder), list(map(file_item, frames)))
    for path, is_subfolder in entries:
        if is_subfolder:
            yield from _in_folder(path)
        elif has_video_suffix(path):
            yield Clip(printable(path), path)


def _in_order(frames: Any) -> Any:
    """A shell's *.png and `sorted` put 10.png before 2.png, which nobody means. Any other order is kept."""
    if not all(isinstance(frame, str | os.PathLike) for frame in frames):
        return frames
    paths = [as_path(frame) for frame in frames]
    # Most locales pass over punctuation.
    as_text = sorted(paths), sorted(paths, key=lambda path: re.sub(r"[\W_]", "", path).lower())
    return natsorted(paths, alg=ns.IGNORECASE) if paths in as_text else frames


def _are_frames(value: Any) -> bool:
    if is_array(value):
        return is_stack(value) and len(value) > 0
    return isinstance(value, Sequence) and not is_single(value) and len(value) > 0 and all(map(_is_frame, value))


def _is_frame(value: Any) -> bool:
    if isinstance(value, str | os.PathLike):
        return has_picture_suffix(path := as_path(value)) and not is_folder(path)
    if isinstance(value, bytes | bytearray | memoryview):
        return is_picture_file(bytes(value))
    return isinstance(value, Image.Image) or (is_array(value) and value.ndim <= 3 and not is_batch(value))
