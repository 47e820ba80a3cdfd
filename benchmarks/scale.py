"""200 tasks and 4,000 classes, against the six.

Each of the six's classes is put into a task of its own, among decoys, and the other tasks are all decoys. So the test
pictures are as hard as before, and scatter over 110 experts.
"""

import shutil
from copy import replace
from itertools import chain, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import torch

from benchmarks.common import SIX, machine, parser, pictures, report, seconds, teach
from expertgate import Bank
from expertgate.gaussians.statistics import Statistics
from expertgate.runtime.state import pack, unpack
from expertgate.store.folder import Store
from expertgate.store.manifest import Manifest, Part, joined

TASKS = 200


def among_decoys(statistics, kept, random):
    """Every class but `kept` is mirrored in half of the features, which takes it far from any picture."""
    signs = torch.randint(2, statistics.means.shape, generator=random).mul(2).sub(1).to(torch.int8)
    signs[torch.arange(len(signs)) == kept], centres = 1, statistics.centres
    centres = replace(centres, levels=centres.levels * signs[centres.labels, -centres.levels.shape[1] :])
    return replace(statistics, means=statistics.means * signs, centres=centres)


def crowd(path):
    store, random, records, files = Store(path), torch.Generator().manual_seed(0), [], []
    six = store.read()
    real = [(task, kept) for task in six.tasks for kept in range(len(task.classes))]
    for number, (task, kept) in enumerate(islice(chain(real, cycle((task, -1) for task, _ in real[::7])), TASKS)):
        stages = []
        for stage in task.stages:
            statistics = Statistics.from_state(unpack(store.load(stage.statistics, task.name)))
            own = pack(among_decoys(statistics, kept, random).state())
            stages.append((replace(stage, name=f"{task.name} {number}", statistics=Part.of(own)), [own]))
        record, new = joined(stages)
        records, files = [*records, record], files + new
    store.commit(lambda _: Manifest(setup=six.setup, tasks=tuple(records)), files)


def measure(path, paths):
    start = perf_counter()
    (bank := Bank(path)).preload()
    opened = perf_counter() - start
    reached = len({answer.task for answer in bank.predict(paths)})
    each = seconds(bank.predict, paths) / len(paths)
    tasks = bank.tasks()
    print(f"  {len(tasks)} tasks, {sum(len(task.classes) for task in tasks)} classes; {reached} experts are asked")
    return opened, each, max(task.bytes for task in tasks)


def main():
    arguments = parser(__doc__, resumable=True).parse_args()
    tasks = {task: arguments.data / task for task in SIX}
    six = teach(arguments.out / "default/six", tasks)
    paths = [path for folder in tasks.values() for path in pictures(folder / "test")[0]][::6]
    paths = [paths[at] for at in torch.randperm(len(paths), generator=torch.Generator().manual_seed(0))]
    print(machine())
    six.predict(paths[0])
    with TemporaryDirectory() as folder:
        copies = [shutil.copytree(six.path, Path(folder, name)) for name in ("few", "many")]
        crowd(copies[1])
        few, many = (measure(path, paths) for path in copies)
    report("time per picture", f"{many[1] / few[1]:.3f} x", "<= 1.1", many[1] / few[1] <= 1.1)
    report("opening the bank", f"{many[0] - few[0]:+.1f} s")
    report("the largest task on disk", f"{few[2] / 1e6:.2f} MB", "<= 3", few[2] <= 3e6)


if __name__ == "__main__":
    main()
