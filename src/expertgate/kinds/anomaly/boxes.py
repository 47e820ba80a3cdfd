"""Boxes around the faults in a heat map."""

import math

from torch import Tensor
from torch.nn.functional import interpolate

FAINT = 0.25
FINER = 7  # It is odd, so that each patch's centre keeps its own heat.


def boxes(heat: Tensor, width: int, height: int) -> list[list[int]]:
    """[left, top, right, bottom] in a picture of that size, for each region whose heat is above 0, the hottest first.

    A fault also warms the rest of the picture. So what is `FAINT` beside the hottest does not count, and a box holds
    only what is half as hot as its region's peak, with all of the peak's patch: the fault may lie anywhere in that.
    """
    from scipy import ndimage  # It is slow to import, and good parts do without.

    fine = interpolate(heat[None, None], scale_factor=FINER, mode="bilinear")[0, 0].numpy()
    regions, count = ndimage.label(fine > max(FAINT * fine.max(), 0))
    peaks = ndimage.maximum(fine, regions, range(count + 1))
    hot = regions * (fine >= peaks[regions] / 2)
    for number, peak in enumerate(ndimage.maximum_position(fine, regions, range(1, count + 1)), 1):
        hot[*(slice(at - at % FINER, at - at % FINER + FINER) for at in peak)] = number
    cores = ndimage.find_objects(hot)
    x, y = width / fine.shape[1], height / fine.shape[0]
    return [
        [
            int(x * across.start),
            int(y * down.start),
            min(math.ceil(x * across.stop), width),
            min(math.ceil(y * down.stop), height),
        ]
        for _, (down, across) in sorted(zip(peaks[1:], cores, strict=True), key=lambda pair: -pair[0])
    ]
