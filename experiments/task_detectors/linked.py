"""The paper's future work: detectors that are the columns of a progressive network, against independent ones."""

from functools import partial

from experiments.report import markdown, publish
from experiments.task_detectors.scores import by_true_task, confusion, errors, f1, train_and_test
from expertgate.gates.detector import Detector
from expertgate.progressive import ProgressiveNet
from expertgate.runtime.state import section


def linked_errors(suite):
    net = ProgressiveNet(Detector)

    def build(task):
        column = net.add(task).to(suite.encoder.device)
        return partial(net, column=task), column.parameters()

    def train_all():
        each = {task: train_and_test(suite, task, partial(build, task)) for task in suite.tasks}
        return {f"{task}.{name}": found for task, own in each.items() for name, found in own.items()}

    found = suite.cache.tensors("errors/linked", train_all)
    return by_true_task(suite, [section(found, task) for task in suite.tasks])


def run(faces, games):
    found = {}
    for name, each in ("independent", errors(faces)), ("linked", linked_errors(faces)):
        own = sum(float(one[:, number].mean()) for number, one in enumerate(each.values())) / len(each)
        found[name] = [own, f1(confusion(each)), f1(confusion(each, 8))]
    rows = [[name, *(f"{value:.4f}" for value in row)] for name, row in found.items()]
    table = markdown(["detectors", "error on their own task", "F1 per picture", "F1 in batches of 8"], rows)
    publish(faces.cache, "linked", "Linked detectors", [table], found)
