"""Table 1: three tasks learned in turn, by Expert Gate and by the paper's five baselines."""

from benchmarks.common import SIX
from experiments.command import main
from experiments.methods import expert_gate
from experiments.methods.joint import joint
from experiments.methods.networks import FINE_TUNE, LWF, multiple, single
from experiments.report import average, percent, publish, task_table

TASKS = SIX[:3]


def run(study):
    study.check(TASKS)
    rows = {
        "Joint training*": joint(study, TASKS),
        "Multiple fine-tuned models**": multiple(study, FINE_TUNE, TASKS),
        "Multiple LwF models**": multiple(study, LWF, TASKS),
    }
    for name, method in ("fine-tuned", FINE_TUNE), ("LwF", LWF):
        for count, task in enumerate(TASKS, start=1):
            rows[f"Single {name} model**, after {task}"] = single(study, method, TASKS[:count])
    scores = expert_gate.evaluation(study, len(TASKS))
    rows["Expert Gate"] = scores["accuracy"]
    parts = [
        task_table("method", rows, TASKS),
        "\\* keeps all the training data, and is told the task. \\*\\* is told the task.",
        f"The gates chose the right expert for {percent(average(scores['routing']))}% of the pictures. "
        + expert_gate.describe_sources(scores),
    ]
    publish(study.cache, "table1", "Table 1: accuracy on three tasks", parts, {"rows": rows, "expert_gate": scores})
    return {name: average(row) for name, row in rows.items() if len(row) == len(TASKS)}


if __name__ == "__main__":
    main(__doc__, run)
