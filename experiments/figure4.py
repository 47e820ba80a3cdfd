"""Figure 4: test pictures that the gates sent to the wrong expert.

The sheet shows the data's own pictures, so the data's terms apply to it.
"""

from collections import defaultdict
from itertools import zip_longest

from benchmarks.common import SIX
from experiments.command import main
from experiments.methods import expert_gate
from experiments.report import markdown, new_figure, publish

COLUMNS = 6
MOST_SHOWN = 18


def run(study):
    study.check(SIX)
    groups = confusions(expert_gate.answers(study))
    # The surest mistake of each kind comes first, so that one common kind cannot fill the sheet.
    shown = [case for cases in zip_longest(*groups) for case in cases if case][:MOST_SHOWN]
    counts = [{"task": cases[0]["task"], "chosen": cases[0]["chosen"], "pictures": len(cases)} for cases in groups]
    table = markdown(["task", "sent to", "pictures"], [count.values() for count in counts])
    results = {"confusions": counts, "shown": shown}
    publish(study.cache, "figure4", "Figure 4: the gates' mistakes", [table], results, draw(study, shown))


def confusions(answers):
    """The misrouted pictures, grouped by true and chosen task: the commonest group and the surest mistake first."""
    groups = defaultdict(list)
    for task, cases in answers.items():
        for case in sorted(cases, key=lambda case: -case["gate"]):
            if case["chosen"] != task:
                groups[task, case["chosen"]].append({"task": task, **case})
    return sorted(groups.values(), key=len, reverse=True)


def draw(study, shown):
    rows = -(-len(shown) // COLUMNS)
    figure = new_figure(1.9 * COLUMNS, 2.3 * rows + 0.5)
    figure.suptitle("Pictures sent to the wrong expert" if shown else "No test picture was sent to the wrong expert")
    for number, case in enumerate(shown, start=1):
        axes = figure.add_subplot(rows, COLUMNS, number)
        axes.imshow(list(study.examples(case["task"], "test"))[case["position"]].load(224))
        axes.set_title(f"{case['task']} as {case['chosen']}\ngate {case['gate']:.2f}", fontsize=10)
        axes.set_axis_off()
    return figure


if __name__ == "__main__":
    main(__doc__, run)
