"""The bank on disk. Nothing here imports torch."""

from expertgate.store.damage import StaleError
from expertgate.store.folder import Store, afresh
from expertgate.store.manifest import GENERALIST, EncoderSpec, Manifest, Part, Setup, TaskRecord

MEMORY = 1024
"""How many megabytes of a bank's experts are kept in memory, unless the user says otherwise."""
