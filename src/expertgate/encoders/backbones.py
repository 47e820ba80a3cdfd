"""timm networks, built from checked weights and read at three depths."""

from typing import Any

import timm
import torch
from timm.models import VisionTransformer
from torch import Tensor, nn

from expertgate.encoders.depths import Depths, ends
from expertgate.encoders.weights import NAME_IT
from expertgate.errors import EncoderError
from expertgate.state import State
from expertgate.store import EncoderSpec


def build_network(spec: EncoderSpec, weights: State, *, exact: bool = False, **options: Any) -> Any:
    """The network with these weights, frozen. Unless they are `exact`, timm adapts them, and makes copies to do so."""
    config: Any = timm.models.get_pretrained_cfg(spec.model)
    if config is None:
        raise EncoderError(f"timm {timm.__version__} has no model {spec.model!r}. Upgrade timm.")
    if config.fixed_input_size:
        options["img_size"] = spec.size
    try:
        if exact:
            network = timm.create_model(spec.model, **options)
            network.load_state_dict(weights)
        else:
            overlay = {"state_dict": dict(weights)}
            network = timm.create_model(spec.model, pretrained=True, pretrained_cfg_overlay=overlay, **options)
    except (RuntimeError, AssertionError, KeyError, ValueError) as error:
        cause = str(error).partition("\n")[0][:120]
        raise EncoderError(f"the weights do not make a {spec.model} at {spec.size} px ({cause}). {NAME_IT}") from error
    getattr(network, "pretrained_cfg", {}).pop("state_dict", None)  # timm would keep a second copy of the weights.
    return network.eval().requires_grad_(False)


def build_backbone(spec: EncoderSpec, weights: State) -> nn.Module:
    """A module that takes normalised pictures to `Depths`."""
    network = build_network(spec, weights, num_classes=0)
    # Once it is asked to drop the head, timm lets any weight be missing, and leaves it random.
    if missing := [name for name, _ in network.named_parameters() if name not in weights]:
        raise EncoderError(f"the weights are not those of a {spec.model}: {missing[0]} is missing. {NAME_IT}")
    if isinstance(network, VisionTransformer):
        return Blocks(network)
    stages = (1, 2, 3) if spec.pooling == "light" else (-3, -2, -1)
    return Stages(build_network(spec, weights, features_only=True, out_indices=stages))


class Blocks(nn.Module):
    """A vision transformer at a half, three quarters and all of its depth, before its last normalisation."""

    def __init__(self, network: VisionTransformer) -> None:
        super().__init__()
        self.network: Any = network

    def forward(self, pictures: Tensor) -> Depths:
        prefixed = self.network.num_prefix_tokens > 0
        found = self.network.forward_intermediates(
            pictures.to(next(self.parameters()).dtype),
            [end - 1 for end in ends(len(self.network.blocks))],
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
        maps = self.network(pictures.contiguous(memory_format=torch.channels_last))
        if getattr(self.network, "output_fmt", "NCHW") == "NHWC":
            maps = [found.permute(0, 3, 1, 2) for found in maps]
        return Depths(maps, maps[-1].mean((2, 3)))
