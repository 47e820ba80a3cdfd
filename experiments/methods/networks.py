"""The pretrained network after a chain of tasks, each learned by fine-tuning or by LwF, just as a bank's experts are.

A chain of one task is one of the paper's "multiple" models, and a longer one its "single" model. Chains that begin
alike share that work. A network's state is its body, and a head for each task: "heads.TASK.weight" and so on.
"""

from copy import replace
from functools import lru_cache

import torch

from experiments.study import share
from expertgate.kinds.classify.body import WholeNetwork
from expertgate.kinds.classify.classifier import Classifier, linear_head
from expertgate.kinds.classify.transfer import Transfer
from expertgate.runtime.state import section
from expertgate.training.lesson import Source

IMAGENET = "imagenet"
FINE_TUNE, LWF = "fine-tune", "lwf"


def chain(method, *tasks):
    return tuple((task, method) for task in tasks)


def accuracy(study, links, task):
    """On `task`, through its own head: the task is given."""
    found = _logits(study, links, task, task)
    return share(found["logits"].argmax(dim=1) == found["labels"])


def multiple(study, method, tasks):
    return {task: accuracy(study, chain(method, task), task) for task in tasks}


def single(study, method, tasks):
    return {task: accuracy(study, chain(method, *tasks), task) for task in tasks}


def most_confident(study, tasks):
    """Every fine-tuned model answers, and the highest softmax wins."""
    accuracies = {}
    for number, task in enumerate(tasks):
        found = [_logits(study, chain(FINE_TUNE, model), model, task) for model in tasks]
        confidences = torch.stack([one["logits"].softmax(dim=1).amax(dim=1) for one in found])
        right = found[number]["logits"].argmax(dim=1) == found[number]["labels"]
        accuracies[task] = share(right & (confidences.argmax(dim=0) == number))
    return accuracies


def network(study, links):
    return study.cache.tensors(f"networks/{_name(links)}", lambda: _train(study, links)) if links else {}


class _KeepingHeads(Transfer):
    """LwF as Li and Hoiem have it: each old head is taught with weight 1, and lives on as training leaves it."""

    def __init__(self, lesson):
        self.heads = {}
        super().__init__(WholeNetwork, lesson)

    def _teacher(self, body, source):
        teacher = replace(super()._teacher(body, source), weight=1.0)
        self.heads[source.name] = teacher.head
        return teacher


def _train(study, links):
    (task, method), before = links[-1], network(study, links[:-1])
    transfer = _KeepingHeads(study.lesson(task, _sources(before, method)))
    classifier = transfer.finish()
    state = before | _body(classifier.state())
    for name, head in (transfer.heads | {task: classifier.head}).items():
        state |= {f"heads.{name}.{part}": tensor for part, tensor in head.state_dict().items()}
    return state


def _sources(state, method):
    """One source for each head."""
    transfer = "lwf" if method == LWF else "fine-tune"
    names = sorted({key.partition(".")[0] for key in section(state, "heads")})
    sources = []
    for name in names:
        head = {f"head.{part}": tensor for part, tensor in section(state, f"heads.{name}").items()}
        sources.append(Source(name, transfer, 1 / len(names), _body(state) | head, None))
    return sources or [Source(IMAGENET, transfer, 1.0, {}, None)]


def _logits(study, links, head, task):
    def run():
        (body, state), exam = _loaded(study, links), study.exam(task)
        classifier = Classifier(body, linear_head(**section(state, f"heads.{head}")))
        return {"logits": classifier.logits(exam.pixels), "labels": exam.labels}

    return study.cache.tensors(f"logits/{_name(links)}/{head}-on-{task}", run)


@lru_cache(maxsize=6)
def _loaded(study, links):
    state = network(study, links)
    return WholeNetwork(study.encoder, section(state, WholeNetwork.reads)), state


def _body(state):
    return {name: tensor for name, tensor in state.items() if name.startswith(f"{WholeNetwork.reads}.")}


def _name(links):
    return "+".join(f"{task}_{method}" for task, method in links)
