"""How well faults are found: picture by picture, and pixel by pixel where there are masks."""

from collections import Counter
from typing import cast

import numpy as np
from numpy.typing import NDArray

from expertgate.errors import DataError, PictureError
from expertgate.kinds import Outcome, Scorer
from expertgate.kinds.anomaly.masks import Masked
from expertgate.kinds.anomaly.verdicts import ANOMALOUS, GOOD
from expertgate.results.heat import enlarged

BINS, WIDEST = 4096, 6  # Pixels are counted by the arsinh of their heat, between -WIDEST and WIDEST.
PRO_UP_TO = 0.3  # Of false alarms among the good pixels.


class Inspection(Scorer):
    def __init__(self) -> None:
        self._scores, self._wrong = {GOOD: list[float](), ANOMALOUS: list[float]()}, Counter[str]()
        self._pixels = Pixels()

    def add(self, outcome: Outcome) -> None:
        item, answer, truth = outcome.item, outcome.answer, str(outcome.item.label)
        assert answer.heat is not None and outcome.given is not None
        self._scores[truth].append(cast("float", answer.extra["score"]))
        self._wrong[truth] += answer.label != truth
        if truth == GOOD:
            self._pixels.add(answer.heat, np.zeros(outcome.given.shape[1:], bool))
        elif isinstance(item, Masked):
            try:
                self._pixels.add(answer.heat, item.faults())
            except PictureError as error:
                raise DataError(f"a mask of {item.name} cannot be read: {error.cause}", "Mend or remove it.") from error

    def measures(self) -> dict[str, float]:
        good, faulty = self._scores.values()
        found = {"auroc": auroc(good, faulty)} if good and faulty else {}
        for name, truth in ("false_alarms", GOOD), ("misses", ANOMALOUS):
            found |= {name: self._wrong[truth] / len(self._scores[truth])} if self._scores[truth] else {}
        return found | self._pixels.measures()


def auroc(good: list[float], faulty: list[float]) -> float:
    """The probability that a faulty picture scores above a good one."""
    from scipy.stats import mannwhitneyu  # It is slow to import, and answering does without.

    return float(mannwhitneyu(faulty, good, method="asymptotic").statistic) / (len(good) * len(faulty))


class Pixels:
    """Histograms of heat, so that memory does not grow with the pictures."""

    def __init__(self) -> None:
        self._good, self._faulty, self._by_region = np.zeros((3, BINS))

    def add(self, heat: NDArray[np.float32], faults: NDArray[np.bool]) -> None:
        from scipy import ndimage

        levels = (np.arcsinh(enlarged(heat, faults.shape[::-1])) + WIDEST) * (BINS / (2 * WIDEST))
        bins, regions = levels.clip(0, BINS - 1).astype(int), ndimage.label(faults, np.ones((3, 3)))[0][faults]
        self._good += np.bincount(bins[~faults], minlength=BINS)
        self._faulty += np.bincount(bins[faults], minlength=BINS)
        self._by_region += np.bincount(bins[faults], 1 / np.bincount(regions)[regions], BINS)

    def measures(self) -> dict[str, float]:
        """PRO (Bergmann et al., 2020) is the mean share found of each fault, over false alarms up to `PRO_UP_TO`."""
        if not (self._good.any() and self._faulty.any()):
            return {}
        counts = self._good, self._faulty, self._by_region
        alarms, found, overlap = (np.append(0, one[::-1].cumsum()) / one.sum() for one in counts)
        pro = np.interp(np.linspace(0, PRO_UP_TO, 1000), alarms, overlap).mean()
        return {"pixel_auroc": float(np.trapezoid(found, alarms)), "pro": float(pro)}
