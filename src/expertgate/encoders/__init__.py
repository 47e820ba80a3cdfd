"""The frozen network that turns pictures into features."""

from expertgate.encoders.encoder import Encoded, Encoder, open_encoder
from expertgate.encoders.weights import DEFAULT, RESNET, download, resolve
