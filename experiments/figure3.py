"""Figure 3: how related each of the six tasks is to ImageNet and to the others."""

from benchmarks.common import SIX
from experiments.command import main
from experiments.methods.autoencoders import related
from experiments.methods.networks import IMAGENET
from experiments.report import markdown, new_figure, publish
from expertgate.engine.relatedness import LWF_ABOVE

SOURCES = (IMAGENET, *SIX)


def run(study):
    study.check(SIX)
    found = {task: related(study, task, SOURCES) for task in SIX}
    table = markdown(
        ["new task", *SOURCES], [[task, *(f"{found[task][source]:.2f}" for source in SOURCES)] for task in SIX]
    )
    publish(study.cache, "figure3", "Figure 3: task relatedness", [table], {"relatedness": found}, draw(found))


def draw(found):
    figure = new_figure(7.5, 5)
    axes = figure.subplots()
    values = [[found[task][source] for source in SOURCES] for task in SIX]
    # Relatedness has no floor, and one far task would leave all the others the same colour.
    image = axes.imshow(values, vmin=max(-1, min(map(min, values))), aspect="auto")
    for y, task in enumerate(SIX):
        for x, source in enumerate(SOURCES):
            value = found[task][source]
            colour = "black" if image.norm(value) > 0.6 else "white"
            axes.text(x, y, f"{value:.2f}", ha="center", va="center", color=colour)
    axes.set_xticks(range(len(SOURCES)), SOURCES)
    axes.set_yticks(range(len(SIX)), SIX)
    axes.set(xlabel="earlier task", ylabel="new task", title="Task relatedness")
    figure.colorbar(image, extend="min", label=f"relatedness (LwF above {LWF_ABOVE})")
    return figure


if __name__ == "__main__":
    main(__doc__, run)
