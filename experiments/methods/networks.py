"""The pretrained network after a chain of tasks, each learned by fine-tuning or by LwF, just as a bank's experts are.

A chain of one task is one of the paper's "multiple" models, and a longer one its "single" model. Chains that begin
alike share that work. A network's state is its body, and a head for each task: "heads.TASK.weight" and so on.
"""

from functools import lru_cache

import torch

from experiments.study import share
from expertgate.kinds.classify.body import WholeNetwork
from expertgate.kinds.classify.classifier import KEEPING, Classifier, Teacher, linear_head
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


def _train(study, links):
    """LwF keeps the answers of every earlier head, ImageNet's among them."""
    (task, method), before = links[-1], network(study, links[:-1])
    teachers = []
    if method == LWF:
        heads = [linear_head(**section(before, f"heads.{name}")) for name, _ in links[:-1]]
        if all(earlier == LWF for _, earlier in links):  # A network that was fine-tuned has left that head behind.
            heads.append(linear_head(*study.encoder.imagenet_head()))
        teachers = [Teacher(WholeNetwork(study.encoder, section(before, WholeNetwork.prefix)), heads, KEEPING)]
    start = Source("before", FINE_TUNE, 1.0, _body(before), None)
    classifier = Transfer(WholeNetwork, study.lesson(task, [start]), teachers).finish()
    head = {f"heads.{task}.{part}": tensor for part, tensor in classifier.head.state_dict().items()}
    return before | _body(classifier.state()) | head


def _logits(study, links, head, task):
    def run():
        (body, state), exam = _loaded(study, links), study.exam(task)
        classifier = Classifier(body, linear_head(**section(state, f"heads.{head}")))
        return {"logits": classifier.logits(exam.pixels), "labels": exam.labels}

    return study.cache.tensors(f"logits/{_name(links)}/{head}-on-{task}", run)


@lru_cache(maxsize=6)
def _loaded(study, links):
    state = network(study, links)
    return WholeNetwork(study.encoder, section(state, WholeNetwork.prefix)), state


def _body(state):
    return {name: tensor for name, tensor in state.items() if name.startswith(f"{WholeNetwork.prefix}.")}


def _name(links):
    return "+".join(f"{task}_{method}" for task, method in links)
