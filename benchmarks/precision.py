"""What this machine's fastest precision costs beside float32, for banks of six learned in one and asked in either.

ATEN_CPU_CAPABILITY=avx2 ONEDNN_MAX_CPU_ISA=AVX2 gives the integers of an AVX2 processor; use another --out for them.
"""

from itertools import product

from benchmarks.common import SIX, machine, parser, report
from benchmarks.remembering import remembered_features
from expertgate import Bank
from expertgate.encoders import DEFAULT

PRECISIONS = {"the fastest": False, "float32": True}


def main():
    options = parser(__doc__, resumable=True)
    options.add_argument("--encoder", default=DEFAULT)
    arguments = options.parse_args()
    tasks = {task: arguments.data / task for task in SIX}
    print(machine())
    with remembered_features(arguments.out):
        for learned, asked in product(PRECISIONS, repeat=2):
            bank = Bank(arguments.out / arguments.encoder / learned, exact=PRECISIONS[learned])
            for task in SIX[len(bank.tasks()) :]:
                bank.learn(task, tasks[task], encoder=arguments.encoder)
            found = Bank(bank.path, exact=PRECISIONS[asked]).evaluate(tasks)
            report(f"learned in {learned}, asked in {asked}", f"{found.accuracy:.2%}", f"{found.unknown:.1%} unknown")


if __name__ == "__main__":
    main()
