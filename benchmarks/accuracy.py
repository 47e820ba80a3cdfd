"""The bank beside its peers, with no task label: on the six, the fourteen, and one set split into tasks at random.

The peers get the class token of the bank's last backbone, as in their papers, and then its features. Each one's setting
is chosen for each sequence, on a fifth of the training pictures, with all the tasks in view, which no lifelong learner
could have.
"""

from functools import partial
from pathlib import Path
from random import Random
from statistics import fmean

import torch

from benchmarks import peers, sets
from benchmarks.common import FOURTEEN, SIX, machine, parser, report, teach
from benchmarks.remembering import remembered_features
from expertgate.encoders import DEFAULT, open_encoder, resolve_stages
from expertgate.inputs import read_examples
from expertgate.inputs.batches import decode_items
from expertgate.runtime.devices import choose_device

PEERS = (
    ("RanPAC-style head", peers.random_projection, "class token"),
    ("RanPAC-style head", peers.random_projection, "our features"),
    ("FeCAM", peers.fecam, "class token"),
    ("nearest class mean", peers.nearest_class_mean, "class token"),
)


def encoded(encoder, tasks):
    """Features, labels that run on from task to task, and each picture's task."""
    features, labels, owners = [], [], []
    for number, pairs in enumerate(tasks):
        examples, first = read_examples(pairs, labelled=True, split="train"), max(labels, default=-1) + 1
        for batch in decode_items(examples, encoder.spec.size):
            features.append(encoder.encode(batch.pixels).features)
            labels += [first + sorted(examples.classes).index(item.label) for item in batch.items]
        owners += [number] * (len(labels) - len(owners))
    return torch.cat(features), torch.tensor(labels), torch.tensor(owners)


def views(choice, splits):
    """The training and the test rows of all the tasks, as each peer is given them."""
    spec = resolve_stages(choice)[-1].spec
    encoder = open_encoder(f"{spec.model}@{spec.size}", choose_device(None))
    # The last layer group is the class token at unit length, which the network's final normalisation does not mind.
    norm, own = encoder.network(num_classes=0).norm.cpu(), [*map(partial(encoded, encoder), zip(*splits, strict=True))]
    return {"our features": own, "class token": [(norm(x[:, encoder.layer_groups[-1]]), *rest) for x, *rest in own]}


def class_tokens(choice, folders):
    return views(choice, map(sets.split_of, folders))["class token"]


def accuracy(scores, labels, tasks):
    right = (scores.argmax(dim=1) == labels).float()
    return fmean(float(right[tasks == task].mean()) for task in tasks.unique())


def score_peer(head, train, test):
    x, y, tasks = train
    held = y.argsort(stable=True).argsort() % 5 == 4
    tried = {setting: accuracy(found, y[held], tasks[held]) for setting, found in head(x[~held], y[~held], x[held])}
    best = max(tried, key=tried.get)
    return best, accuracy(next(found for setting, found in head(x, y, test[0]) if setting == best), *test[1:])


def split_at_random(folder, count, tested):
    """Ten tasks, with `count` training and `tested` test pictures of each class, drawn at random."""
    train, test = map(sets.by_class, map(sets.some, sets.split_of(folder), (count, tested), strict=True))
    classes = Random(0).sample(sorted(train), len(train))
    return {
        f"part {part}": sets.Split(*([one for name in classes[part::10] for one in own[name]] for own in (train, test)))
        for part in range(10)
    }


def main():
    options = parser(__doc__, resumable=True)
    options.add_argument("--encoder", default=DEFAULT, help="vision transformers")
    options.add_argument("--split", type=Path, help="in place of the two sequences: a set to split, such as CIFAR-100")
    options.add_argument("--counts", nargs="+", type=int, default=[30, 150, 500], help="its training pictures a class")
    options.add_argument("--tested", type=int, default=100, help="its test pictures a class")
    options.add_argument("--peers", type=int, default=len(PEERS), help="how many of them to run")
    arguments = options.parse_args()
    if arguments.split:
        runs = {f"{n} a class": split_at_random(arguments.split, n, arguments.tested) for n in arguments.counts}
    else:
        sequences = {"six": SIX, "fourteen": FOURTEEN}
        runs = {name: {task: sets.split_of(arguments.data / task) for task in own} for name, own in sequences.items()}
    print(machine())
    with remembered_features(arguments.out):
        for name, tasks in runs.items():
            train, test = ({task: split[at] for task, split in tasks.items()} for at in (0, 1))
            bank = teach(arguments.out / arguments.encoder / name, train, encoder=arguments.encoder)
            report(f"{name}: expertgate", f"{bank.evaluate(test).accuracy:.2%}")
            rows = views(arguments.encoder, tasks.values()) if arguments.peers else {}
            for peer, head, view in PEERS[: arguments.peers]:
                setting, found = score_peer(head, *rows[view])
                report(f"{name}: {peer}, {view}", f"{found:.2%}", f"({setting})")


if __name__ == "__main__":
    main()
