"""The whole test phase as one graph, traced from the same encoder, gates and experts that the library runs."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from expertgate.encoders.encoder import Encoded
from expertgate.engine.doubt import SAY, in_doubt, novelty_together, together
from expertgate.engine.snapshot import Snapshot
from expertgate.gates import Verdict

OUTPUTS = "task", "label", "confidence", "tasks", "novelty", "probabilities"
HANDED_ON = "advice", "doubt"
"""To the next stage. Advice has a row for each task: its probability, the novelty, and then those of its labels."""


class Graph(nn.Module):
    """One stage. A graph cannot load an expert on demand, so every expert runs, and the chosen one's answer is kept."""

    def __init__(self, bank: Snapshot, stage: int) -> None:
        super().__init__()
        self._bank, self._largest = bank.stages[stage], bank.setup.encoder.size
        self._experts = [self._bank.expert(task) for task in self._bank.tasks if task.expert_type]
        self._mendable = bank.mendable[stage].float() if stage < len(bank.mendable) else None
        self._advised = bank.mendable[stage - 1].isfinite() | (self._mendable is not None) if stage else None
        self.outputs = OUTPUTS + bank.kind.outputs + HANDED_ON * (self._mendable is not None)

    def forward(self, picture: Tensor, accept: Tensor, earlier: Tensor | None = None) -> tuple[Tensor, ...]:
        """From uint8 (height, width, 3), and the `advice` of the stage before, to the `outputs`."""
        pixels = picture.permute(2, 0, 1)[None]
        for side in dict.fromkeys((self._largest, self._bank.setup.encoder.size)):
            # With these settings, ONNX Runtime resizes bytes as Pillow does.
            pillow: Any = {"mode": "cubic", "antialias": 1, "cubic_coeff_a": -0.5, "exclude_outside": 1}
            inputs = [pixels, None, None, torch.tensor(size := [1, 3, side, side])]
            pixels = torch.onnx.ops.symbolic("Resize", inputs, pillow, dtype=torch.uint8, shape=size)
        return self.answer(pixels, accept, earlier)

    def answer(self, pixels: Tensor, accept: Tensor, earlier: Tensor | None = None) -> tuple[Tensor, ...]:
        encoded, none = self._bank.encode(pixels), torch.tensor([-1])
        told, right = self._bank.corrections.find(encoded.features) if self._bank.corrections else (none, none)
        tasks, task, verdict = self._route(encoded, told, earlier)
        advice, share = torch.stack([tasks, verdict.novelty.expand_as(tasks)], dim=1), tasks[task] * verdict.taught
        label, probabilities, sure, extras = none, share[:0], torch.ones(1), list[Tensor]()
        if self._experts:
            every, extras = self._ask(encoded, accept, task)
            advice, own = torch.cat([advice, every], dim=1), every[task]
            if earlier is not None and self._advised is not None:
                own = together(own, earlier[task, 2:]).where(self._advised[task, None], own)
            own = own.where(told < 0, (torch.arange(own.shape[1]) == right).float())
            label, probabilities, sure = own.argmax(dim=1), share * own[0], own.amax(dim=1)
        known = verdict.novelty <= self._bank.kind.gate_accept(accept)
        if self._mendable is not None:
            price = self._bank.setup.price or 0
            doubt = in_doubt(tasks[task], sure.where(known, 1), self._mendable[task], verdict, known, price)
            extras += [advice, (doubt & (told < 0))[0]]
        answer = task.where(known, -1)[0], label.where(known, -1)[0], (share * sure).where(known, 0)[0]
        return *answer, tasks, verdict.novelty[0], probabilities * known, *extras

    def _route(self, encoded: Encoded, told: Tensor, earlier: Tensor | None) -> tuple[Tensor, Tensor, Verdict]:
        """The tasks' probabilities, the chosen one, and its verdict. `told` is the task that a correction names."""
        gates = self._bank.gates
        alone = self._bank.router.probabilities(inputs := getattr(encoded, gates[0].reads))[0].float()
        tasks = alone if earlier is None else alone.lerp(earlier[:, 0], SAY)
        tasks = tasks.where(told < 0, (torch.arange(len(gates)) == told).float())
        best, task = alone.argmax(dim=0, keepdim=True), tasks.argmax(dim=0, keepdim=True)
        novelties, remoteness, taught = map(torch.cat, zip(*(gate.judge(inputs) for gate in gates), strict=True))
        judge = best.where(novelties[best] < novelties[task], task)  # As in `decide`, the kinder verdict stands.
        novelty = novelties.float()[judge].where(told < 0, 0)
        novelty = novelty if earlier is None else novelty_together(novelty, earlier[:1, 1])
        return tasks, task, Verdict(novelty, remoteness[judge], taught.float()[judge].where(told < 0, 1))

    def _ask(self, encoded: Encoded, accept: Tensor, task: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Every expert's probabilities, (tasks, the most labels), and the chosen one's further outputs."""
        each, *more = zip(*(self._bank.kind.traced(accept, one, encoded) for one in self._experts), strict=True)
        most = max(one.shape[1] for one in each)
        every = torch.cat([pad(one.float(), (0, most - one.shape[1])) for one in each])
        return every, [torch.cat(output)[task][0] for output in more]
