"""The discriminative task classifier: one hidden layer on the gates' input, trained on stored samples of every task."""

import torch
from torch.nn.functional import cross_entropy

from experiments.methods.autoencoders import gate, routed
from experiments.methods.networks import IMAGENET
from expertgate.gates.autoencoder import BATCH, CODE, STEPS
from expertgate.kinds.classify.classifier import linear_head
from expertgate.training.loop import train

EPOCHS = 30


def discriminative(study, tasks, stored=None, draw=0):
    """The routing accuracy with `stored` samples a task, or with all. Each `draw` stores other samples."""
    name = f"discriminative/{'+'.join(tasks)}/{stored or 'all'}-{draw}"
    return study.cache.json(name, lambda: routed(study, tasks, _fit(study, tasks, stored, study.random(draw))))


def _fit(study, tasks, stored, random):
    every = (study.features(task)["train"] for task in tasks)
    kept = [features[torch.randperm(len(features), generator=random)[:stored]] for features in every]
    counts = torch.tensor([len(features) for features in kept])
    features, labels = torch.cat(kept), torch.repeat_interleave(counts)
    preprocess = gate(study, IMAGENET).preprocess
    network = torch.nn.Sequential(
        _layer(features.shape[1], CODE, random), torch.nn.ReLU(), _layer(CODE, len(tasks), random)
    )

    def scores(some):
        return network(preprocess(some) - 0.5)

    train(
        torch.optim.AdamW(network.parameters(), fused=True),
        # Accuracies are averaged over tasks, so each task weighs the same however many samples it has.
        lambda rows: cross_entropy(scores(features[rows]), labels[rows], 1 / counts),
        torch.arange(len(labels)),
        steps=max(STEPS, EPOCHS * len(labels) // BATCH),
        batch=BATCH,
        random=random,
    )
    return scores


def _layer(inputs, outputs, random):
    return linear_head(torch.randn(outputs, inputs, generator=random) / inputs**0.5, torch.zeros(outputs))
