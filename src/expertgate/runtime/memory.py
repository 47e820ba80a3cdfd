"""Memory that Python has freed, given back to the system."""

import ctypes
import sys

_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def give_back() -> None:
    """glibc keeps the gaps that dropped weights leave. Later ones seldom fit them, so the process would only grow."""
    if _TRIM:
        _TRIM(0)
