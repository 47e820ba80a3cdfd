"""timm networks, built from checked weights and read at three depths."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import timm
import torch
from timm.models import VisionTransformer
from torch import Tensor, nn

from expertgate.encoders.dinov2 import check_weights, is_dinov2
from expertgate.encoders.pooling import Depths, ends
from expertgate.encoders.weights import NAME_IT
from expertgate.errors import EncoderError, short_cause
from expertgate.runtime.state import State
from expertgate.runtime.threads import seeded
from expertgate.store.manifest import EncoderSpec


def build_network(spec: EncoderSpec, weights: State, *, exact: bool = False, **options: Any) -> Any:
    """The network with these weights, frozen. Unless they are `exact`, timm adapts them, and makes copies to do so."""
    with _explained(spec):
        if exact:
            network = _filled(spec, weights, **options)
        else:
            network = _create(spec, pretrained=True, pretrained_cfg_overlay={"state_dict": dict(weights)}, **options)
    getattr(network, "pretrained_cfg", {}).pop("state_dict", None)  # timm would keep a second copy of the weights.
    return network.eval().requires_grad_(False)


def _filled(spec: EncoderSpec, weights: State, **options: Any) -> Any:
    """With no random weights first, which would double the memory, unless it has tables that only building gives."""
    with torch.device("meta"):
        network = _create(spec, **options).to(memory_format=torch.channels_last)
    has_tables = dict(network.named_buffers()).keys() - network.state_dict().keys()
    network = _create(spec, **options) if has_tables else network.to_empty(device="cpu")
    network.load_state_dict(weights)
    return network


def build_backbone(spec: EncoderSpec, weights: State) -> nn.Module:
    """A module that takes normalised pictures to `Depths`."""
    if is_dinov2(spec.model):
        check_weights(weights, spec.model)
    with _explained(spec), torch.device("meta"):
        outline = _create(spec, num_classes=0)
    # The hub's files may keep their authors' names for tensors, which timm translates.
    if spec.revision is None and (fault := _fault(outline.state_dict(), weights)):
        raise EncoderError(f"the weights are not those of a {spec.model}: {fault}.", NAME_IT)
    if isinstance(outline, VisionTransformer):
        return Blocks(build_network(spec, weights, num_classes=0))
    stages = (1, 2, 3) if spec.pooling == "light" else (-3, -2, -1)
    return Stages(build_network(spec, weights, features_only=True, out_indices=stages))


def _create(spec: EncoderSpec, **options: Any) -> Any:
    config = timm.models.get_pretrained_cfg(spec.model)
    if config is None:
        raise EncoderError(f"timm {timm.__version__} has no model {spec.model!r}.", "Upgrade timm.")
    if config.fixed_input_size:
        options["img_size"] = spec.size
    with seeded(0):
        return timm.create_model(spec.model, **options)


def _fault(wanted: State, weights: State) -> str | None:
    """timm would leave a missing tensor random, download its own for an empty file, and build any size to try them."""
    if missing := [name for name in wanted if name not in weights and not name.endswith("num_batches_tracked")]:
        return f"{missing[0]} is missing"
    needed, given = (sum(tensor.numel() for tensor in state.values()) for state in (wanted, weights))
    # Shapes need not match, since timm resizes the positions to the picture.
    return f"they hold {given:,} numbers, and it has {needed:,}" if needed > 4 * given else None


@contextmanager
def _explained(spec: EncoderSpec) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, AssertionError, KeyError, ValueError) as error:
        cause = f"the weights do not make a {spec.model} at {spec.size} px ({short_cause(error)})."
        raise EncoderError(cause, NAME_IT) from error


class Blocks(nn.Module):
    """A vision transformer at a half, three quarters and all of its depth, before its last normalisation."""

    def __init__(self, network: VisionTransformer) -> None:
        super().__init__()
        self.network: Any = network

    def forward(self, pictures: Tensor) -> Depths:
        prefixed = self.network.num_prefix_tokens > 0
        x, blocks = pictures.to(next(self.parameters()).dtype), [end - 1 for end in ends(len(self.network.blocks))]
        wanted = {"return_prefix_tokens": prefixed, "output_dict": True, "intermediates_only": True}
        found = self.network.forward_intermediates(x, blocks, **wanted)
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
