"""Kill writers of one bank at random moments, and see that it is always the old bank or the new.

python scripts/random_kills.py [KILLS] [SEED]

Each command first runs on a copy, which shows what the new bank would be and how long the write takes. The real run is
then killed within about that time from its first change to the folder. Nothing is cleaned up between kills.
"""

import json
import os
import re
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from faults.harness import TINY, Child, before_each_change, command, content, run, strays, warm_up

from expertgate import Bank, drawings


def choose(random, tasks, changed, folder, name):
    """A kind of command that suits a bank with these tasks and their classes, and its arguments for a bank's path."""
    photos = folder / random.choice(drawings.TASKS)
    known = random.sample([*tasks], len(tasks))
    options = {}
    if len(tasks) < 4:
        options["learn"] = lambda bank: ["learn", bank, name, photos, "--encoder", TINY]
        if "copied" not in tasks:
            options["copy"] = lambda bank: ["copy", folder / "other", "copied", "--to", bank]
    if tasks:
        options["add"] = lambda bank: ["learn", bank, known[0], photos, "--add"]
        options["replace"] = lambda bank: ["learn", bank, known[0], photos, "--replace"]
        options["forget"] = lambda bank: ["forget", bank, known[0], "--yes"]
        options["rename"] = lambda bank: ["rename", bank, known[0], "--to", name]
        (folder / "sheet.csv").write_text(
            f"input,task,label\n{next(photos.glob('*/*'))},{known[0]},{tasks[known[0]][0]}"
        )
        options["correct"] = lambda bank: ["correct", bank, folder / "sheet.csv", "--yes"]
    if tasks and len(classes := tasks[known[0]]) > 2:
        options["join"] = lambda bank: ["rename", bank, known[0], "--class", classes[0], "--to", classes[1], "--yes"]
        options["forget class"] = lambda bank: ["forget", bank, known[0], "--class", classes[0], "--yes"]
    if changed:
        options["undo"] = lambda bank: ["undo", bank, changed[0]]
        options["clear"] = lambda bank: ["history", bank, "--clear", "--yes"]
    if known[1:]:
        options["merge"] = lambda bank: ["merge", bank, *known[:2], "--as", name]
    return random.choice(list(options.items()))


def undated(manifest):
    """A correction's file says when it was made, so its hash differs from one run to the next."""
    return re.sub(r'"corrections": \{[^}]*\}', "corrections", json.dumps(manifest))


def started(arguments, bank):
    """The command's process, once it begins to change the bank."""
    heard, told = os.pipe()
    child = Child(command, arguments(bank), partial(before_each_change, bank, lambda: os.write(told, b".")))
    os.close(told)
    os.read(heard, 1)
    return child, heard


def main(folder, kills=500, seed=0):
    warm_up()
    for task in drawings.TASKS:
        drawings.save(task, folder / task, 3)
    Bank(folder / "other").learn("copied", folder / "shapes", encoder=TINY)
    bank, trial, random = folder / "bank", folder / "trial", Random(seed)
    killed, outcomes, littered, number = Counter(), Counter(), 0, 0
    while killed.total() < kills:
        old, number = content(bank), number + 1
        tasks = {task["name"]: task["classes"] for task in old["tasks"]} if old else {}
        changed = [change.task for change in Bank(bank).history()] if old else []
        action, arguments = choose(random, tasks, changed, folder, f"t{number}")
        shutil.rmtree(trial, ignore_errors=True)
        if bank.exists():
            shutil.copytree(bank, trial)
        child, heard = started(arguments, trial)
        began = ended = time.monotonic()
        while os.read(heard, 100):
            ended = time.monotonic()
        finished = child.wait()
        assert finished.returncode == 0, finished.stderr
        assert not strays(trial) or content(trial) == old, action  # A correction may find nothing to write.
        os.close(heard)

        child, heard = started(arguments, bank)
        time.sleep(random.uniform(0, 1.2 * (ended - began)))
        os.kill(child.pid, signal.SIGKILL)
        status = child.wait().returncode
        os.close(heard)
        found = content(bank)
        assert undated(found) in (undated(old), undated(content(trial))), f"{action} left another bank"
        if status == -signal.SIGKILL:
            killed[action] += 1
            outcomes["old" if found == old else "new"] += 1
            littered += bool(strays(bank))
    assert not found or run(["predict", bank, folder / "shapes"]).returncode == 0
    print(
        f"{kills} kills {dict(killed)}: {outcomes['old']} left the old bank, {outcomes['new']} the new, and no other."
    )
    print(f"{littered} left stray files, and the next whole write always cleared them.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), *map(int, sys.argv[1:]))
