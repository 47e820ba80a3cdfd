"""From files to answers on a GPU, against eager float32 timm on the same card, fed by a DataLoader."""

import os

import timm
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder

from benchmarks.common import SIX, fastest, machine, parser, report, teach
from expertgate.encoders.weights import SMALL


def main():
    arguments = parser(__doc__, resumable=True).parse_args()
    tasks = {task: arguments.data / task for task in SIX}
    print(machine())
    bank = teach(arguments.out / "default/six", tasks)
    report("accuracy on the six", f"{bank.evaluate(tasks).accuracy:.2%}")
    model = timm.create_model(SMALL, pretrained=True, img_size=224).eval().requires_grad_(False).cuda()
    transform = timm.data.create_transform(224, crop_pct=1, crop_mode="squash", interpolation="bicubic")
    files = sum(
        (ImageFolder(tasks[task] / "train", transform) for task in SIX), ImageFolder(tasks[SIX[0]] / "test", transform)
    )
    folders = [tasks[SIX[0]] / "test", *(tasks[task] / "train" for task in SIX)]
    ours = len(files) / fastest(lambda: bank.predict(folders), runs=3)
    for workers in 0, os.process_cpu_count():
        loader = DataLoader(files, 64, num_workers=workers, pin_memory=True, persistent_workers=workers > 0)
        theirs = len(files) / fastest(lambda loader=loader: [model(x.cuda()).cpu() for x, _ in loader], runs=1)
        ratio = f"{ours / theirs:.2f} x"
        report(
            f"{ours:.0f} a second, over timm's {theirs:.0f} with {workers} workers", ratio, ">= 2", ours >= 2 * theirs
        )


if __name__ == "__main__":
    main()
