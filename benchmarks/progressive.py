"""Progressive networks beside Doric, which needs `pip install --no-deps doric`.

Both learn nine tasks in turn at 32 px, from nothing, with one small network and one loop. Doric's columns read
from all earlier ones; ours from all, or from the most related few, as a bank chooses them.
"""

from statistics import fmean, median
from tempfile import TemporaryDirectory
from time import perf_counter

import Doric
import torch
from torch import nn

from benchmarks.common import machine, parser, report
from expertgate import Bank
from expertgate.inputs import read_examples
from expertgate.inputs.batches import decode_items
from expertgate.kinds import Parts
from expertgate.progressive import Lateral, ProgressiveNet
from expertgate.training.loop import train

TASKS = ("scenes", "birds", "flowers", "letters", "street-digits", "mnist", "land-use", "traffic-signs", "cifar100")
CONVOLUTIONS = ((3, 16), (16, 32), (32, 64))
STEPS, BATCH = 300, 32


def load(folder, split):
    examples = read_examples(folder, labelled=True, split=split)
    pixels = torch.cat([batch.pixels for batch in decode_items(examples, 32)])
    return (pixels / 64 - 2).contiguous(), torch.tensor([examples.classes.index(item.label) for item in examples])


def our_column(classes):
    layers = [nn.Conv2d(a, b, 3, 2, 1) for a, b in CONVOLUTIONS]
    hidden = layers[0], nn.ReLU(), Lateral(layers[1]), nn.ReLU(), Lateral(layers[2]), nn.ReLU(), nn.Flatten()
    return nn.Sequential(*hidden, Lateral(nn.Linear(1024, 128)), nn.ReLU(), Lateral(nn.Linear(128, classes)))


def ours(related):
    net = ProgressiveNet(our_column)

    def add(task, classes):
        parents = list(related[task])[: Parts._field_defaults["parents"]] if related else "all"
        return net.add(task, parents=parents, ancestors=False, classes=classes), lambda x: net(x, task)

    return add


def doric():
    net = Doric.ProgNet()

    def add(task, classes):
        net.freezeAllColumns()
        count, strided = len(net.columns), {"stride": 2, "padding": 1}
        blocks = [
            *(Doric.ProgConv2DBlock(a, b, 3, count * (a > 3), layerArgs=strided) for a, b in CONVOLUTIONS),
            Doric.ProgLambda(lambda x: x.flatten(1)),
            Doric.ProgDenseBlock(1024, 128, count),
            Doric.ProgDenseBlock(128, classes, count, activation=None),
        ]
        net.addColumn(column := Doric.ProgColumn(task, blocks, list(net.columns)))
        return column, lambda x: net(task, x)

    return add


def learn(add, task, x, y, test):
    """The test accuracy, and the median milliseconds of a training step and of answering a batch."""
    (column, run), ticks, answers = add(task, int(y.max()) + 1), [], []
    optimiser = torch.optim.Adam(column.parameters(), lr=2e-3, fused=True)
    options = {
        "steps": STEPS,
        "batch": BATCH,
        "random": torch.Generator(),
        "done": lambda _: ticks.append(perf_counter()),
    }
    train(optimiser, lambda rows: nn.functional.cross_entropy(run(x[rows]), y[rows]), torch.arange(len(y)), **options)
    with torch.no_grad():
        for _ in range(30):
            start = perf_counter()
            run(x[:BATCH])
            answers.append(perf_counter() - start)
        accuracy = run(test[0]).argmax(dim=1).eq(test[1]).float().mean().item()
    return accuracy, 1000 * torch.tensor(ticks, dtype=torch.float64).diff().median().item(), 1000 * median(answers)


def main():
    data = parser(__doc__).parse_args().data
    print(machine(), f"{torch.get_num_threads()} threads", sep=", ")
    with TemporaryDirectory() as folder:
        bank = Bank(folder)
        related = {task: bank.learn(task, data / task, kind="route", encoder="light").relatedness for task in TASKS}
    nets = {"Doric": doric(), "ours, all parents": ours(None), "ours, the most related few": ours(related)}
    found = {name: [] for name in nets}
    torch.manual_seed(0)
    for task in TASKS:
        pictures, test = load(data / task, "train"), load(data / task, "test")
        for name, add in nets.items():
            found[name].append(learn(add, task, *pictures, test))
    for name, results in found.items():
        report(f"{name}: accuracy", f"{fmean(result[0] for result in results):.1%}")
        for count in 1, 4, 9:
            for at, measure in (1, "a training step"), (2, "inference"):
                took, theirs = results[count - 1][at], found["Doric"][count - 1][at]
                report(f"{name}: {measure}, column {count}", f"{took:.1f} ms", f"{theirs / took:.1f}x Doric")


if __name__ == "__main__":
    main()
