"""Make tiny banks in the current format, with their answers, for later releases to open.

python scripts/make_stored_banks.py

Banks that exist are left alone: they stand for those that users hold.
"""

import json
from pathlib import Path

from expertgate import Bank, drawings
from expertgate.store.manifest import FORMAT

FOLDER = Path(__file__).parents[1] / "tests" / "stored"
BANKS = {
    "classify": {"encoder": "light"},
    "route": {"encoder": "light", "kind": "route"},
    "layered": {"encoder": "vit_small_patch14_reg4_dinov2.lvd142m@112"},
    "autoencoder": {"encoder": "light", "gate": "autoencoder", "reference": FOLDER / "pictures"},
}

if not (FOLDER / "pictures").exists():
    (FOLDER / "pictures").mkdir(parents=True)
    for task in drawings.TASKS:
        for picture, label in drawings.draw(task, 1, seed=1):
            picture.save(FOLDER / "pictures" / f"{task}-{label}.png")
for name, options in BANKS.items():
    if not (path := FOLDER / f"format-{FORMAT}-{name}").exists():
        bank = Bank(path, device="cpu")
        for task in "shapes", "digits":
            bank.learn(task, drawings.draw(task, 6), **options)
        (path / "bank.lock").unlink(missing_ok=True)
        answers = {
            Path(one.input).name: [one.task, one.label, one.confidence] for one in bank.predict(FOLDER / "pictures")
        }
        path.with_suffix(".json").write_text(json.dumps(answers, indent=1) + "\n")
