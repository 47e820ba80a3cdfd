"""The rows of Table 1 that have a single model: what it loses of the earlier tasks, when fine-tuned and with LwF."""

from statistics import fmean

from experiments.command import main
from experiments.methods.networks import FINE_TUNE, LWF, single
from experiments.report import average, publish, task_table
from experiments.table1 import TASKS


def run(study):
    study.check(TASKS)
    rows, found = {}, {}
    for method in FINE_TUNE, LWF:
        new = {task: single(study, method, TASKS[:count])[task] for count, task in enumerate(TASKS, start=1)}
        rows[f"{method}, when learned"], rows[f"{method}, at the end"] = new, (last := single(study, method, TASKS))
        found[f"{method}: accuracy when learned"], found[f"{method}: accuracy at the end"] = map(average, (new, last))
        found[f"{method}: lost on an earlier task"] = fmean(new[task] - last[task] for task in TASKS[:-1])
    publish(study.cache, "forgetting", "Forgetting in one model", [task_table("method", rows, TASKS)], found)
    return found


if __name__ == "__main__":
    main(__doc__, run)
