"""The main paths of every kind on a pretend accelerator, where a tensor that is left on the CPU is an error.

Each scene runs in one other process, which has the device. Run this file with scenes' names to try only those.
"""

import json
import logging.handlers
import subprocess
import sys
import traceback
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

TESTS = Path(__file__).parents[1]
sys.path.append(str(TESTS))

import pretend  # noqa: E402
import torch  # noqa: E402
from main_paths import LIGHT, drawn, main_paths  # noqa: E402
from sharing import share_encoders  # noqa: E402

from expertgate import Bank, EncoderError  # noqa: E402
from expertgate.kinds.classify import tuned  # noqa: E402
from expertgate.runtime import devices  # noqa: E402
from expertgate.training import loop  # noqa: E402


@contextmanager
def watched(watch):
    pretend.watchers.append(watch)
    try:
        yield
    finally:
        pretend.watchers.clear()


def on_the_device(scene, path):
    with watched((ran := []).append):
        scene(path)
    assert len(ran) > 100


def left_behind(path):
    assert devices.choose_device(None).type == pretend.NAME
    with pytest.raises(RuntimeError, match="mixes"):
        torch.ones(2, device=pretend.NAME) + torch.ones(2)


def listed_but_unusable(path):
    def fail(operation):
        raise RuntimeError("CUDA error: no kernel image is available\nfor execution on the device")

    logging.getLogger("expertgate").addHandler(heard := logging.handlers.BufferingHandler(9))
    with watched(fail):
        assert Bank(path).learn("shapes", drawn("shapes"), **LIGHT).task.name == "shapes"
        with pytest.raises(EncoderError, match=r"cannot be used .*no kernel image.*device='cpu'"):
            Bank(path, device=pretend.NAME).preload()
    ((line,),) = (record.getMessage().splitlines() for record in heard.buffer)
    assert "using the CPU" in line and "no kernel image" in line


def exact(path):
    def watch(operation):
        if "convolution" in str(operation):
            seen.add(torch.backends.cudnn.allow_tf32 or any(one.fp32_precision == "tf32" for one in settings))

    settings, seen = (torch.backends.cudnn.conv, torch.backends.cuda.matmul), set()
    torch.backends.cuda.matmul.fp32_precision = "tf32"
    with watched(watch):
        Bank(path, exact=True).learn("shapes", drawn("shapes"), **LIGHT)
    assert seen == {False} and {one.fp32_precision for one in settings} == {"tf32"}


SCENES = {scene.__name__: scene for scene in (left_behind, listed_but_unusable, exact)}
SCENES |= {name: partial(on_the_device, scene) for name, scene in main_paths(steps=1).items()}
del SCENES["blend"]  # It has the body of "network" and the rest of "adapter".


@pytest.fixture(scope="module")
def failures():
    ran = subprocess.run([sys.executable, __file__], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout)


@pytest.mark.parametrize("scene", SCENES)
def test_on_a_pretend_device(failures, scene):
    assert not failures[scene], failures[scene]


def failure(scene):
    with TemporaryDirectory() as folder:
        try:
            scene(Path(folder, "bank"))
        except Exception, pytest.fail.Exception:
            return traceback.format_exc()
    return None


def prepare():
    """Where a tensor lies shows in the first step of training, and in the smallest batch."""
    pretend.install()
    share_encoders()
    batches, loop._batches = loop._batches, lambda rows, size, random: islice(batches(rows, 2, random), 1)
    devices.PIECE, tuned.ENOUGH_GROUPS, tuned.wins = 8, 1, lambda *_: True
    if "play" in SCENES:
        frames = import_module("expertgate.kinds.play.frames")
        frames.encode_game = partial(frames.encode_game, frames=8)


if __name__ == "__main__":
    prepare()
    print(json.dumps({name: failure(SCENES[name]) for name in sys.argv[1:] or SCENES}))
