"""The whole test phase as one graph, traced from the same encoder, gates and experts that the library runs."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from expertgate.engine.snapshot import Snapshot

OUTPUTS = "task", "label", "confidence", "tasks", "novelty", "probabilities"


class Graph(nn.Module):
    """A graph cannot load an expert on demand, so every expert runs, and the chosen one's answer is kept."""

    def __init__(self, bank: Snapshot) -> None:
        super().__init__()
        self._bank = bank
        self._experts = [bank.expert(task) for task in bank.tasks if task.expert_type]

    def forward(self, picture: Tensor, accept: Tensor) -> tuple[Tensor, ...]:
        """From uint8 (height, width, 3) to the `OUTPUTS`, and then the kind's own."""
        size = [1, 3, self._bank.setup.encoder.size, self._bank.setup.encoder.size]
        # With these settings, ONNX Runtime resizes bytes as Pillow does.
        pillow: Any = {"mode": "cubic", "antialias": 1, "cubic_coeff_a": -0.5, "exclude_outside": 1}
        inputs = [picture.permute(2, 0, 1)[None], None, None, torch.tensor(size)]
        return self.answer(torch.onnx.ops.symbolic("Resize", inputs, pillow, dtype=torch.uint8, shape=size), accept)

    def answer(self, pixels: Tensor, accept: Tensor) -> tuple[Tensor, ...]:
        encoded, gates = self._bank.encode(pixels), self._bank.gates
        inputs = getattr(encoded, gates[0].reads)
        tasks = self._bank.router.probabilities(inputs)[0].float()
        none, verdicts = torch.tensor([-1]), [gate.judge(inputs) for gate in gates]
        told, right = self._bank.corrections.find(encoded.features) if self._bank.corrections else (none, none)
        tasks = tasks.where(told < 0, (torch.arange(len(gates)) == told).float())
        task = tasks.argmax(dim=0, keepdim=True)
        novelty = torch.cat([one.novelty for one in verdicts]).float()[task].where(told < 0, 0)
        share = tasks[task] * torch.cat([one.taught for one in verdicts]).float()[task].where(told < 0, 1)
        label, confidence, probabilities = torch.full_like(task, -1), share, share[:0]
        kind, extras = self._bank.kind, []
        if self._experts:
            each, *more = zip(*(kind.traced(accept, expert, encoded) for expert in self._experts), strict=True)
            extras = [torch.cat(output)[task][0] for output in more]
            most = max(one.shape[1] for one in each)
            own = torch.cat([pad(one.float(), (0, most - one.shape[1])) for one in each])[task]
            own = own.where(told < 0, (torch.arange(most) == right).float())
            label, confidence, probabilities = own.argmax(dim=1), share * own.amax(dim=1), share * own[0]
        known = novelty <= kind.gate_accept(accept)
        answer = task.where(known, -1)[0], label.where(known, -1)[0], confidence.where(known, 0)[0]
        return *answer, tasks, novelty[0], probabilities * known, *extras
