"""Routing among six tasks, and a task's size: ours at default settings against Avalanche 0.6.0's ExpertGate.

Both are timed from the same picture files to the chosen task: decoding, resizing, the network and all six gates, but
no expert and no loading of models. They use as many CPU threads as each other, and take turns; the best round counts.
Avalanche routes a whole batch to one task, so it gets one picture at a time. We are timed both that way and in batches.

Avalanche runs its own `ExpertGate.forward` at 227 px, with its experts swapped for the identity. Its weights are
random, which costs the same time and downloads nothing, so its accuracy is not measured. Each of its gates holds a
whole frozen AlexNet and runs it twice; the sizes are also given as if those copies were shared, as our encoder is.

It needs an idle machine, and Avalanche in an environment of its own. This one borrows the present one's torch:

    python -m venv PEER
    python -c "import site; print(*site.getsitepackages())" > "$(echo PEER/lib/*/site-packages)/borrowed.pth"
    PEER/bin/pip install avalanche-lib==0.6.0
    python -m benchmarks.avalanche DATA PEER/bin/python
"""

import inspect
import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from time import perf_counter

import torch

from benchmarks.common import SIX, machine, parser, pictures, report, seconds, teach
from expertgate import Bank


def peer():
    """Runs alone in Avalanche's Python. It prints its sizes, and then a round's seconds for each line that it reads."""
    import json
    import sys
    from unittest.mock import patch

    results, sys.stdout = sys.stdout, sys.stderr
    import avalanche
    import torch
    from avalanche.models.expert_gate import ExpertAutoencoder, ExpertGate, ExpertModel
    from PIL import Image
    from torchvision import models, transforms

    def size(module):
        return sum(tensor.nbytes for tensor in module.state_dict().values())

    paths, classes, threads = json.loads(input())
    torch.set_num_threads(threads)
    alexnet, whole, shared = models.alexnet, [], []
    # Its own `pretrained_flag=False` names weights that torchvision does not have.
    with patch.object(models, "alexnet", lambda weights: alexnet(weights=None)):
        model = ExpertGate(shape=(3, 227, 227), device="cpu")
        for task, count in enumerate(classes):
            # As its strategy builds them.
            gate = ExpertAutoencoder(shape=(256, 6, 6), latent_dim=100, device="cpu")
            whole.append(size(gate) + size(ExpertModel(count, "alexnet", "cpu", True)))
            shared.append(whole[-1] - size(gate.feature_module))
            model.autoencoder_dict[str(task)], model.expert_dict[str(task)] = gate, torch.nn.Identity()
    model.temp = 2
    model.eval()
    normalise = transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    prepare = transforms.Compose([transforms.Resize((227, 227)), transforms.ToTensor(), normalise])

    @torch.no_grad()
    def route(paths):
        start = perf_counter()
        for path in paths:
            model(prepare(Image.open(path).convert("RGB"))[None])
        return perf_counter() - start

    route(paths[:2])
    print(json.dumps([avalanche.__version__, torch.__version__, whole, shared]), file=results, flush=True)
    for _ in sys.stdin:
        print(route(paths), file=results, flush=True)


@contextmanager
def talking_to(python):
    """A function that sends the peer one value, and returns its reply."""
    command = [python, "-I", "-W", "ignore", "-c", f"{inspect.getsource(peer)}\npeer()"]
    offline = {**os.environ, "WANDB_MODE": "disabled", "WANDB_ERROR_REPORTING": "false", "HF_HUB_OFFLINE": "1"}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=offline) as process:

        def ask(value=None):
            print(json.dumps(value), file=process.stdin, flush=True)
            if not (reply := process.stdout.readline()):
                raise SystemExit(f"Avalanche stopped in {python}. See --help for how to make its environment.")
            return json.loads(reply)

        yield ask


def main():
    options = parser(__doc__, resumable=True)
    options.add_argument("python", type=Path, help="the Python of Avalanche's environment")
    options.add_argument("--bank", type=Path, help="a bank of the six tasks; by default it is learned into OUT/six")
    options.add_argument("--pictures", type=int, default=16, help="test pictures of each task")
    options.add_argument("--rounds", type=int, default=3)
    arguments = options.parse_args()
    if not arguments.python.is_file():
        options.error(f"there is no {arguments.python}. See --help for how to make Avalanche's environment.")
    print(machine())
    learned = teach(arguments.bank or arguments.out / "six", {task: arguments.data / task for task in SIX})
    bank, paths, truth = Bank(learned.path, device="cpu"), [], []
    for task in SIX:
        every, _ = pictures(arguments.data / task / "test")
        paths += map(str, every[:: max(1, len(every) // arguments.pictures)][: arguments.pictures])
        truth += [task] * (len(paths) - len(truth))
    routing = fmean(answer.task == task for answer, task in zip(bank.route(paths, always=True), truth, strict=True))
    with talking_to(arguments.python) as ask:
        threads = torch.get_num_threads()
        version, their_torch, whole, shared = ask([paths, [len(task.classes) for task in bank.tasks()], threads])
        rounds = [
            (ask(), seconds(lambda: [bank.route(path) for path in paths]), seconds(lambda: bank.route(paths)))
            for _ in range(arguments.rounds)
        ]
    theirs, alone, batched = (len(paths) / min(times) for times in zip(*rounds, strict=True))
    print(f"Avalanche {version} on torch {their_torch}; {len(whole)} tasks, {len(paths)} pictures, {threads} threads")
    report("Avalanche, one at a time: pictures a second", f"{theirs:.1f}")
    for name, ours in ("one at a time", alone), ("in batches", batched):
        report(f"ours, {name}: pictures a second", f"{ours:.1f}")
        report("  times as fast", f"{ours / theirs:.1f}", ">= 10", ours / theirs >= 10)
    report("ours: routed to the right task", f"{routing:.1%}")
    report("ours: MB a task", f"{(size := fmean(task.bytes for task in bank.tasks())) / 1e6:.2f}")
    for name, their_size in ("as built", fmean(whole)), ("if its frozen AlexNet were shared", fmean(shared)):
        report(f"Avalanche, {name}: MB a task", f"{their_size / 1e6:.0f}")
        report("  times smaller", f"{their_size / size:.0f}", ">= 100", their_size / size >= 100)


if __name__ == "__main__":
    main()
