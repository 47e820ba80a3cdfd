"""Routing accuracy on the six tasks with autoencoder codes of 10 to 500 units."""

from benchmarks.common import SIX
from experiments.command import main
from experiments.methods.autoencoders import routing
from experiments.report import average, new_figure, publish, task_table

CODES = (10, 50, 100, 200, 500)
QUICK_CODES = (10, 100)


def run(study):
    study.check(SIX)
    rows = {code: routing(study, SIX, code) for code in (QUICK_CODES if study.options.quick else CODES)}
    table = task_table("code size", rows, SIX)
    publish(study.cache, "code_sizes", "Routing accuracy by code size", [table], {"rows": rows}, draw(rows))


def draw(rows):
    figure = new_figure(7.5, 4.2)
    axes = figure.subplots()
    for task in SIX:
        axes.plot(list(rows), [100 * row[task] for row in rows.values()], linewidth=1, alpha=0.7, label=task)
    axes.plot(list(rows), [100 * average(row) for row in rows.values()], "ko-", linewidth=2, label="average")
    axes.set(xscale="log", xlabel="units in the autoencoder's code", ylabel="routing accuracy (%)")
    axes.set_xticks(list(rows), map(str, rows))
    axes.minorticks_off()
    figure.legend(loc="outside right upper")
    return figure


if __name__ == "__main__":
    main(__doc__, run)
