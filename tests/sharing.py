"""What the whole test run does only once: hash pretrained weights, build a network, and encode the same pixels.

Only the hub's weights are shared. A local file is the test's own, and may be changed or damaged.
"""

import hashlib
from copy import deepcopy
from functools import cache
from uuid import uuid4

import torch
from safetensors.torch import load_file, save_file

from expertgate.encoders import backbones, encoder
from expertgate.encoders import weights as named
from expertgate.engine import loader

_resolve, _download, _create = named.resolve, loader.download, backbones._create
_make, _encode = encoder.Encoder, encoder.Encoder._encode
_resolved, _weights, _networks, _encoders = {}, {}, {}, {}


def _shared_resolve(choice):
    if choice not in _resolved:
        spec, weights = _resolve(choice)
        if not spec.revision:
            return spec, weights
        _resolved[choice] = spec, _weights.setdefault(spec.weights, weights)
    return _resolved[choice]


@cache
def _shared_download(spec):
    return _weights.setdefault(spec.weights, _download(spec))


def _shared_encoder(spec, weights, device, precision=None):
    if not spec.revision:
        return _make(spec, weights, device, precision)
    if (key := (spec, device, precision)) not in _encoders:
        _encoders[key] = _make(spec, weights, device, precision)
    return _encoders[key]


def _copied_network(spec, **options):
    """timm draws random weights before it loads any, which takes far longer than a copy."""
    if not spec.revision or torch.get_default_device().type == "meta":
        return _create(spec, **options)
    key = spec, *(option for option in options.items() if option[0] != "pretrained_cfg_overlay")
    if key not in _networks:
        network = _create(spec, **options)
        getattr(network, "pretrained_cfg", {}).pop("state_dict", None)
        _networks[key] = network
    return deepcopy(_networks[key])


def share_features(patch, folder):
    """They are kept in files, where the other workers find them too."""

    def remembered(self, pixels, trunk):
        if trunk or torch.compiler.is_exporting() or pixels.device.type != "cpu" or self not in _encoders.values():
            return _encode(self, pixels, trunk)
        # The key is the whole piece that the network is given, so a picture among other neighbours is encoded again.
        setting = repr((self.spec, self.device, self.precision, pixels.shape, pixels.stride()))
        file = folder / hashlib.sha256(setting.encode() + pixels.numpy().tobytes()).hexdigest()
        if not file.exists():
            save_file({"features": _encode(self, pixels, trunk)[0]}, draft := folder / uuid4().hex)
            draft.replace(file)
        return load_file(file)["features"], torch.empty(len(pixels), 0)

    folder.mkdir(exist_ok=True)
    patch(_make, "_encode", remembered)


_SWAPS = [
    (named, "resolve", _resolve, _shared_resolve),
    (encoder, "resolve", _resolve, _shared_resolve),
    (loader, "download", _download, _shared_download),
    (loader, "Encoder", _make, _shared_encoder),
    (backbones, "_create", _create, _copied_network),
]


def share_encoders(patch=setattr):
    for owner, name, _, shared in _SWAPS:
        patch(owner, name, shared)


def stop_sharing(patch):
    for owner, name, real, _ in _SWAPS:
        patch(owner, name, real)
    patch(_make, "_encode", _encode)
