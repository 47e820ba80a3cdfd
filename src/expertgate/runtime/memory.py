"""Memory that Python has freed, given back to the system."""

import ctypes
import platform


def give_back() -> None:
    """glibc keeps the gaps that dropped weights leave. Later ones seldom fit them, so the process would only grow."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
