"""Make tiny banks in the current format, with their answers, for later releases to open.

python scripts/make_stored_banks.py

Banks that exist are left alone: they stand for those that users hold.
"""

import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from expertgate import Bank, drawings
from expertgate.store.manifest import FORMAT

TESTS = Path(__file__).parents[1] / "tests"
sys.path.insert(0, str(TESTS))

from games import Catch  # noqa: E402
from test_stored_banks import FOLDER, answers  # noqa: E402


def drawn(per_class=6, tasks=("shapes", "digits"), **options):
    return [(task, list(drawings.draw(task, per_class)), options) for task in tasks]


def faint(task):
    """Hard enough that the linear expert makes mistakes, and tuning has something to win."""
    noise = np.random.default_rng(0).integers(256, size=(90, 16, 16, 3), dtype=np.uint8)
    pairs = zip(drawings.draw(task, 30), map(Image.fromarray, noise), strict=True)
    return [(Image.blend(one, grain.resize(one.size), 0.55), label) for (one, label), grain in pairs]


def damaged(damage):
    return [(damage(picture), picture) for picture, _ in drawings.draw("shapes", 3)]


BANKS = {
    "classify": drawn(encoder="light"),
    "route": drawn(encoder="light", kind="route"),
    "layered": drawn(encoder="vit_small_patch14_reg4_dinov2.lvd142m@112"),
    "autoencoder": drawn(encoder="light", gate="autoencoder", reference=FOLDER / "pictures"),
    "detector": drawn(tasks=["shapes"], encoder="light", gate="detector"),
    "column": drawn(encoder="light@32", expert="column", steps=30),
    "adapter": [("digits", faint("digits"), {"encoder": "small@56", "tune": True, "steps": 60})],
    "restore": [
        (damage.__name__, damaged(damage), {"kind": "restore", "steps": 20})
        for damage in (ImageOps.grayscale, ImageOps.invert)
    ],
    "forecast": [("digits", drawings.film("digits", 17), {"kind": "forecast", "steps": 20})],
    "play": [("catch", Catch, {"kind": "play", "steps": 3000})],
}

if not (FOLDER / "pictures").exists():
    (FOLDER / "pictures").mkdir(parents=True)
    for task in drawings.TASKS:
        for picture, label in drawings.draw(task, 1, seed=1):
            picture.save(FOLDER / "pictures" / f"{task}-{label}.png")
for name, lessons in BANKS.items():
    if not (path := FOLDER / f"format-{FORMAT}-{name}").exists():
        bank = Bank(path, device="cpu", exact=True)
        for task, data, options in lessons:
            print(name, bank.learn(task, data, **options).task.expert)
        (path / "bank.lock").unlink(missing_ok=True)
        lines = (f" {json.dumps(file)}: {json.dumps(found)}" for file, found in answers(bank).items())
        path.with_suffix(".json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
