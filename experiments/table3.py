"""Table 3: telling six tasks apart, by the gates and by a classifier that keeps all the tasks' data."""

from benchmarks.common import SIX
from experiments.command import main
from experiments.methods import expert_gate
from experiments.methods.discriminative import discriminative
from experiments.report import average, publish, task_table


def run(study):
    study.check(SIX)
    rows = {
        "Discriminative task classifier, with all the data": discriminative(study, SIX),
        "Expert Gate, with no earlier data": expert_gate.evaluation(study, len(SIX))["routing"],
    }
    publish(study.cache, "table3", "Table 3: routing accuracy", [task_table("method", rows, SIX)], {"rows": rows})
    return {name: average(row) for name, row in rows.items()}


if __name__ == "__main__":
    main(__doc__, run)
