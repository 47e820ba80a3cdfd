"""The masks of faulty pictures, in MVTec's layout."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray

from expertgate.inputs import Item
from expertgate.inputs.names import has_picture_suffix, printable
from expertgate.inputs.walking import Files, paths_under


@dataclass(frozen=True, kw_only=True)
class Masked(Item):
    masks: tuple[Item, ...]

    def faults(self) -> NDArray[np.bool]:
        """(height, width): where any of its masks is bright. Raises `PictureError`."""
        pictures = [one.load().convert("L") for one in self.masks]
        each = [np.asarray(one.resize(pictures[0].size)) for one in pictures]
        return np.asarray(np.any([one > one.max() / 2 for one in each], axis=0))


class Masks:
    """Those of test/FAULT/1.jpg are ground_truth/FAULT/1_mask.png or 1.png, or the pictures in the folder 1/ there."""

    def __init__(self, files: Files) -> None:
        self._files, self._beside = files, cache(self._find)

    def with_masks(self, item: Item) -> Item:
        path = PurePath(item.name)
        masks = self._beside(path.parent).get(path.stem)
        return Masked(**vars(item), masks=tuple(masks)) if masks else item

    def _find(self, pictures: PurePath) -> dict[str, list[Item]]:
        found, folder = defaultdict(list), pictures.parent.parent / "ground_truth" / pictures.name
        with suppress(OSError):
            for path, is_folder in self._files.entries(str(folder)):
                name = PurePath(printable(path))
                for mask in filter(has_picture_suffix, paths_under(path, self._files) if is_folder else [path]):
                    found[name.name if is_folder else name.stem.removesuffix("_mask")].append(
                        self._files.item(mask, None)
                    )
        return found
