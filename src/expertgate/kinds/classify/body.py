"""The trainable part of an expert, below its head: the whole network, adapters on it, or a small one beside it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import affine_grid, grid_sample, interpolate, linear

from expertgate.encoders.encoder import Encoder
from expertgate.encoders.weights import RESNET, read_weights, resolve
from expertgate.errors import EncoderError, Option
from expertgate.runtime.devices import PIECE, map_pieces, training_precision
from expertgate.runtime.spool import Spool
from expertgate.runtime.state import State, halved

AT_ONCE = 2 * 3 * 224**2  # Numbers of input, on a CPU. The activations of more would outweigh a loaded expert.


class Body(nn.Module, ABC):
    """Takes inputs to (pictures, width), for a head.

    A body stays in evaluation mode. Statistics of small batches from one task would only disturb its normalisation.
    """

    reads: ClassVar[str]
    """Its input: "pixels" or "trunk"."""
    prefix: ClassVar[str]
    """Of its tensors' names, in an expert's state."""
    is_the_encoder: ClassVar[bool] = True
    """Whether it starts as the encoder, whose own head then fits it."""
    rate: ClassVar[float]
    epochs: ClassVar[int]
    least_steps: ClassVar[int] = 30
    most_steps: ClassVar[int]
    """The learning rate, and how long to train by default."""
    dtype = torch.float32

    def __init__(self, encoder: Encoder, state: State | None = None) -> None:
        """The pretrained body, or the one that `state()` gave."""
        super().__init__()
        self.encoder = encoder

    @abstractmethod
    def varied(self, inputs: Tensor, random: torch.Generator) -> Tensor:
        """A random variation of each input, for training."""

    @abstractmethod
    def state(self) -> dict[str, Tensor]: ...

    def in_training(self, varied: Tensor) -> Tensor:
        return self.forward(varied)  # type: ignore[no-any-return]

    def rates(self) -> list[tuple[Tensor, float]]:
        """Each weight that is trained, and its learning rate."""
        return [(weight, self.rate) for weight in self.parameters() if weight.requires_grad]

    def outputs(self, inputs: Spool | Tensor, rows: Tensor) -> Tensor:
        """The output for `inputs[rows]`, on the CPU and with no gradient."""
        run = partial(map_pieces, lambda piece: [self(piece)], device=self.encoder.device, precision=self.dtype)
        size = max(1, AT_ONCE // inputs[rows[:1]].numel()) if self.encoder.device.type == "cpu" else PIECE
        return torch.cat([run(inputs[some])[0] for some in torch.split(rows, size)])


LEAST_CROP = 0.75


class WholeNetwork(Body):
    reads = prefix = "pixels"
    rate = 4e-3
    epochs = 8
    most_steps = 3000

    def __init__(self, encoder: Encoder, state: State | None = None) -> None:
        super().__init__(encoder)
        self.network = encoder.network(state, num_classes=0).requires_grad_().to(memory_format=torch.channels_last)

    def forward(self, pixels: Tensor) -> Tensor:
        summary: Tensor = self.network(self.encoder.normalise(pixels).contiguous(memory_format=torch.channels_last))
        return summary.float()

    def varied(self, inputs: Tensor, random: torch.Generator) -> Tensor:
        """A random crop. There is no flip, which would turn a left arrow into a right one."""
        scale = LEAST_CROP + (1 - LEAST_CROP) * torch.rand(len(inputs), 2, generator=random)
        shift = (1 - scale) * (2 * torch.rand(len(inputs), 2, generator=random) - 1)
        return _moved(inputs, scale.diag_embed(), shift)

    def in_training(self, varied: Tensor) -> Tensor:
        with training_precision(self.encoder.device):
            return self.forward(varied)

    def rates(self) -> list[tuple[Tensor, float]]:
        """Pretraining leaves weights at very different scales, so each tensor moves in proportion to its own."""
        return [(weight, self.rate * float(weight.detach().square().mean().sqrt())) for weight in self.parameters()]

    def state(self) -> dict[str, Tensor]:
        return halved(self.network)


def _moved(pixels: Tensor, matrices: Tensor, shifts: Tensor) -> Tensor:
    grid = affine_grid(torch.cat([matrices, shifts[..., None]], dim=2), list(pixels.shape), False)
    return grid_sample(pixels.float(), grid, padding_mode="border", align_corners=False)


SIDE = 64


class SideNetwork(WholeNetwork):
    """The first three stages of ResNet-18, at 64 px, whatever the bank's encoder.

    Signs, letters and flaws differ in details that an encoder of photos drops early. Its last blocks cannot get those
    back, and tuning all of it would take a processor hours.
    """

    prefix = "side"
    is_the_encoder = False
    epochs = 10
    least_steps = 400

    def __init__(self, encoder: Encoder, state: State | None = None) -> None:
        Body.__init__(self, encoder)
        self.network = _resnet(state).to(encoder.device, memory_format=torch.channels_last)
        config = self.network.pretrained_cfg
        self._mean, self._std = (
            255 * torch.tensor([config["mean"], config["std"]], device=encoder.device)[..., None, None]
        )

    def forward(self, pixels: Tensor) -> Tensor:
        x = (_shrunk(pixels).to(self.encoder.device) - self._mean) / self._std
        summary: Tensor = self.network(x.contiguous(memory_format=torch.channels_last))
        return summary.float()

    def varied(self, inputs: Tensor, random: torch.Generator) -> Tensor:
        """Turned, zoomed, shifted and relit a little."""

        def within(most: float, *shape: int) -> Tensor:
            return most * (2 * torch.rand(len(inputs), *shape, generator=random) - 1)

        angle, zoom = within(0.2), (within(0.2, 1, 1) + within(0.08, 1, 2) - 0.05).exp()
        turn = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], dim=1).view(-1, 2, 2)
        x = _moved(_shrunk(inputs), turn * zoom, within(0.15, 2)) / 255
        return 255 * (x ** within(0.4, 1, 1, 1).exp() * (within(0.4, 1, 1, 1) + within(0.08, 3, 1, 1)).exp()).clamp(
            0, 1
        )


def side_weights() -> bytes:
    try:
        return resolve(RESNET)[1]
    except EncoderError as error:
        remedy = t"Put that right, or give {Option('expert', 'adapter')}, which needs no download."
        raise EncoderError(t"tuning needs a small network of its own, but it {error.cause}", remedy) from error


def _resnet(state: State | None) -> Any:
    """Only a new one needs the download."""
    import timm

    with torch.device("meta"):
        network: Any = timm.create_model(RESNET, num_classes=0)
    network.layer4 = nn.Identity()
    given = state or read_weights(side_weights())
    network.to_empty(device="cpu").load_state_dict({name: given[name] for name in network.state_dict()})
    return network.eval()


def _shrunk(pixels: Tensor) -> Tensor:
    shrunk: Tensor = interpolate(pixels[:, :3].float(), SIDE, mode="bilinear", antialias=True)
    return shrunk


RANK = 16
KEPT_PATCHES = 0.4


class LowRank(nn.Module):
    """frozen(x) + x A' B'. B starts at 0, so training starts from the pretrained layer."""

    def __init__(self, frozen: nn.Linear, random: torch.Generator) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Parameter(torch.randn(RANK, frozen.in_features, generator=random) / frozen.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(frozen.out_features, RANK))

    def forward(self, x: Tensor) -> Tensor:
        return torch.add(self.frozen(x), linear(linear(x, self.down.to(x.dtype)), self.up.to(x.dtype)))


class Adapter(Body):
    """Low-rank adapters on a vision transformer's last blocks. Those before them stay shared with the gates."""

    reads = prefix = "trunk"
    rate = 1e-3
    epochs = 12
    most_steps = 450

    def __init__(self, encoder: Encoder, state: State | None = None) -> None:
        super().__init__(encoder)
        tail = encoder.tail
        self.dtype = next(tail.parameters()).dtype
        self._finish: Callable[[Tensor], Tensor] = lambda tokens: tail.forward_head(tail.norm(tokens), pre_logits=True)
        self._prefix: int = tail.num_prefix_tokens
        # New modules around the encoder's own weights: an expert is a value, never a mode of the shared network.
        last = tail.blocks
        self.blocks = deepcopy(last, memo={id(weight): weight for weight in last.parameters()})
        random = torch.Generator().manual_seed(0)  # One start for all, so that adapters can be averaged.
        for name, layer in list(self.blocks.named_modules()):
            if isinstance(layer, nn.Linear):
                self.blocks.set_submodule(name, LowRank(layer, random).to(encoder.device))
        self.load_state_dict(state or {}, strict=False)
        self.eval()

    def forward(self, trunk: Tensor) -> Tensor:
        summary: Tensor = self._finish(self.blocks(trunk.to(self.encoder.device, self.dtype)))
        return summary.float()

    def varied(self, inputs: Tensor, random: torch.Generator) -> Tensor:
        """Cached activations cannot be cropped or turned, but patches can be left out, which also saves their cost."""
        prefix, patches = inputs[:, : self._prefix], inputs[:, self._prefix :]
        order = torch.rand(patches.shape[:2], generator=random).argsort(dim=1)
        kept = patches.take_along_dim(order[:, : round(KEPT_PATCHES * patches.shape[1]), None], dim=1)
        return torch.cat([prefix, kept], dim=1)

    def state(self) -> dict[str, Tensor]:
        return {name: weight.detach().half() for name, weight in self.named_parameters() if weight.requires_grad}
