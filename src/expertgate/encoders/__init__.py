"""The frozen network that turns pictures into features."""

from expertgate.encoders.encoder import Encoded, Encoder, open_encoder
from expertgate.encoders.stages import DEFAULT, resolve_stages
from expertgate.encoders.weights import RESNET, SMALL, download, resolve
