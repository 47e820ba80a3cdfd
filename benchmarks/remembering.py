"""Each picture is encoded once, however many banks learn or answer it, and however often a benchmark is run."""

import dbm.sqlite3
import hashlib
from contextlib import contextmanager
from unittest.mock import patch

import torch

from expertgate.encoders.encoder import Encoded, Encoder


@contextmanager
def remembered_features(out):
    """Within it, banks share encoders, which look features up under `out` by the pixels. Nothing in it may be timed."""
    encode, encoders = Encoder.encode, {}
    out.mkdir(parents=True, exist_ok=True)

    def remembering(self, pixels, *, trunk=False):
        if trunk:
            return encode(self, pixels, trunk=True)
        pixels = self.sized(pixels)
        about = f"{self.spec.describe()} {self.spec.close_up} {self.precision}".encode()
        keys = [hashlib.sha1(about + one.numpy().tobytes()).digest() for one in pixels]
        if new := [row for row, key in enumerate(keys) if key not in known]:
            for row, features in zip(new, encode(self, pixels[new]).features, strict=True):
                known[keys[row]] = features.numpy().tobytes()
        features = torch.stack([torch.frombuffer(bytearray(known[key]), dtype=torch.float32) for key in keys])
        return Encoded(features, pixels, torch.empty(len(pixels), 0))

    def shared(spec, weights, device, precision):
        if (spec, precision) not in encoders:
            encoders[spec, precision] = Encoder(spec, weights, device, precision)
        return encoders[spec, precision]

    with (
        dbm.sqlite3.open(out / "features.sqlite", "c") as known,
        patch.object(Encoder, "encode", remembering),
        patch("expertgate.engine.loader.Encoder", shared),
    ):
        yield
