"""A bank in memory: its encoder and gates, and as many experts as the budget holds."""

from expertgate.loaded.loader import Loader
from expertgate.loaded.snapshot import Snapshot

__all__ = ["Loader", "Snapshot"]
