"""The frozen network that turns pictures into features."""

from expertgate.encoders.encoder import Encoded, Encoder
from expertgate.encoders.weights import DEFAULT, download, resolve

__all__ = ["DEFAULT", "Encoded", "Encoder", "download", "resolve"]
