"""The whole test phase as one graph, traced from the same encoder, gates and experts that the library runs."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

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
        encoded, gates = self._bank.encode(pixels), self._bank.gates
        inputs = getattr(encoded, gates[0].reads)
        tasks = self._bank.router.probabilities(inputs)[0].float()
        best, tasks = tasks.argmax(dim=0, keepdim=True), tasks if earlier is None else tasks.lerp(earlier[:, 0], SAY)
        none, verdicts = torch.tensor([-1]), [gate.judge(inputs) for gate in gates]
        told, right = self._bank.corrections.find(encoded.features) if self._bank.corrections else (none, none)
        tasks = tasks.where(told < 0, (torch.arange(len(gates)) == told).float())
        task = tasks.argmax(dim=0, keepdim=True)
        novelties, remoteness, taught = map(torch.cat, zip(*verdicts, strict=True))
        judge = best.where(novelties[best] < novelties[task], task)  # As in `decide`, the kinder verdict stands.
        novelty = novelties.float()[judge].where(told < 0, 0)
        novelty = novelty if earlier is None else novelty_together(novelty, earlier[:1, 1])
        advice = torch.stack([tasks, novelty.expand_as(tasks)], dim=1)
        share = tasks[task] * taught.float()[judge].where(told < 0, 1)
        label, confidence, probabilities = torch.full_like(task, -1), share, share[:0]
        kind, extras, sure = self._bank.kind, [], torch.ones(1)
        if self._experts:
            each, *more = zip(*(kind.traced(accept, expert, encoded) for expert in self._experts), strict=True)
            extras = [torch.cat(output)[task][0] for output in more]
            most = max(one.shape[1] for one in each)
            every = torch.cat([pad(one.float(), (0, most - one.shape[1])) for one in each])
            advice, own = torch.cat([advice, every], dim=1), every[task]
            if earlier is not None and self._advised is not None:
                own = together(own, earlier[task, 2:]).where(self._advised[task, None], own)
            own = own.where(told < 0, (torch.arange(most) == right).float())
            sure = own.amax(dim=1)
            label, confidence, probabilities = own.argmax(dim=1), share * sure, share * own[0]
        known = novelty <= kind.gate_accept(accept)
        if self._mendable is not None:
            verdict = Verdict(novelty, remoteness[judge], share)
            doubt = in_doubt(
                tasks[task], sure.where(known, 1), self._mendable[task], verdict, known, self._bank.setup.price or 0
            )
            extras += [advice, (doubt & (told < 0))[0]]
        answer = task.where(known, -1)[0], label.where(known, -1)[0], confidence.where(known, 0)[0]
        return *answer, tasks, novelty[0], probabilities * known, *extras
