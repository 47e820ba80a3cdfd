"""The gate of Task Detectors for Progressive Systems (Jacobson): a convolutional autoencoder on the pixels."""

from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar, Self

import torch
from torch import Tensor, nn

from expertgate.devices import training_precision
from expertgate.encoders import Encoder
from expertgate.gates.detector_network import GAME_LATENT, LATENT, SIZE, Detector
from expertgate.gates.limit import held_back_state, log_error_limit, split_for_gate
from expertgate.gates.protocol import Gate
from expertgate.gaussians import Statistics
from expertgate.lesson import Lesson
from expertgate.state import State, section
from expertgate.training import seeded, train

KAPPA = 10
BATCH = 16
RATE = 1e-3
EPOCHS = 12
LEAST_STEPS, MOST_STEPS = 150, 2000
TEMPERATURE = 0.1  # Of a usual error. It turns scores into probabilities, and changes no choice.


def latent_for(lesson: Lesson) -> int:
    return GAME_LATENT if lesson.game else LATENT


def scaled(pixels: Tensor) -> Tensor:
    """From -1 to 1. The last channels are a close-up, if there is one: for a picture of this size, the picture."""
    x: Tensor = nn.functional.interpolate(pixels[:, -3:] / 127.5 - 1, SIZE, mode="bilinear", antialias=True)
    return x.contiguous(memory_format=torch.channels_last)


def kamse(frames: Tensor, reconstructed: Tensor, following: Tensor, kappa: float) -> Tensor:
    """Kinetically adjusted: MSE(y, y') + kappa * MSE(M y, M y'), where M marks what the next frame changes."""
    return ((1 + kappa * (frames != following)) * (frames - reconstructed).square()).mean()


def fit_detector(
    detector: Callable[[Tensor], Tensor],
    weights: Iterable[Tensor],
    lesson: Lesson,
    rows: Tensor,
    random: torch.Generator,
    kappa: float = KAPPA,
    steps: int | None = None,
) -> None:
    def loss(some: Tensor) -> Tensor:
        x = scaled(lesson.pixels[some]).to(lesson.encoder.device)
        following = x if lesson.following is None else scaled(lesson.following[some]).to(x.device)
        with training_precision(x.device):
            return kamse(x, detector(x), following, kappa)

    steps = steps or min(MOST_STEPS, max(LEAST_STEPS, EPOCHS * len(rows) // BATCH))
    # Adam moves all of a unit's weights by the same step, which would swamp a unit that has thousands.
    groups = [{"params": [one], "lr": RATE * min(1, 300 / one.shape[1] if one.ndim == 2 else 1)} for one in weights]
    optimiser = torch.optim.Adam(groups, fused=True)
    train(optimiser, loss, rows, steps=steps, batch=BATCH, random=random, done=lesson.reporter("detecting", steps))


@torch.no_grad()
def detector_errors(detector: Callable[[Tensor], Tensor], pixels: Tensor, device: torch.device) -> Tensor:
    inputs = (scaled(some).to(device) for some in torch.split(pixels, 64))
    return torch.cat([(detector(x) - x).square().mean((1, 2, 3)).cpu() for x in inputs])


class DetectorGate(Gate):
    needs_reference: ClassVar[bool] = False
    reads: ClassVar[str] = "pixels"
    grows: ClassVar[bool] = False
    full: ClassVar[bool] = False
    normalised: ClassVar[bool] = False

    def __init__(self, state: State, statistics: Statistics, encoder: Encoder) -> None:
        with torch.device("meta"):
            self._detector = Detector(self.full, int(state["latent"]))
        weights = {name: weight.to(encoder.device).float() for name, weight in section(state, "detector").items()}
        self._detector.load_state_dict(weights, assign=True)
        self._device = encoder.device
        self.limit = log_error_limit(state)
        self.usual = state["held_back.log_errors"].exp()

    @classmethod
    def fit(cls, lesson: Lesson, previous: State | None) -> State:
        held_back, rows = split_for_gate(lesson, previous)
        with seeded(lesson.seed) as random:
            detector = Detector(cls.full, latent_for(lesson)).to(lesson.encoder.device)
        fit_detector(detector, detector.parameters(), lesson, rows, random)
        errors = detector_errors(detector, lesson.pixels[held_back], lesson.encoder.device)
        weights = {f"detector.{name}": weight.half() for name, weight in detector.state_dict().items()}
        return (
            weights
            | {"latent": torch.tensor(latent_for(lesson))}
            | held_back_state(errors.log(), lesson.labels[held_back])
        )

    def errors(self, inputs: Tensor) -> Tensor:
        return detector_errors(self._detector, inputs, self._device)

    def accepts(self, inputs: Tensor) -> Tensor:
        return self.errors(inputs).log() <= self.limit

    @classmethod
    def router(cls, gates: Sequence[Self]) -> ScoreRouter:
        return ScoreRouter(gates, cls.normalised)


class ScoreRouter:
    """score = -MSE, or its z-score among the detector's own held-back errors. The highest wins."""

    def __init__(self, gates: Sequence[DetectorGate], normalised: bool) -> None:
        self._gates, self.priors = gates, torch.ones(len(gates))
        means, deviations = torch.tensor([[gate.usual.mean(), gate.usual.std()] for gate in gates]).T
        self._centres = means if normalised else torch.zeros_like(means)
        self._scales = deviations + 1e-3 * means if normalised else TEMPERATURE * means.mean()

    def probabilities(self, inputs: Tensor) -> Tensor:
        errors = torch.stack([gate.errors(inputs) for gate in self._gates], dim=1).double()
        return torch.softmax(-(errors - self._centres) / self._scales, dim=1)


class NormalisedDetectorGate(DetectorGate):
    normalised: ClassVar[bool] = True


class FullSizeDetectorGate(DetectorGate):
    full: ClassVar[bool] = True
