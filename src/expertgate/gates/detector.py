"""The gate of Task Detectors for Progressive Systems (Jacobson): a convolutional autoencoder on the pixels."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import ClassVar, Self

import torch
from torch import Tensor, nn

from expertgate.encoders.encoder import Encoder
from expertgate.gates import Gate, Verdict
from expertgate.gates.threshold import Threshold, split_for_gate, validation_state
from expertgate.gaussians.statistics import Statistics
from expertgate.progressive import Lambda, Lateral
from expertgate.runtime.devices import training_precision
from expertgate.runtime.state import State, section
from expertgate.runtime.threads import seeded
from expertgate.training.lesson import Lesson
from expertgate.training.loop import steps_for, train

CHANNELS = (3, 16, 32, 64, 128)
DENSE = 300
LATENT = 64
SIZE = 64


class Detector(nn.Module):
    """The paper's, if `full`: 315 million weights. Otherwise every convolution halves or doubles the size.

    A stride would teach it to overlook fine grain, and noise could then not be told from its absence. So the first two
    layers see every pixel, and pool by the maximum. The laterals are idle unless detectors are linked.
    """

    def __init__(self, full: bool = False, latent: int = LATENT) -> None:
        super().__init__()
        self.full, (stride, side) = full, (1, SIZE) if full else (2, SIZE // 16)
        flat, norm = CHANNELS[-1] * side**2, Lambda(_instance_norm)
        convolutions = [nn.Conv2d(a, b, 3, 1 if b <= 32 else stride, 1) for a, b in pairwise(CHANNELS)]
        if not full:
            # These start by seeing grain and edges alone. They are large, so that training changes them slowly.
            first = convolutions[0].weight.detach()
            first.sub_(first.mean((2, 3), keepdim=True)).mul_(8)
        dense = [_block(nn.Linear(a, b)) for a, b in pairwise((flat, DENSE, latent, DENSE, flat))]
        *hidden, last = (nn.ConvTranspose2d(a, b, 3, stride, 1, stride - 1) for a, b in pairwise(CHANNELS[::-1]))
        down = [_block(one, norm, nn.MaxPool2d(stride // one.stride[0])) for one in convolutions]
        up = [_block(one, norm) if full else _block(one) for one in hidden]
        self.encoder = nn.Sequential(*down, nn.Flatten(), *dense[:2])
        self.decoder = nn.Sequential(*dense[2:], nn.Unflatten(1, (CHANNELS[-1], side, side)), *up, Lateral(last))

    def forward(self, x: Tensor) -> Tensor:
        output = torch.tanh(self.decoder(self.encoder(x)))
        # Instance norm hides a picture's mean colour, such as that of a screen that flashes. So it goes round.
        return output if self.full else 2 * output + x.mean((2, 3), keepdim=True)


def _block(layer: nn.Module, *after: nn.Module) -> nn.Module:
    return nn.Sequential(Lateral(layer), *after, nn.LeakyReLU(0.1))


def _instance_norm(x: Tensor) -> Tensor:
    """As batch norm on one picture at a time, which a CPU trains four times as fast."""
    return torch.cat([nn.functional.batch_norm(one, None, None, training=True) for one in torch.split(x, 1)])


BATCH = 16
RATE = 1e-3
EPOCHS = 12
LEAST_STEPS, MOST_STEPS = 150, 2000
TEMPERATURE = 0.1  # Of a usual error. It turns scores into probabilities, and changes no choice.


def scaled(pixels: Tensor) -> Tensor:
    """From -1 to 1. The last channels are a close-up, if there is one: for a picture of this size, the picture."""
    x: Tensor = nn.functional.interpolate(pixels[:, -3:] / 127.5 - 1, SIZE, mode="bilinear", antialias=True)
    return x.contiguous(memory_format=torch.channels_last)


type Loss = Callable[[Tensor, Tensor, Tensor], Tensor]
"""Of some scaled pictures, their reconstructions, and their rows in the lesson."""


def mse(pictures: Tensor, reconstructed: Tensor, rows: Tensor) -> Tensor:
    return (pictures - reconstructed).square().mean()


def fit_detector(
    detector: Callable[[Tensor], Tensor],
    weights: Iterable[Tensor],
    lesson: Lesson,
    rows: Tensor,
    random: torch.Generator,
    error: Loss = mse,
    steps: int | None = None,
) -> None:
    def loss(some: Tensor) -> Tensor:
        x = scaled(lesson.pixels[some]).to(lesson.encoder.device)
        with training_precision(x.device):
            return error(x, detector(x), some)

    steps = steps or steps_for(len(rows), BATCH, EPOCHS, LEAST_STEPS, MOST_STEPS)
    # Adam moves all of a unit's weights by the same step, which would swamp a unit that has thousands.
    groups = [{"params": [one], "lr": RATE * min(1, 300 / one.shape[1] if one.ndim == 2 else 1)} for one in weights]
    optimiser = torch.optim.Adam(groups, fused=True)
    done = lesson.context.reporter("detecting", steps)
    train(optimiser, loss, rows, steps=steps, batch=BATCH, random=random, done=done)


@torch.no_grad()
def detector_errors(detector: Callable[[Tensor], Tensor], pixels: Tensor, device: torch.device) -> Tensor:
    inputs = (scaled(some).to(device) for some in torch.split(pixels, 64))
    return torch.cat([(detector(x) - x).square().mean((1, 2, 3)).cpu() for x in inputs])


class DetectorGate(Gate):
    reads, grows = "pixels", False
    full: ClassVar[bool] = False
    normalised: ClassVar[bool] = False

    def __init__(self, state: State, statistics: Statistics, encoder: Encoder) -> None:
        with torch.device("meta"):
            self._detector = Detector(self.full, int(state["latent"]))
        weights = {name: weight.to(encoder.device).float() for name, weight in section(state, "detector").items()}
        self._detector.load_state_dict(weights, assign=True)
        self._device = encoder.device
        self.threshold = Threshold(state)
        self.usual = state["held_back.log_errors"].exp()

    @classmethod
    def fit(cls, lesson: Lesson, previous: State | None, latent: int = LATENT, error: Loss = mse) -> State:
        validation, rows = split_for_gate(lesson, previous)
        with seeded(lesson.context.seed) as random:
            detector = Detector(cls.full, latent).to(lesson.encoder.device)
        fit_detector(detector, detector.parameters(), lesson, rows, random, error)
        errors = detector_errors(detector, lesson.held.pixels[validation], lesson.encoder.device)
        weights = {f"detector.{name}": weight.half() for name, weight in detector.state_dict().items()}
        return (
            weights | {"latent": torch.tensor(latent)} | validation_state(errors.log(), lesson.held.labels[validation])
        )

    def errors(self, inputs: Tensor) -> Tensor:
        return detector_errors(self._detector, inputs, self._device)

    def judge(self, inputs: Tensor) -> Verdict:
        return self.threshold(self.errors(inputs).log())

    @classmethod
    def router(cls, gates: Sequence[Self]) -> ScoreRouter:
        return ScoreRouter(gates, cls.normalised)


class ScoreRouter:
    """score = -MSE, and the highest wins. Normalised, it is -(MSE / usual + log usual).

    That is the log likelihood of noise whose variance is the detector's usual error. A z-score has no such price for
    a large usual error, so the detector of the hardest task would win the pictures of all the easier ones.
    """

    def __init__(self, gates: Sequence[DetectorGate], normalised: bool) -> None:
        self._gates, self.priors, self._normalised = gates, torch.ones(len(gates)), normalised
        self._usual = torch.stack([gate.usual.mean() for gate in gates]).double()

    def probabilities(self, inputs: Tensor) -> Tensor:
        errors = torch.stack([gate.errors(inputs) for gate in self._gates], dim=1).double()
        costs = normalise(errors, self._usual) if self._normalised else errors / self._usual.mean()
        return torch.softmax(-costs / TEMPERATURE, dim=1)


def normalise(errors: Tensor, usual: Tensor) -> Tensor:
    return errors / usual + usual.log()


class NormalisedDetectorGate(DetectorGate):
    normalised: ClassVar[bool] = True


class FullSizeDetectorGate(DetectorGate):
    full: ClassVar[bool] = True
