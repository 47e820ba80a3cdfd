"""200 tasks and 4,000 classes, against the six.

The other tasks are made from the six's own statistics, with the class means nudged. So the test pictures scatter over
nearly all the experts, which is the worst case.
"""

import shutil
from copy import replace
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import torch

from benchmarks.common import SIX, fastest, machine, parser, pictures, report, teach
from expertgate import Bank
from expertgate.gaussians.statistics import Statistics
from expertgate.runtime.state import pack, unpack
from expertgate.store.folder import Store
from expertgate.store.manifest import Part, joined

TASKS = 200


def crowd(path):
    store, random = Store(path), torch.Generator().manual_seed(0)
    manifest, files = store.read(), []
    models = [task for task in manifest.tasks if len(task.classes) >= 15]
    for number, task in enumerate(islice(cycle(models), TASKS - len(manifest.tasks))):
        stages = []
        for stage in task.stages:
            statistics = Statistics.from_state(unpack(store.load(stage.statistics, task.name)))
            nudge = 0.1 * statistics.variances().sqrt() * torch.randn(statistics.means.shape, generator=random)
            own = pack(replace(statistics, means=statistics.means + nudge).state())
            stages.append((replace(stage, name=f"{task.name} {number}", statistics=Part.of(own)), [own]))
        record, new = joined(stages)
        manifest, files = manifest.with_task(manifest.setup, record), files + new
    store.commit(lambda _: manifest, files)


def measure(path, paths, new):
    start = perf_counter()
    (bank := Bank(path)).predict(paths[0])
    opened = perf_counter() - start
    reached = len({answer.task for answer in bank.predict(paths, always=True)})
    each = fastest(lambda: bank.predict(paths), runs=2) / len(paths)
    start = perf_counter()
    Bank(path).learn("one more", new)
    tasks = bank.tasks()[:-1]
    print(f"  {len(tasks)} tasks, {sum(len(task.classes) for task in tasks)} classes; {reached} experts are asked")
    return opened, each, perf_counter() - start, max(task.bytes for task in tasks)


def main():
    arguments = parser(__doc__, resumable=True).parse_args()
    tasks = {task: arguments.data / task for task in SIX}
    six = teach(arguments.out / "default/six", tasks)
    paths = [path for folder in tasks.values() for path in pictures(folder / "test")[0]][::5]
    paths = [paths[at] for at in torch.randperm(len(paths), generator=torch.Generator().manual_seed(0))]
    print(machine())
    six.predict(paths[0])
    with TemporaryDirectory() as folder:
        copies = [shutil.copytree(six.path, Path(folder, name)) for name in ("few", "many")]
        crowd(copies[1])
        few, many = (measure(path, paths, arguments.data / "steel-defects") for path in copies)
    report("time per picture", f"{many[1] / few[1]:.3f} x", "<= 1.1", many[1] / few[1] <= 1.1)
    for name, more in ("opening the bank", many[0] - few[0]), ("opening it and learning one more", many[2] - few[2]):
        report(name, f"{more:+.1f} s", "<= 3", more <= 3)
    report("the largest task on disk", f"{few[3] / 1e6:.2f} MB", "<= 3", few[3] <= 3e6)


if __name__ == "__main__":
    main()
