"""The paper's gates without their experts: of any code size, and for tasks outside the bank."""

from experiments.methods.networks import IMAGENET
from experiments.study import share
from expertgate.engine.generalists import fit_generalist, read_reference
from expertgate.engine.relatedness import relatedness
from expertgate.gates.autoencoder import CODE, Autoencoder, SoftmaxRouter
from expertgate.gaussians.statistics import Statistics
from expertgate.runtime.state import section, unpack
from expertgate.training.encoding import encode_examples
from expertgate.training.lesson import Context


def gate(study, task, code=CODE):
    """At the default code size, this is the very gate that the bank learns."""
    if task == IMAGENET:
        return Autoencoder(section(_generalist(study), "gate"))

    def fit():
        found, random = study.features(task), study.random()
        reference = Statistics.from_state(section(_generalist(study), "statistics"))
        rows = found["folds"][0].nonzero()[:, 0]
        return Autoencoder.new(reference, random, code).fit(found["train"].__getitem__, rows, random).state()

    return Autoencoder(study.cache.tensors(f"gates/{task}-{code}", fit))


def related(study, task, sources):
    """{source: Rel(task, source)}, on the task's validation examples."""
    found = study.features(task)
    validation = found["train"][~found["folds"][0]]
    return relatedness(gate(study, task), validation, {source: gate(study, source) for source in sources})


def routing(study, tasks, code):
    """The share of each task's test pictures that go to its own gate."""
    router = SoftmaxRouter([gate(study, task, code) for task in tasks])
    return routed(study, tasks, router.probabilities)


def routed(study, tasks, scores):
    """The same for any function from features to a score for each task."""
    chosen = {task: scores(study.features(task)["test"]).argmax(dim=1) for task in tasks}
    return {task: share(chosen[task] == number) for number, task in enumerate(tasks)}


def _generalist(study):
    def fit():
        lesson = encode_examples(read_reference(study.data.reference()), Context(study.encoder))
        files = fit_generalist(lesson, "autoencoder")
        parts = zip(("statistics", "gate"), map(unpack, files), strict=True)
        return {f"{part}.{name}": tensor for part, state in parts for name, tensor in state.items()}

    return study.cache.tensors(f"gates/{IMAGENET}", fit)
