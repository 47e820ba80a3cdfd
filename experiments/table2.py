"""Table 2: six tasks, by Expert Gate, joint training and the most confident model.

Two references are added: the same experts behind an oracle gate, and linear probes on the frozen network.
"""

from benchmarks.common import SIX
from experiments.command import main
from experiments.methods import expert_gate
from experiments.methods.joint import joint
from experiments.methods.networks import FINE_TUNE, most_confident, multiple
from experiments.methods.probe import ALL_FEATURES, LAST_LAYER, linear_probe
from experiments.report import average, markdown, publish, task_table

GATE, ORACLE = "Expert Gate", "The same experts, oracle gate**"
PROBE, WIDE_PROBE = "Linear probe on the last layer**", "Linear probe on the gates' features**"


def run(study, gate_only=False):
    study.check(SIX)
    scores, rows = expert_gate.evaluation(study, len(SIX)), {}
    if not gate_only:
        rows["Joint training*"] = joint(study, SIX)
        rows["Multiple fine-tuned models**"] = multiple(study, FINE_TUNE, SIX)
        rows["Most confident model"] = most_confident(study, SIX)
    rows[PROBE] = linear_probe(study, SIX, LAST_LAYER)
    rows[WIDE_PROBE] = linear_probe(study, SIX, ALL_FEATURES)
    rows |= {ORACLE: scores["oracle"], GATE: scores["accuracy"]}
    checks = targets(rows)
    verdicts = [[name, f"{found['lead']:+.2f}", "met" if found["met"] else "MISSED"] for name, found in checks.items()]
    parts = [
        task_table("method", rows, SIX),
        "\\* keeps all the training data, and is told the task. \\*\\* is told the task.",
        expert_gate.describe_sources(scores),
        markdown(["target", "Expert Gate's lead, in points", "verdict"], verdicts),
    ]
    results = {"rows": rows, "targets": checks, "expert_gate": scores}
    publish(
        study.cache, "table2-gate-only" if gate_only else "table2", "Table 2: accuracy on six tasks", parts, results
    )
    return {name: average(row) for name, row in rows.items()}


def targets(rows):
    oracle, probe = (round(100 * (average(rows[GATE]) - average(rows[other])), 9) for other in (ORACLE, PROBE))
    return {
        "within 1 point of the same experts with an oracle gate": {"lead": oracle, "met": oracle >= -1},
        "better than a linear probe on the network's last layer": {"lead": probe, "met": probe > 0},
    }


if __name__ == "__main__":
    main(__doc__, run, gate_only="leave out the baselines that train networks of their own")
