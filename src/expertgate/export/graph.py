"""The whole test phase as one graph, traced from the same encoder, gates and experts that the library runs."""

from typing import Any

import torch
from torch import Tensor, nn

from expertgate.engine.snapshot import Snapshot


class Graph(nn.Module):
    """A graph cannot load an expert on demand, so every expert runs, and the chosen one's answer is kept."""

    def __init__(self, bank: Snapshot) -> None:
        super().__init__()
        self._bank = bank
        self._experts = [bank.expert(task) for task in bank.tasks if task.expert_type]

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """From uint8 (height, width, 3) to the task, the label, the confidence and each gate's probability."""
        size = [1, 3, self._bank.setup.encoder.size, self._bank.setup.encoder.size]
        # With these settings, ONNX Runtime resizes bytes as Pillow does.
        pillow: Any = {"mode": "cubic", "antialias": 1, "cubic_coeff_a": -0.5, "exclude_outside": 1}
        inputs = [picture.permute(2, 0, 1)[None], None, None, torch.tensor(size)]
        return self.answer(torch.onnx.ops.symbolic("Resize", inputs, pillow, dtype=torch.uint8, shape=size))

    def answer(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        encoded, gates = self._bank.encode(pixels), self._bank.gates
        inputs = getattr(encoded, gates[0].reads)
        tasks = self._bank.router.probabilities(inputs)[0].float()
        task = tasks.argmax(dim=0, keepdim=True)
        known = torch.cat([gate.accepts(inputs) for gate in gates])[task]
        label, confidence = torch.full_like(task, -1), tasks[task]
        if self._experts:
            best = [expert.predict(encoded).float().max(dim=1) for expert in self._experts]
            values, labels = (torch.cat(column) for column in zip(*best, strict=True))
            label, confidence = labels[task], confidence * values[task]
        return task.where(known, -1)[0], label.where(known, -1)[0], confidence.where(known, 0)[0], tasks
