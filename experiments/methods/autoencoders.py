"""The paper's gates without their experts: of any code size, and for tasks outside the bank."""

from experiments.methods.networks import IMAGENET
from experiments.study import share
from expertgate.gates.autoencoder import CODE, Autoencoder, SoftmaxRouter
from expertgate.gaussians import Statistics
from expertgate.generalists import fit_generalist, read_reference
from expertgate.relatedness import relatedness
from expertgate.state import section, unpack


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
    """{source: Rel(task, source)}, on the task's held-back examples."""
    found = study.features(task)
    held_back = found["train"][~found["folds"][0]]
    return relatedness(gate(study, task), held_back, {source: gate(study, source) for source in sources})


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
        files = fit_generalist(read_reference(study.data.reference()), study.encoder, "autoencoder")
        parts = zip(("statistics", "gate"), map(unpack, files), strict=True)
        return {f"{part}.{name}": tensor for part, state in parts for name, tensor in state.items()}

    return study.cache.tensors(f"gates/{IMAGENET}", fit)
