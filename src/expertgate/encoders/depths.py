"""What a backbone gives."""

from typing import NamedTuple

from torch import Tensor


class Depths(NamedTuple):
    """Feature maps (pictures, channels, height, width), shallowest first, and a summary (pictures, channels).

    `trunk` is what a vision transformer's last blocks take in: (pictures, tokens, channels).
    """

    maps: list[Tensor]
    summary: Tensor
    trunk: Tensor | None = None


def ends(blocks: int) -> tuple[int, int, int]:
    """A vision transformer is read at a half, three quarters and all of its depth."""
    return blocks // 2, blocks * 3 // 4, blocks
