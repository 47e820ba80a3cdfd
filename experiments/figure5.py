"""Figure 5: how many stored samples a discriminative task classifier needs to route as well as the gates."""

from statistics import fmean

from benchmarks.common import SIX
from experiments.command import main
from experiments.methods import expert_gate
from experiments.methods.discriminative import discriminative
from experiments.report import average, markdown, new_figure, percent, publish

STORED = (2, 10, 20, 50, 100, 200, 500, 1000, 2000)
DRAWS = 3


def run(study):
    study.check(SIX)
    gates = average(expert_gate.evaluation(study, len(SIX))["routing"])
    largest = max(len(study.examples(task, "train")) for task in SIX)
    draws = 1 if study.options.quick else DRAWS
    found = {
        stored or "all": [average(discriminative(study, SIX, stored, draw)) for draw in range(draws)]
        for stored in (*(count for count in STORED if count < largest), None)
    }
    rows = [[stored, *(percent(pick(runs)) for pick in (fmean, min, max))] for stored, runs in found.items()]
    parts = [
        markdown(["samples stored a task", f"routing accuracy, mean of {draws}", "least", "most"], rows),
        f"Expert Gate stores none, and routes {percent(gates)}%.",
    ]
    results = {"discriminative": found, "expert_gate": gates}
    publish(study.cache, "figure5", "Figure 5: stored samples", parts, results, draw(found, gates, largest))


def draw(found, gates, largest):
    figure = new_figure(7, 4.2)
    axes = figure.subplots()
    x = [largest if stored == "all" else stored for stored in found]
    mean, least, most = ([100 * pick(runs) for runs in found.values()] for pick in (fmean, min, max))
    axes.plot(x, mean, marker="o", label="discriminative task classifier")
    axes.fill_between(x, least, most, alpha=0.2)
    axes.axhline(100 * gates, color="tab:red", linestyle="--", label="Expert Gate (stores none)")
    axes.set(xscale="log", xlabel="samples stored for each task", ylabel="routing accuracy (%)")
    axes.set_xticks(x, map(str, found), rotation=45)
    axes.minorticks_off()
    figure.legend(loc="outside upper center", ncols=2)
    return figure


if __name__ == "__main__":
    main(__doc__, run)
