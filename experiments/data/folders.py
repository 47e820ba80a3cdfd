"""Tasks in class folders."""

from experiments.cache import digest
from expertgate import DataError

REFERENCE = "imagenet-sample"


class Folders:
    """ROOT/classify/TASK/{train,test}/CLASS/, and general photos in ROOT/imagenet-sample/."""

    def __init__(self, root):
        self._root = existing(root)
        self.name = root.resolve().name
        self.identity = fingerprint(existing(root / "classify"), self.reference())

    def split(self, task, split):
        return existing(self._root / "classify" / task / split)

    def reference(self):
        return existing(self._root / REFERENCE)


def existing(folder):
    if not folder.is_dir():
        raise DataError(f"there is no folder {folder}. Check the path; --help shows the layout.")
    return folder


def fingerprint(*folders):
    """A digest of the files' names and sizes, so that results for other pictures are never resumed."""
    listing = [
        sorted((str(path.relative_to(folder)), path.stat().st_size) for path in folder.rglob("*") if path.is_file())
        for folder in folders
    ]
    return digest(listing)
