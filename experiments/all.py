"""Every experiment of the paper: Tables 1 to 3, Figures 3 to 6, the code sizes, and answers from several experts."""

from benchmarks.common import SIX
from experiments import code_sizes, figure3, figure4, figure5, figure6, several_experts, table1, table2, table3
from experiments.command import main

EXPERIMENTS = (table1, table2, table3, several_experts, figure3, figure4, figure5, figure6, code_sizes)


def run(study):
    study.check([*SIX, *figure6.SOURCES, *figure6.SOURCES.values()])
    return {f"{one.__name__}: {name}": x for one in EXPERIMENTS for name, x in (one.run(study) or {}).items()}


if __name__ == "__main__":
    main(__doc__, run)
