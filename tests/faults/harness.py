"""Real processes at a small price: each is forked from one that has imported torch and built the encoder."""

import gc
import hashlib
import json
import os
import re
import signal
import sys
import tempfile
import traceback
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from subprocess import CompletedProcess

import torch
from sharing import share_encoders

from expertgate import drawings
from expertgate.cli import main

TINY = "light@32"


def few(task, seed=0):
    return list(drawings.draw(task, 3, seed))


def warm_up():
    torch.set_num_threads(1)  # A pool of threads does not survive a fork.
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    share_encoders()
    with tempfile.TemporaryDirectory() as folder:
        photos = drawings.save("shapes", Path(folder, "photos"), 3)
        bank = f"{folder}/bank"
        # These make every late import, which a child would repeat, and which one that is not root may be denied.
        for words in ["learn", bank, "shapes", photos, "--encoder", TINY], ["predict", bank, photos]:
            with (
                tempfile.TemporaryFile("w") as sink,
                redirect_stdout(sink),
                redirect_stderr(sink),
                suppress(SystemExit),
            ):
                command(words)
    gc.freeze()  # A child's collector would otherwise touch, and so copy, all of the memory.


class Child:
    """Runs `work` in a forked process, which an alarm ends if it hangs."""

    def __init__(self, work, *arguments):
        self._streams = [tempfile.TemporaryFile("w+") for _ in range(2)]  # noqa: SIM115
        self.pid = os.fork()
        if self.pid == 0:
            status = 0
            try:
                signal.alarm(120)
                signal.signal(signal.SIGINT, signal.default_int_handler)
                sys.stdout, sys.stderr = self._streams
                work(*arguments)
            except SystemExit as ended:
                status = ended.code or 0
            except BaseException:
                traceback.print_exc()
                status = 70
            finally:
                for stream in self._streams:
                    stream.flush()
                os._exit(status)

    def wait(self):
        status, texts = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1]), []
        for stream in self._streams:
            with stream:
                stream.seek(0)
                texts.append(stream.read())
        return CompletedProcess((), status, *texts)


def command(arguments, prepare=None):
    """The real command line. `prepare` sets up the fault."""
    sys.argv = ["expertgate", *map(str, arguments)]
    if prepare:
        prepare()
    main()


def run(arguments, prepare=None):
    return Child(command, arguments, prepare).wait()


def before_each_change(folder, act):
    def hook(event, arguments):
        creates = event == "open" and arguments[2] & os.O_CREAT
        changes = creates or event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir")
        if changes and str(arguments[0]).startswith(str(folder)):
            act()

    sys.addaudithook(hook)


def signal_at(step, number, folder):
    steps = iter(range(10**6))
    before_each_change(folder, lambda: next(steps) == step and signal.raise_signal(number))


def content(folder):
    """A bank's manifest, once every part that it names is seen to be whole; None if it has no tasks.

    It does not use the store, which is what is being judged.
    """
    if not (folder / "bank.json").exists() or not (manifest := json.loads((folder / "bank.json").read_text()))["tasks"]:
        return None
    for name in _named(manifest):
        assert hashlib.sha256((folder / "parts" / f"{name}.safetensors").read_bytes()).hexdigest() == name
    return _timeless(manifest)


def strays(folder):
    named = {"bank.json", "bank.lock", *(f"{name}.safetensors" for name in _named(content(folder) or {"tasks": []}))}
    return [file.name for file in folder.rglob("*") if file.is_file() and file.name not in named]


def _named(manifest):
    return set(re.findall(r'"sha256": "(\w+)"', json.dumps([manifest["tasks"], manifest.get("history")])))


def _timeless(manifest):
    """The history says when each change was made, which differs from one attempt to the next."""
    return json.loads(re.sub(r'"(time|checksum)": "[^"]*"', r'"\1": ""', json.dumps(manifest)))
