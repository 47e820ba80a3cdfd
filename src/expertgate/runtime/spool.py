"""Rows of a tensor kept on disk, so that memory does not grow with the number of pictures."""

import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

import torch
from torch import Tensor

from expertgate.errors import DataError


class Spool:
    """Indexed like a tensor along its first axis: `spool[:]` is all of it, `spool[rows]` the chosen rows.

    The file has no name, so nothing of the pictures outlives the process, however that ends.
    """

    def __init__(self) -> None:
        with _writing():
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._like = torch.empty(0)
        self._length = 0
        self._reading = Lock()

    def append(self, rows: Tensor) -> None:
        content = _bytes(rows.cpu().contiguous())
        with _writing():
            self._file.seek(0, 2)
            while content:
                content = content[self._file.write(content) :]
        self._like = torch.empty(0, *rows.shape[1:], dtype=rows.dtype)
        self._length += len(rows)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, rows: Tensor | slice) -> Tensor:
        chosen = torch.arange(self._length)[rows].tolist()
        result = self._like.new_empty(len(chosen), *self._like.shape[1:])
        with self._reading:
            for row, position in zip(result, chosen, strict=True):
                self._file.seek(position * row.nbytes)
                self._file.readinto(_bytes(row))
        return result


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"cannot write a working file in {tempfile.tempdir or 'a temporary folder'}: {error.strerror}."
        raise DataError(cause, "Free some space, or point TMPDIR at a larger disk.") from error


def _bytes(tensor: Tensor) -> memoryview:
    return tensor.view(-1).view(torch.uint8).numpy().data
