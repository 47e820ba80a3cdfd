"""How sure a measured share is."""

import math

Interval = tuple[float, float]
"""The least and the most that a share is likely to be, with 95% confidence."""

_Z = 1.96


def interval(share: float, trials: float) -> Interval:
    """Agresti and Coull's, widened to whole points. `trials` counts independent ones: a burst of shots is one."""
    middle = (share * trials + _Z**2 / 2) / (trials + _Z**2)
    half = _Z * math.sqrt(middle * (1 - middle) / (trials + _Z**2))
    return max(0, math.floor(100 * (middle - half))) / 100, min(100, math.ceil(100 * (middle + half))) / 100


def with_interval(share: float | None, bounds: Interval | None) -> str | None:
    """As in "93.4% (89-96)"."""
    if share is None:
        return None
    return f"{share:.1%}" + (f" ({100 * bounds[0]:.0f}-{100 * bounds[1]:.0f})" if bounds else "")
