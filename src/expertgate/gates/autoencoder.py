"""The gate of Expert Gate (Aljundi, Chakravarty and Tuytelaars, 2017), sections 3.1 and 3.2."""

from collections.abc import Callable, Sequence
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from expertgate.encoders.encoder import Encoder
from expertgate.gates import Gate, Verdict
from expertgate.gates.threshold import Threshold, joined_validation, split_for_gate, validation_state
from expertgate.gaussians.statistics import Statistics
from expertgate.runtime.state import State
from expertgate.training.lesson import Lesson
from expertgate.training.loop import train

CODE = 100
TEMPERATURE = 2
STEPS = 600
BATCH = 64
_LAYERS = ("encoder.weight", "encoder.bias", "decoder.weight", "decoder.bias")


class Autoencoder:
    """One ReLU layer and a sigmoid decoder. Its layers may be stacks, (gates, ...), to run many gates at once."""

    def __init__(self, state: State) -> None:
        self.mean, self.std = state["mean"], state["std"]
        self.layers = [state[name].float() for name in _LAYERS]

    @classmethod
    def new(cls, reference: Statistics, random: torch.Generator, code: int = CODE) -> Self:
        # Every task is standardised with the same reference statistics; otherwise their errors could not be compared.
        mean, std = reference.means[0], reference.variances().sqrt()
        width = len(mean)
        encoder, decoder = (torch.randn(shape, generator=random) * 0.01 for shape in ((width, code), (code, width)))
        layers = encoder, torch.ones(1, code), decoder, torch.zeros(1, width)
        return cls({"mean": mean, "std": std.clamp(min=1e-3 * std.mean()), **dict(zip(_LAYERS, layers, strict=True))})

    def preprocess(self, features: Tensor) -> Tensor:
        return torch.sigmoid((features - self.mean) / self.std)

    def logits(self, x: Tensor) -> Tensor:
        encoder_weight, encoder_bias, decoder_weight, decoder_bias = self.layers
        # Centring x only moves the bias, but without it the first steps switch most units off for good.
        code = torch.relu((x - 0.5) @ encoder_weight + encoder_bias)
        return code @ decoder_weight + decoder_bias

    def errors(self, features: Tensor) -> Tensor:
        """Half the summed squared error of each reconstruction: (pictures,), or (gates, pictures) for a stack."""
        x = self.preprocess(features)
        return (torch.sigmoid(self.logits(x)) - x).square().sum(-1) / 2

    def fit(self, features: Callable[[Tensor], Tensor], rows: Tensor, random: torch.Generator) -> Self:
        """Train on `features(some rows)` with cross-entropy."""

        def loss(chosen: Tensor) -> Tensor:
            x = self.preprocess(features(chosen))
            return binary_cross_entropy_with_logits(self.logits(x), x, reduction="sum") / len(x)

        self.layers = [layer.clone().requires_grad_() for layer in self.layers]
        optimiser = torch.optim.Adagrad(self.layers, lr=0.01, weight_decay=5e-4, fused=True)
        train(optimiser, loss, rows, steps=STEPS, batch=BATCH, random=random, anneal=False)
        self.layers = [layer.detach() for layer in self.layers]
        return self

    def state(self) -> dict[str, Tensor]:
        layers = {name: layer.half() for name, layer in zip(_LAYERS, self.layers, strict=True)}
        return {"mean": self.mean, "std": self.std, **layers}


class AutoencoderGate(Gate):
    needs_reference = True

    def __init__(self, state: State, statistics: Statistics, encoder: Encoder) -> None:
        self.state, self.autoencoder = state, Autoencoder(state)
        self.threshold = Threshold(state)

    @classmethod
    def fit(cls, lesson: Lesson, previous: State | None) -> State:
        assert lesson.context.reference is not None
        validation, rows = split_for_gate(lesson, previous)
        random = torch.Generator().manual_seed(lesson.context.seed)
        # Earlier examples are gone. Rows below 0 stand for them, and are drawn from their statistics.
        earlier = int(prior.counts.sum()) if (prior := lesson.folds.prior) else 0

        def features(chosen: Tensor) -> Tensor:
            real = lesson.features[chosen[chosen >= 0]]
            return torch.cat([real, prior.sample(len(chosen) - len(real), random)]) if prior else real

        autoencoder = Autoencoder.new(lesson.context.reference, random)
        autoencoder.fit(features, torch.cat([torch.arange(-earlier, 0), rows]), random)
        errors = autoencoder.errors(lesson.held.features[validation]).log()
        return autoencoder.state() | validation_state(errors, lesson.held.labels[validation], previous)

    @classmethod
    def merge(cls, gates: Sequence[Self], numbers: Sequence[Tensor], statistics: Statistics) -> State:
        states, random = [gate.state for gate in gates], torch.Generator().manual_seed(0)
        autoencoder = Autoencoder(states[0])
        autoencoder.fit(lambda chosen: statistics.sample(len(chosen), random), torch.arange(BATCH), random)
        return autoencoder.state() | joined_validation(states, numbers)

    def errors(self, features: Tensor) -> Tensor:
        return self.autoencoder.errors(features)

    def judge(self, features: Tensor) -> Verdict:
        return self.threshold(self.errors(features).log())

    @classmethod
    def router(cls, gates: Sequence[Self]) -> SoftmaxRouter:
        return SoftmaxRouter([gate.autoencoder for gate in gates])


class SoftmaxRouter:
    """Equation 1, for each picture: p_i = softmax(-er_i / t)."""

    def __init__(self, autoencoders: Sequence[Autoencoder]) -> None:
        stacks = [torch.stack(layers) for layers in zip(*(found.layers for found in autoencoders), strict=True)]
        first = autoencoders[0]
        self._all = Autoencoder({"mean": first.mean, "std": first.std, **dict(zip(_LAYERS, stacks, strict=True))})
        self.priors = torch.ones(len(autoencoders))

    def probabilities(self, features: Tensor) -> Tensor:
        return torch.softmax(-self._all.errors(features).T.double() / TEMPERATURE, dim=1)
