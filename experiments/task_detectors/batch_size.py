"""F1 on faces against the size of a batch, with plain scores and with two ways to normalise them."""

from experiments.report import markdown, new_figure, publish
from experiments.task_detectors.scores import confusion, errors, f1
from expertgate.gates.detector import normalise

SIZES = (1, 2, 4, 8, 16)
SCORES = {
    "plain": lambda found, own: found,
    "normalised": lambda found, own: normalise(found, own.mean()),
    "z": lambda found, own: (found - own.mean()) / own.std(),
}


def run(faces, games):
    found = {name: [f1(confusion(errors(faces, rescale=one), size)) for size in SIZES] for name, one in SCORES.items()}
    figure = new_figure(6, 3.6)
    axes = figure.subplots()
    for name, values in found.items():
        axes.plot(SIZES, values, marker="o", label=f"{name} scores")
    axes.set(xscale="log", xlabel="pictures in a batch", ylabel="average F1")
    axes.set_xticks(SIZES, map(str, SIZES))
    axes.minorticks_off()
    axes.legend()
    table = markdown(["batch", *SIZES], [[name, *(f"{value:.4f}" for value in row)] for name, row in found.items()])
    publish(faces.cache, "batch_size", "F1 against batch size", [table], found, figure)
