"""Pictures to features, once, for every gate and expert."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from expertgate.encoders.dinov2 import is_dinov2
from expertgate.encoders.pooling import POOLINGS, Depths, details, ends
from expertgate.encoders.weights import read_weights, resolve, timm_config
from expertgate.errors import EncoderError, short_cause
from expertgate.runtime.devices import fastest_precision, float_precision, map_pieces
from expertgate.runtime.state import State, section
from expertgate.store.manifest import EncoderSpec


@dataclass(frozen=True)
class Encoded:
    """A batch on the CPU, as gates and experts see it."""

    features: Tensor
    """(pictures, features), float32."""
    pixels: Tensor
    """(pictures, 3, size, size), uint8. An expert that draws gets one input at a time, at its own size."""
    trunk: Tensor
    """(pictures, tokens, channels): the input of a vision transformer's last blocks. Empty unless it was asked for."""

    def __getitem__(self, rows: Tensor) -> Encoded:
        return Encoded(self.features[rows], self.pixels[rows], self.trunk[rows])

    def one_by_one(self, wholes: Sequence[Tensor]) -> Iterator[Encoded]:
        """A batch for each picture, with its entry in `wholes`, if there are any, as its pixels."""
        for row, pixels in enumerate(wholes or self.pixels):
            yield Encoded(self.features[row, None], pixels[None], self.trunk[row, None])


class Encoder:
    def __init__(
        self,
        spec: EncoderSpec,
        weights: Callable[[], bytes],
        device: torch.device,
        precision: torch.dtype | None = None,
    ) -> None:
        """`weights` is called whenever they are needed, so that no second copy of them stays in memory.

        `precision` is by default the fastest that the device and the network allow.
        """
        self._weights, self.spec, self.device = weights, spec, device
        self._backbone: Callable[[Tensor], Depths]
        if is_dinov2(spec.model):
            precision = precision or fastest_precision(device)
        if precision == torch.int8:
            from expertgate.encoders.fused import FusedDinov2  # It imports OpenVINO.

            self.has_trunk, self.precision, self._backbone = True, precision, FusedDinov2(spec, weights)
        else:
            from expertgate.encoders.backbones import Blocks, build_backbone  # It imports timm.

            backbone = build_backbone(spec, read_weights(weights()))
            self.has_trunk = isinstance(backbone, Blocks) and backbone.network.has_class_token
            self.precision = precision or (float_precision(device) if isinstance(backbone, Blocks) else torch.float32)
            self._backbone = backbone.to(device, self.precision)
        self._mean, self._std = 255 * torch.tensor([spec.mean, spec.std], device=device)[..., None, None]

    @cached_property
    def blank(self) -> Encoded:
        """A black picture, which shows the shapes that gates and experts are given."""
        return self.encode(torch.zeros(1, 6 if self.spec.close_up else 3, *[self.spec.size] * 2).byte(), trunk=True)

    @cached_property
    def layer_groups(self) -> tuple[slice, ...]:
        """The columns of each layer group with those deeper than it: all three groups, the last two, and the last."""
        width = self.blank.features.shape[1]
        return tuple(slice(width - sum(self._widths[group:]), None) for group in range(3))

    def network(self, state: State | None = None, **options: Any) -> Any:
        """A new float32 copy of the whole timm network: pretrained, or with the weights in `state`."""
        from expertgate.encoders.backbones import build_network

        weights = state or read_weights(self._weights())
        return build_network(self.spec, weights, exact=bool(state), **options).to(self.device)

    @cached_property
    def tail(self) -> Any:
        """A vision transformer with only the blocks that follow its trunk, for all adapters to share."""
        network = self.network(num_classes=0)
        network.blocks = network.blocks[ends(len(network.blocks))[1] :]
        precision = torch.float32 if self.precision == torch.float32 else float_precision(self.device)
        if (self.device.type, precision) == ("cpu", torch.bfloat16):
            for module in network.modules():
                module.fused_attn = (
                    False  # torch's fused kernel leaves the bfloat16 instructions of AMD's processors idle.
                )
        return network.to(precision)

    def imagenet_head(self) -> tuple[Tensor, Tensor] | None:
        """The weight and bias of the pretrained 1000-way classifier, if there is one."""
        config = timm_config(self.spec.model)
        head = section(read_weights(self._weights()), str(config.classifier))
        if config.num_classes != 1000 or head.keys() != {"weight", "bias"} or len(head["bias"]) != 1000:
            return None
        return head["weight"].flatten(1).float(), head["bias"].float()

    def normalise(self, pixels: Tensor) -> Tensor:
        return pixels[:, :3].to(self.device).sub(self._mean).div(self._std)

    def sized(self, pixels: Tensor) -> Tensor:
        if pixels.shape[-1] != self.spec.size:
            pixels = interpolate(pixels, self.spec.size, mode="bicubic", antialias=True)
        return pixels

    def encode(self, pixels: Tensor, *, trunk: bool = False) -> Encoded:
        """Encode uint8 pictures (pictures, 3, size, size). They may be as large as a later stage takes them."""
        pixels = self.sized(pixels)
        try:
            features, trunks = map_pieces(partial(self._encode, trunk=trunk), pixels, self.device, self.precision)
        except (RuntimeError, AssertionError) as error:
            cause = f"{self.spec.model} cannot run at {self.spec.size} px on {self.device} ({short_cause(error)})."
            raise EncoderError(cause, "Try another size, encoder or device.") from error
        if not (torch.compiler.is_exporting() or features.isfinite().all()):
            raise EncoderError(f"{self.spec.model} gives features that are not numbers.", "Check its weights.")
        return Encoded(features, pixels, trunks)

    def _encode(self, pixels: Tensor, trunk: bool) -> tuple[Tensor, Tensor]:
        depths = self._backbone(self.normalise(pixels))
        groups = POOLINGS[self.spec.pooling](depths)
        if self.spec.close_up:
            groups[-1] = torch.cat([groups[-1], details(pixels)], dim=1)
        self._widths = [group.shape[1] for group in groups]
        kept = depths.trunk if trunk and depths.trunk is not None else torch.empty(len(pixels), 0)
        return torch.cat(groups, dim=1), kept


def open_encoder(choice: str, device: torch.device, precision: torch.dtype | None = None) -> Encoder:
    """An encoder of one stage, outside any bank."""
    spec, weights = resolve(choice)
    return Encoder(spec, lambda: weights, device, precision)
