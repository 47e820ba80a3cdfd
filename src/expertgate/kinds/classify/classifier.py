"""A body and a new head, trained together with or without teachers, and calibrated on validation examples."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, cross_entropy, linear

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
KEEPING = 16  # The weight of a network's own head. Li and Hoiem have 1, but these give flat answers, which pull weakly.
HEAD_RATE = 1e-3
WARM_UP_STEPS = 200


@dataclass(frozen=True)
class Teacher:
    """An earlier model, whose answers to the new task's pictures LwF (Li and Hoiem, 2016) keeps the new body giving.

    It is shown the very crops that the body trains on. Held to its answers for whole pictures, the body would have to
    change to meet them. Its heads are frozen, or they would follow the body in place of holding it back.
    """

    body: Body
    heads: Sequence[nn.Linear]
    """With none, the body's own outputs are kept."""
    weight: float = 1.0

    def loss(self, varied: Tensor, outputs: Tensor, rows: Tensor) -> Tensor:
        with torch.no_grad():
            before = self.body.in_training(varied)
        if not self.heads:
            return self.weight * (1 - cosine_similarity(outputs, before)).mean()
        losses = []
        for head in self.heads:
            weight, bias = (one.detach().to(outputs.device) / TEMPERATURE for one in (head.weight, head.bias))
            losses.append(cross_entropy(linear(outputs, weight, bias), linear(before, weight, bias).softmax(dim=1)))
        return self.weight * torch.stack(losses).sum()

    def parameters(self) -> Iterable[Tensor]:
        """What it wants trained beside the classifier."""
        return ()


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
        return steps_for(examples, BATCH, self.body.epochs, self.body.least_steps, self.body.most_steps)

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
            outputs = self.body.in_training(varied := self.body.varied(inputs[some], random))
            new = cross_entropy(self.head(outputs), labels[some].to(device), weights, label_smoothing=SMOOTHING)
            return sum((teacher.loss(varied, outputs, some) for teacher in teachers), new)

        heads = [*self.head.parameters(), *(weight for teacher in teachers for weight in teacher.parameters())]
        groups = [{"params": [weight], "lr": pace * rate} for weight, rate in self.body.rates()]
        groups.append({"params": heads, "lr": pace * HEAD_RATE})
        train(torch.optim.AdamW(groups, fused=True), loss, rows, steps=steps, batch=BATCH, random=random, done=done)

    @torch.no_grad()
    def logits(self, inputs: Spool | Tensor, rows: Tensor | None = None) -> Tensor:
        outputs = self.body.outputs(inputs, torch.arange(len(inputs)) if rows is None else rows)
        return torch.addmm(self.head.bias.cpu(), outputs, self.head.weight.cpu().T)

    def state(self) -> dict[str, Tensor]:
        body = {f"{self.body.prefix}.{name}": tensor for name, tensor in self.body.state().items()}
        return {"head.weight": self.head.weight, "head.bias": self.head.bias, **body}

    @classmethod
    def from_state(cls, body: type[Body], encoder: Encoder, state: State) -> Classifier:
        return cls(body(encoder, section(state, body.prefix)), linear_head(**section(state, "head")))


def balance(labels: Tensor, classes: int) -> Tensor:
    """Weights for the classes that lean towards the rare ones, but only half way: the loss stays steady."""
    return torch.bincount(labels, minlength=classes).clamp(min=1).rsqrt()


class Calibration(NamedTuple):
    """The scale for some logits that gives the lowest log loss, that loss, the accuracy, and each example's part."""

    scale: Tensor
    loss: float
    accuracy: float
    right: Tensor
    losses: Tensor


def calibrate(logits: Tensor, labels: Tensor) -> Calibration:
    weights = class_weights(labels)
    scales = torch.linspace(math.log(0.25), math.log(4), 25).exp()
    each = torch.stack([cross_entropy(one * logits.float(), labels, reduction="none") for one in scales])
    losses = each @ weights
    # A few examples with no mistake among them would drive the scale to its end, so it is drawn towards 1.
    best = (len(labels) * losses + 2 * scales.log().square()).argmin()
    right = logits.argmax(dim=1) == labels
    return Calibration(scales[best], float(losses[best]), float(weights @ right.float()), right, each[best])
