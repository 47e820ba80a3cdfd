"""A bank's accuracy after each task of a sequence, with no task label.

Learning never changes an earlier task, so the bank at any stage is the first few tasks of the final one. Each test
picture is therefore encoded and shown to its own expert once, and only the routing is done again for each stage.
"""

from functools import partial

import torch

from experiments.cache import digest, say
from experiments.study import readable, share
from expertgate import Bank
from expertgate.engine.loader import Loader
from expertgate.engine.looking import ask_experts
from expertgate.engine.routing import given
from expertgate.engine.snapshot import Snapshots
from expertgate.gates import gate_type
from expertgate.inputs import read_examples
from expertgate.runtime.devices import choose_device
from expertgate.store import MEMORY
from expertgate.store.folder import Store


def accuracy_matrix(cache, tasks, order, learning, device):
    """`tasks` is {task: {split: data}}, `order` lists positions in it, and `learning` holds `Bank.learn`'s options."""
    names, key = [list(tasks)[number] for number in order], digest(order)
    # Only an expert that starts from an earlier one depends on the order. Otherwise one bank serves every order.
    folder = f"bank-{key}" if learning["tune"] or learning["preset"] else "bank"

    def measure():
        bank = _learned(cache.folder / folder, tasks, names, learning, device)
        records = [bank.manifest.task(name) for name in names]
        gates = [bank.gates[bank.tasks.index(record)] for record in records]
        exams = [
            cache.tensors(f"{folder}/test-{number}", partial(_examine, bank, record, tasks[name]["test"]))
            for number, name, record in zip(order, names, records, strict=True)
        ]
        return [_stage(bank.setup.gate, gates[:count], exams[:count]) for count in range(1, len(order) + 1)]

    return cache.json(f"matrices/{key}", measure)


def _learned(path, tasks, names, learning, device):
    bank = Bank(path, device=device)
    # A shared bank is filled by the first order, so a bank that stopped part-way holds the start of `names`.
    for name in names[len(bank.tasks()) :]:
        say(f"teaching {path.name} {name}")
        bank.learn(name, tasks[name]["train"], **learning)
    return Snapshots(Loader(Store(path), choose_device(device), MEMORY * 10**6))()


def _examine(bank, record, data):
    """The test pictures' features, and whether the task's own expert labels each rightly."""
    own, features, right = bank.tasks.index(record), [], []
    for batch in readable(read_examples(data, labelled=True, split="test"), bank.setup.encoder.size):
        encoded = bank.encode(batch.pixels)
        features.append(getattr(encoded, bank.gates[0].reads))
        routes = given(own, bank.gates, features[-1])
        answers = ask_experts(bank, batch, encoded, routes, routes.asked(None))
        right += [found[own].label == item.label for found, item in zip(answers, batch.items, strict=True)]
    return {"features": torch.cat(features), "right": torch.tensor(right)}


def _stage(gate, gates, exams):
    router = gate_type(gate).router(gates)
    return [
        share(exam["right"] & (router.probabilities(exam["features"]).argmax(1) == n)) for n, exam in enumerate(exams)
    ]
