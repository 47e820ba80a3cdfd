"""Detectors against one task classifier that is trained on the tasks in sequence."""

from functools import partial

import torch
from torch import nn

from experiments.report import markdown, publish
from experiments.task_detectors.scores import confusion, errors, f1
from expertgate.gates.detector import BATCH, LATENT, Detector, scaled
from expertgate.runtime.threads import seeded
from expertgate.training.loop import train

STEPS = 100


def in_sequence(suite):
    """A detector's encoding half with an output for each task. It sees one task's pictures at a time, as they do."""
    with seeded(suite.options.seed) as random:
        network = nn.Sequential(Detector().encoder, nn.Linear(LATENT, len(suite.tasks)))
    for number, task in enumerate(suite.tasks):
        pixels = suite.lesson(task).pixels

        def loss(some, pixels=pixels, number=number):
            return nn.functional.cross_entropy(network(scaled(pixels[some])), torch.full_like(some, number))

        optimiser, steps = torch.optim.Adam(network.parameters()), suite.options.steps or STEPS
        train(optimiser, loss, torch.arange(len(pixels)), steps=steps, batch=BATCH, random=random)
    with torch.no_grad():
        return confusion({task: -network(scaled(suite.test(task))) for task in suite.tasks}).tolist()


def run(faces, games):
    for suite in faces, games:
        matrices = {
            "a classifier trained in sequence": torch.tensor(
                suite.cache.json("classifier", partial(in_sequence, suite))
            ),
            "detectors": confusion(errors(suite)),
        }
        found = {name: {"routing": float(one.trace() / one.sum()), "f1": f1(one)} for name, one in matrices.items()}
        rows = [[name, f"{one['routing']:.1%}", f"{one['f1']:.4f}"] for name, one in found.items()]
        table = markdown(["per picture", "routing", "F1"], rows)
        publish(suite.cache, "classifier", f"A task classifier for {suite.name}", [table], found)
