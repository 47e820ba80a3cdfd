"""The bank on disk. Nothing here imports torch."""

from expertgate.store.folder import Store
from expertgate.store.manifest import EncoderSpec, Manifest, Part, Setup, TaskRecord

__all__ = ["EncoderSpec", "Manifest", "Part", "Setup", "Store", "TaskRecord"]
