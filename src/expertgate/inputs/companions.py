"""What lies beside pictures and is no example: their sidecars and their masks."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from string import ascii_lowercase
from typing import Literal

import numpy as np
from PIL import Image

from expertgate.errors import PictureError
from expertgate.inputs.names import has_picture_suffix, is_container, last_name, words
from expertgate.inputs.walking import Files, paths_under

SIDECAR, MASK = "sidecars of pictures", "masks"

_MASK_WORDS = "masks?|segs?|segmaps?|segmentations?|gt|labels?|annotations?|trimaps?|mattes?|alpha|depth"
_IN_A_NAME = re.compile(rf"(?<![a-z])({_MASK_WORDS})(?![a-z])")
_FOLDER = re.compile(rf"(.* )?({_MASK_WORDS}|ground ?truths?)( .*)?")
_SIDE_WORDS = re.compile(r"(?<![a-z])(image|img|rgb|sat|photo|input|raw|orig|original)(?![a-z])")
_FEW_COLOURS = 32
_MOST_REMEMBERED = 500_000

type _Look = Literal["mask", "grey", "photo"]


class Companions:
    """`files` is the same folders without them.

    Names only make suspects, as "mask" may be a class. The first suspect of each sort is looked at, for all of them.
    """

    def __init__(self, everything: Files) -> None:
        self.everything = everything
        self.files = everything._replace(entries=self._entries)
        self._verdicts: dict[tuple[object, ...], bool] = {}
        self._listed, self._room = dict[str, list[tuple[str, bool]]](), 0

    def among(self, entries: list[tuple[str, bool]]) -> dict[str, str]:
        """Those of one folder's entries that are companions, each with what it is."""
        start = len(entries[0][0]) - len(os.path.basename(entries[0][0])) if entries else 0  # noqa: PTH119
        names = {path: path[start:].lower() for path, is_folder in entries if not is_folder}
        pictures = {path: name for path, name in names.items() if has_picture_suffix(name)}
        found = dict.fromkeys(_sidecars(names, pictures), SIDECAR)
        folders = [path for path, is_folder in entries if is_folder]
        masks = *self._named(pictures), *self._twins(pictures), *self._folders(folders, list(pictures))
        return found | dict.fromkeys(masks, MASK)

    @contextmanager
    def remembering(self) -> Iterator[None]:
        """Working out a layout lists each folder many times. Afterwards nothing is held, however many files it has."""
        self._room = _MOST_REMEMBERED
        try:
            yield
        finally:
            self._room, self._listed = 0, {}

    def _entries(self, folder: str) -> list[tuple[str, bool]]:
        if (entries := self._listed.get(folder)) is None:
            if aside := self.among(entries := self.everything.entries(folder)):
                entries = [entry for entry in entries if entry[0] not in aside]
            if self._room > 0:
                self._listed[folder], self._room = entries, self._room - len(entries)
        return entries

    def _named(self, pictures: dict[str, str]) -> Iterator[str]:
        """As 1_mask.png and 1_mask_2.png are, beside 1.jpg."""
        if not _IN_A_NAME.search("/".join(pictures.values())):
            return
        stems = {path: name.rpartition(".")[0] for path, name in pictures.items()}
        others = [path for path, stem in stems.items() if not _IN_A_NAME.search(stem)]
        partners = {_key(stems[path]) for path in others}
        for path, stem in stems.items() if others else ():
            if word := _IN_A_NAME.search(stem):
                has_partner = _key(stem) in partners or _key(stem[: word.start()]) in partners
                if (sort := (word[0], pictures[path].rpartition(".")[2], has_partner)) not in self._verdicts:
                    self._verdicts[sort] = (
                        self._look(path) != "photo" if has_partner else self._is_mask_of(path, others[0])
                    )
                if self._verdicts[sort]:
                    yield path

    def _twins(self, pictures: dict[str, str]) -> Iterator[str]:
        """As 1.png or 1_lesion.png is beside 1.jpg, if most of the pictures have such a twin."""
        owners, sorts = dict[str, str](), defaultdict[tuple[str, str], dict[str, str]](dict)
        for path in sorted(pictures, key=lambda path: (pictures[path].endswith(".png"), ".jp" not in pictures[path])):
            owners.setdefault(pictures[path].rpartition(".")[0], path)
        for path, name in pictures.items():
            stem, _, suffix = name.rpartition(".")
            start = stem if owners[stem] != path else stem.rstrip(ascii_lowercase).rstrip(" _-.")
            if owners.get(start, path) != path:
                sorts[stem.removeprefix(start), suffix][path] = owners[start]
        originals = len(pictures) - sum(map(len, sorts.values()))
        for sort, twins in sorts.items():
            if 2 * len(twins) > originals:
                if sort not in self._verdicts:
                    self._verdicts[sort] = self._is_mask_of(*next(iter(twins.items())))
                yield from twins if self._verdicts[sort] else ()

    def _folders(self, folders: list[str], pictures: list[str]) -> Iterator[str]:
        """As masks/ is beside images/ or, if what it holds looks the part, beside any other pictures."""
        suspects = {path: name for path in folders if _FOLDER.fullmatch(name := " ".join(words(last_name(path))))}
        others = [path for path in folders if path not in suspects]
        for path, name in suspects.items():
            if (mask := self._first(path)) is None:
                continue
            if (sort := ("folder", name)) not in self._verdicts:
                beside = next(filter(None, map(self._first, others)), pictures[0] if pictures else None)
                if beside is None:
                    continue
                by_name = any(is_container(last_name(other)) for other in others)
                self._verdicts[sort] = by_name or self._is_mask_of(mask, beside)
            if self._verdicts[sort] and (others or pictures):
                yield path

    def _first(self, folder: str) -> str | None:
        return next(filter(has_picture_suffix, paths_under(folder, self.everything)), None)

    def _is_mask_of(self, mask: str, picture: str) -> bool:
        return self._look(mask) == "mask" != self._look(picture)

    def _look(self, path: str) -> _Look | None:
        """A mask has few colours or, with soft edges or as a JPEG file, is nearly all black and white."""
        with suppress(PictureError):
            small = self.everything.item(path, None).load().resize((128, 128), Image.Resampling.NEAREST)
            pixels = np.asarray(small)
            is_grey = np.ptp(pixels, axis=2).max() <= 2
            if small.getcolors(_FEW_COLOURS) or (is_grey and ((pixels < 16) | (pixels > 239)).mean() > 0.95):
                return "mask"
            return "grey" if is_grey else "photo"
        return None


def _sidecars(names: dict[str, str], pictures: dict[str, str]) -> Iterator[str]:
    """As 1.xmp, 1.txt, 1.cr2 and 1.jpg.json are, beside 1.jpg."""
    if len(names) > len(pictures):
        owners = {*pictures.values(), *(name.rpartition(".")[0] for name in pictures.values())}
        for path, name in names.items():
            stem, _, suffix = name.rpartition(".")
            if path not in pictures and stem in owners and suffix[:1].isalpha():
                yield path


def _key(stem: str) -> str:
    """What a picture's name and its mask's have in common."""
    return " ".join(re.findall(r"[^\W_]+", _SIDE_WORDS.sub("", _IN_A_NAME.sub("", stem))))
