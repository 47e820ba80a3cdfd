"""Make tiny banks in the current format, with their answers, for later releases to open.

python scripts/make_stored_banks.py

Banks that exist are left alone: they stand for those that users hold.
"""

import json
import sys
from pathlib import Path

from PIL import ImageOps

from expertgate import Bank, drawings
from expertgate.kinds.classify import tuned
from expertgate.store.manifest import FORMAT

TESTS = Path(__file__).parents[1] / "tests"
sys.path.insert(0, str(TESTS))

from games import Catch  # noqa: E402
from test_stored_banks import FOLDER, answers  # noqa: E402


def drawn(per_class=6, tasks=("shapes", "digits"), **options):
    return [(task, list(drawings.draw(task, per_class)), options) for task in tasks]


def damaged(damage):
    return [(damage(picture), picture) for picture, _ in drawings.draw("shapes", 3)]


odd = [picture for picture, _ in drawings.draw("digits", 1, seed=9)]  # Wrong labels give tuning something to try for.
tuned.wins = lambda *_: True
TUNED = {"encoder": "small@56", "tune": True, "steps": 20}
BANKS = {
    "classify": drawn(encoder="light@32+light@64"),
    "route": drawn(encoder="light", kind="route"),
    "side": [("digits", [*drawings.draw("digits", 8), *((one, "7") for one in odd)], TUNED)],
    "anomaly": [("shapes", [one for one, _ in drawings.draw("shapes", 3)], {"kind": "anomaly", "encoder": "small@56"})],
    "restore": [("grayscale", damaged(ImageOps.grayscale), {"kind": "restore", "steps": 20})],
    "forecast": [("digits", drawings.film("digits", 17), {"kind": "forecast", "steps": 20})],
    "play": [("catch", Catch, {"kind": "play", "steps": 1500})],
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
        if name == "classify":  # So that it has corrections, and a history.
            bank.correct([(FOLDER / "pictures/digits-7.png", "shapes", "star")])
        (path / "bank.lock").unlink(missing_ok=True)
        lines = (f" {json.dumps(file)}: {json.dumps(found)}" for file, found in answers(bank).items())
        path.with_suffix(".json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
