"""Asking every expert whose gate is above 0.1: how often that is more than one, and how accurate it is.

As in the paper, a picture counts as right if its own task's expert is among those asked, and gives the right label.
"""

from statistics import fmean

from benchmarks.common import SIX
from experiments.command import main
from experiments.methods.expert_gate import THRESHOLD, answers
from experiments.report import percent, publish, task_table


def run(study):
    study.check(SIX)
    found = answers(study)
    measures = {
        "Pictures that go to several experts": lambda task, case: _several(case),
        "Accuracy of the chosen expert alone": lambda task, case: _right(task, case) and case["chosen"] == task,
        "Accuracy with every expert asked": _right,
    }
    rows = {
        name: {task: fmean(measure(task, case) for case in found[task]) for task in SIX}
        for name, measure in measures.items()
    }
    shared = [_right(task, case) for task in SIX for case in found[task] if _several(case)]
    total, accuracy = sum(map(len, found.values())), fmean(shared) if shared else None
    summary = f"{len(shared)} of {total} pictures ({percent(len(shared) / total)}%) went to several experts."
    if shared:
        summary += f" For {percent(accuracy)}% of those, the right answer was among the answers."
    results = {"rows": rows, "pictures": total, "with_several": len(shared), "accuracy_with_several": accuracy}
    parts = [task_table("percent", rows, SIX), summary]
    publish(study.cache, "several_experts", f"Several experts at threshold {THRESHOLD}", parts, results)


def _several(case):
    return len(case["answers"]) > 1


def _right(task, case):
    return case["answers"].get(task) == case["label"]


if __name__ == "__main__":
    main(__doc__, run)
