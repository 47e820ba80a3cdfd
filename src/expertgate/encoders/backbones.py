"""timm networks, built from checked weights and read at three depths."""

from typing import Any, NamedTuple

import safetensors.torch
import timm
import torch
from safetensors import SafetensorError
from timm.models import VisionTransformer
from torch import Tensor, nn

from expertgate.errors import EncoderError
from expertgate.store import EncoderSpec


class Depths(NamedTuple):
    """Feature maps (pictures, channels, height, width) at three depths, and a summary (pictures, channels) of the last.

    `trunk` is what a vision transformer's last blocks take in: (pictures, tokens, channels).
    """

    maps: list[Tensor]
    summary: Tensor
    trunk: Tensor | None = None


def build_network(spec: EncoderSpec, weights: bytes, **options: Any) -> Any:
    """The pretrained network, frozen."""
    config: Any = timm.models.get_pretrained_cfg(spec.model)
    if config.fixed_input_size:
        options["img_size"] = spec.size
    try:
        overlay = {"state_dict": safetensors.torch.load(weights)}
        network = timm.create_model(spec.model, pretrained=True, pretrained_cfg_overlay=overlay, **options)
    except (SafetensorError, RuntimeError, AssertionError, KeyError, ValueError) as error:
        raise EncoderError(
            f"the weights do not make a {spec.model} at {spec.size} px ({str(error).partition(chr(10))[0][:120]}). "
            "For a local file, name its timm architecture: --encoder NAME=FILE.safetensors."
        ) from error
    return network.eval().requires_grad_(False)


def build_backbone(spec: EncoderSpec, weights: bytes) -> nn.Module:
    """A module that takes normalised pictures to `Depths`."""
    if spec.pooling == "light":
        return Stages(build_network(spec, weights, features_only=True, out_indices=(1, 2, 3)))
    network = build_network(spec, weights, num_classes=0)
    if isinstance(network, VisionTransformer):
        return Blocks(network)
    return Stages(build_network(spec, weights, features_only=True, out_indices=(-3, -2, -1)))


class Blocks(nn.Module):
    """A vision transformer at a half, three quarters and all of its depth, before its last normalisation."""

    def __init__(self, network: VisionTransformer) -> None:
        super().__init__()
        self.network: Any = network
        depth = len(network.blocks)
        self.ends = [depth // 2, depth * 3 // 4, depth]

    def forward(self, pictures: Tensor) -> Depths:
        prefixed = self.network.num_prefix_tokens > 0
        found = self.network.forward_intermediates(
            pictures,
            [end - 1 for end in self.ends],
            return_prefix_tokens=prefixed,
            output_dict=True,
            intermediates_only=True,
        )
        maps = found["image_intermediates"]
        if not self.network.has_class_token:
            return Depths(maps, maps[-1].mean((2, 3)))
        _, late, last = found["image_intermediates_prefix"]
        return Depths(maps, last[:, 0], torch.cat([late, maps[1].flatten(2).mT], dim=1))


class Stages(nn.Module):
    """Any other network, through timm's `features_only`."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, pictures: Tensor) -> Depths:
        maps = self.network(pictures)
        if getattr(self.network, "output_fmt", "NCHW") == "NHWC":
            maps = [found.permute(0, 3, 1, 2) for found in maps]
        return Depths(maps, maps[-1].mean((2, 3)))
