"""The bank beside its peers, with no task label: on the six, the fourteen, and data sets split into tasks at random.

Each peer's setting is chosen for each sequence, on the last fifth of every class's training pictures, with all the
tasks in view, which no lifelong learner could have. The peers get the backbone's class token, as in their papers, and
then the bank's own features.
"""

from random import Random
from statistics import fmean

import torch

from benchmarks import peers
from benchmarks.common import FOURTEEN, SIX, features, machine, parser, pictures, report, teach
from expertgate.encoders.encoder import open_encoder
from expertgate.encoders.weights import DEFAULT
from expertgate.runtime.devices import choose_device

SPLITS = {"birds": 5, "cifar100": 4}
DRAWS = 3
PEERS = (
    ("RanPAC-style head", peers.random_projection, "class token"),
    ("RanPAC-style head", peers.random_projection, "our features"),
    ("FeCAM", peers.fecam, "class token"),
    ("nearest class mean", peers.nearest_class_mean, "class token"),
    ("nearest class mean", peers.nearest_class_mean, "our features"),
)


def joined(parts):
    """Features, labels that run on from task to task, and each picture's task."""
    firsts = torch.tensor([0, *(int(labels.max()) + 1 for _, labels in parts)]).cumsum(0)
    columns = [(x, y + firsts[task], torch.full_like(y, task)) for task, (x, y) in enumerate(parts)]
    return [torch.cat(column) for column in zip(*columns, strict=True)]


def accuracy(scores, labels, tasks):
    right = (scores.argmax(dim=1) == labels).float()
    return fmean(float(right[tasks == task].mean()) for task in tasks.unique())


def score_peer(head, view, train, test):
    x, y, tasks = view(train[0]), *train[1:]
    counts = torch.bincount(y)
    held = torch.arange(len(y)) - (counts.cumsum(0) - counts)[y] >= 0.8 * counts[y]
    tried = {setting: accuracy(found, y[held], tasks[held]) for setting, found in head(x[~held], y[~held], x[held])}
    best = max(tried, key=tried.get)
    return best, accuracy(next(found for setting, found in head(x, y, view(test[0])) if setting == best), *test[1:])


def compare(name, encoder, folders, out):
    # The last layer group is the class token at unit length, which the network's final normalisation does not mind.
    norm = encoder.network(num_classes=0).norm.cpu()
    views = {"class token": lambda x: norm(x[:, encoder.layer_groups[-1]]), "our features": lambda x: x}
    train, test = (joined([features(encoder, folder, split, out) for folder in folders]) for split in ("train", "test"))
    for peer, head, view in PEERS:
        setting, found = score_peer(head, views[view], train, test)
        report(f"{name}: {peer}, {view}", f"{found:.2%}", f"({setting})")


def split_at_random(folder, count, split, seed):
    classes = sorted(path.name for path in (folder / "train").iterdir())
    Random(seed).shuffle(classes)
    pairs = list(zip(*pictures(folder / split), strict=True))
    return {f"part {part}": [pair for pair in pairs if pair[1] in classes[part::count]] for part in range(count)}


def main():
    options = parser(__doc__, resumable=True)
    options.add_argument("--encoder", default=DEFAULT, help="a vision transformer")
    options.add_argument("--only", nargs="+", choices=["six", "fourteen", *SPLITS], help="the sequences to run")
    arguments = options.parse_args()
    data, out = arguments.data, arguments.out / arguments.encoder
    encoder = open_encoder(arguments.encoder, choose_device(None))
    print(machine())
    for name in arguments.only or ["six", "fourteen", *SPLITS]:
        if name in SPLITS:
            folders = [data / name]
            runs = {
                f"{name}-{seed}": [
                    split_at_random(data / name, SPLITS[name], split, seed) for split in ("train", "test")
                ]
                for seed in range(DRAWS)
            }
        else:
            folders = [data / task for task in (SIX if name == "six" else FOURTEEN)]
            runs = {name: [{folder.name: folder for folder in folders}] * 2}
        ours = [
            teach(out / run, train, encoder=arguments.encoder).evaluate(test).accuracy
            for run, (train, test) in runs.items()
        ]
        report(f"{name}: expertgate", f"{fmean(ours):.2%}", " ".join(f"{one:.1%}" for one in ours if len(ours) > 1))
        compare(name, encoder, folders, arguments.out)


if __name__ == "__main__":
    main()
