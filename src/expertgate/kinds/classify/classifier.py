"""A body and a new head, trained together with or without teachers, and calibrated on validation examples."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, cross_entropy

from expertgate.encoders.encoder import Encoder
from expertgate.gaussians.validation import class_weights
from expertgate.kinds.classify.body import Body
from expertgate.runtime import Done
from expertgate.runtime.spool import Spool
from expertgate.runtime.state import State, section
from expertgate.training.loop import steps_for, train

BATCH = 16
SMOOTHING = 0.1
TEMPERATURE = 2
HEAD_RATE = 1e-3
WARM_UP_STEPS = 200


@dataclass(frozen=True)
class Teacher:
    """What an earlier model said about the new task's pictures, which LwF (Li and Hoiem, 2016) keeps the body saying.

    `targets` has a row for every input: the logits of `head`, or the body's own outputs if there is no head.
    """

    head: nn.Linear | None
    targets: Tensor
    weight: float = 1.0

    def loss(self, outputs: Tensor, rows: Tensor) -> Tensor:
        targets = self.targets[rows].to(outputs.device)
        if self.head is None:
            return self.weight * (1 - cosine_similarity(outputs, targets)).mean()
        return self.weight * cross_entropy(self.head(outputs) / TEMPERATURE, (targets / TEMPERATURE).softmax(dim=1))


def linear_head(weight: Tensor, bias: Tensor) -> nn.Linear:
    head = nn.Linear(weight.shape[1], len(weight), device="meta")
    head.weight, head.bias = nn.Parameter(weight.float().clone()), nn.Parameter(bias.float().clone())
    return head


@dataclass(frozen=True)
class Classifier:
    body: Body
    head: nn.Linear

    @classmethod
    def warm_up(
        cls, body: Body, inputs: Spool | Tensor, labels: Tensor, rows: Tensor, classes: int, random: torch.Generator
    ) -> Classifier:
        """Train a new head on the frozen body first, so that its early, wild gradients never reach the body."""
        outputs, labels = body.outputs(inputs, rows), labels[rows]
        mean, spread = outputs.mean(dim=0), outputs.std(dim=0).square().mean().sqrt() + 1e-6
        outputs, weights = (outputs - mean) / spread, balance(labels, classes)
        head = linear_head(torch.zeros(classes, outputs.shape[1]), torch.zeros(classes))

        def loss(some: Tensor) -> Tensor:
            return cross_entropy(head(outputs[some]), labels[some], weights, label_smoothing=SMOOTHING)

        optimiser, steps = torch.optim.AdamW(head.parameters(), lr=3 * HEAD_RATE), max(WARM_UP_STEPS, len(rows) // 64)
        train(optimiser, loss, torch.arange(len(rows)), steps=steps, batch=256, random=random)
        weight = head.weight.detach() / spread
        return cls(body, linear_head(weight, head.bias.detach() - weight @ mean).to(body.encoder.device))

    def default_steps(self, examples: int) -> int:
        return steps_for(examples, BATCH, self.body.epochs, 30, self.body.most_steps)

    def fit(
        self,
        inputs: Spool | Tensor,
        labels: Tensor,
        rows: Tensor,
        teachers: Sequence[Teacher] = (),
        *,
        steps: int,
        random: torch.Generator,
        pace: float = 1.0,
        done: Done = lambda step: None,
    ) -> None:
        """Train everything on `inputs[rows]`: fine-tuning with no teachers, LwF with some. `pace` scales the rates."""
        device = self.body.encoder.device
        weights = balance(labels[rows], self.head.out_features).to(device)

        def loss(some: Tensor) -> Tensor:
            outputs = self.body.perturbed(inputs[some], random)
            new = cross_entropy(self.head(outputs), labels[some].to(device), weights, label_smoothing=SMOOTHING)
            return sum((teacher.loss(outputs, some) for teacher in teachers), new)

        heads = nn.ModuleList([self.head, *(teacher.head for teacher in teachers if teacher.head)]).to(device)
        groups = [{"params": [weight], "lr": pace * rate} for weight, rate in self.body.rates()]
        groups.append({"params": list(heads.parameters()), "lr": pace * HEAD_RATE})
        train(torch.optim.AdamW(groups, fused=True), loss, rows, steps=steps, batch=BATCH, random=random, done=done)

    @torch.no_grad()
    def logits(self, inputs: Spool | Tensor, rows: Tensor | None = None) -> Tensor:
        outputs = self.body.outputs(inputs, torch.arange(len(inputs)) if rows is None else rows)
        return torch.addmm(self.head.bias.cpu(), outputs, self.head.weight.cpu().T)

    def state(self) -> dict[str, Tensor]:
        body = {f"{self.body.reads}.{name}": tensor for name, tensor in self.body.state().items()}
        return {"head.weight": self.head.weight, "head.bias": self.head.bias, **body}

    @classmethod
    def from_state(cls, body: type[Body], encoder: Encoder, state: State) -> Classifier:
        return cls(body(encoder, section(state, body.reads)), linear_head(**section(state, "head")))


def balance(labels: Tensor, classes: int) -> Tensor:
    """Weights for the classes that lean towards the rare ones, but only half way: the loss stays steady."""
    return torch.bincount(labels, minlength=classes).clamp(min=1).rsqrt()


class Calibration(NamedTuple):
    """The scale for some logits that gives the lowest log loss, that loss, the accuracy, and which were right."""

    scale: Tensor
    loss: float
    accuracy: float
    right: Tensor


def calibrate(logits: Tensor, labels: Tensor) -> Calibration:
    weights = class_weights(labels)
    scales = torch.linspace(math.log(0.25), math.log(4), 25).exp()
    losses = torch.stack([weights @ cross_entropy(one * logits.float(), labels, reduction="none") for one in scales])
    # A few examples with no mistake among them would drive the scale to its end, so it is drawn towards 1.
    best = (len(labels) * losses + 2 * scales.log().square()).argmin()
    right = logits.argmax(dim=1) == labels
    return Calibration(scales[best], float(losses[best]), float(weights @ right.float()), right)
