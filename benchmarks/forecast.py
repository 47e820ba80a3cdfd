"""Five driving domains, learned in turn at default settings, and answered with no task label."""

from itertools import permutations
from statistics import fmean

import torch
from torch.nn.functional import pad, unfold

from benchmarks.common import fastest, machine, parser, report, teach
from expertgate.kinds.forecast.filtering import filter_locally
from expertgate.kinds.forecast.finding import read_clips

DOMAINS = ("highway", "residential", "city", "road", "traffic-camera")


def by_unfolding(frames, logits):
    copies = unfold(pad(frames, [5] * 4, mode="replicate"), 11).unflatten(1, (-1, 121)).unflatten(3, frames.shape[2:])
    return (copies * logits.softmax(dim=1)[:, None]).sum(dim=2)


def filtering():
    for name, channels, backward in ("colour", 3, False), ("grey, with its gradient", 1, True):
        frames, logits = torch.rand(4, channels, 64, 64), torch.randn(4, 121, 64, 64, requires_grad=backward)
        rows = logits.detach().transpose(1, 2).contiguous().requires_grad_(backward)

        def run(output, backward=backward):
            return output.sum().backward() if backward else None

        theirs = fastest(lambda frames=frames, logits=logits: run(by_unfolding(frames, logits)))
        ours = fastest(lambda frames=frames, rows=rows: run(filter_locally(frames, rows)[0]))
        report(f"local filtering over unfold, {name}", f"{theirs / ours:.1f} x", f"({1000 * ours:.1f} ms)")


def delays(bank, clips):
    """For each change of scene: the frames of the new one that have come when its expert takes over for good."""
    for first, second in permutations(clips, 2):
        before, after = clips[first][-16:], clips[second][:16]
        tasks = [answer.task for answer in bank.follow(iter(before + after), always=True)][-len(after) :]
        yield 1 + max((at + 1 for at, task in enumerate(tasks) if task != second), default=0)


def main():
    options = parser(__doc__, resumable=True)
    options.add_argument("--steps", type=int, help="of training; 1 is enough to measure the gates")
    arguments = options.parse_args()
    tasks = {domain: arguments.data / domain for domain in DOMAINS}
    print(machine())
    bank = teach(arguments.out / "forecast", tasks, kind="forecast", steps=arguments.steps)
    scores = bank.evaluate(tasks).tasks
    ratios = [found.l1 / found.input_l1 for found in scores.values()]
    clips = {task: list(read_clips(data, None, split="test").clips[0].frames(3)) for task, data in tasks.items()}
    threes = {task: [frames[at : at + 3] for at in range(len(frames) - 2)] for task, frames in clips.items()}
    routing = [fmean(one.task == task for one in bank.route(own, always=True)) for task, own in threes.items()]
    for (task, found), ratio, routed in zip(scores.items(), ratios, routing, strict=True):
        print(f"  {task:14} L1 {found.l1:5.2f}, {ratio:.3f} of repeating; {routed=:.1%}, {found.unknown:.1%} unknown")
    report("L1 over repeating the last frame, average", f"{fmean(ratios):.3f}", "<= 0.85", fmean(ratios) <= 0.85)
    report("L1 over repeating the last frame, worst", f"{max(ratios):.3f}", "<= 1", max(ratios) <= 1)
    report("routing of three-frame clips", f"{fmean(routing):.1%}", ">= 95%", fmean(routing) >= 0.95)
    every = [clip for own in threes.values() for clip in own]
    rate = len(every) / fastest(lambda: bank.predict(every, always=True), runs=1)
    report("clips a second, gate included", f"{rate:.0f}", ">= 30", rate >= 30)
    found = sorted(delays(bank, clips))
    report("frames until a stream switches: median, most", f"{found[len(found) // 2]}, {found[-1]}")
    filtering()


if __name__ == "__main__":
    main()
