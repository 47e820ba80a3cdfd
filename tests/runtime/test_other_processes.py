"""A bank in processes that are forked or spawned, and in one that is held to a few cores."""

import json
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest
from PIL import Image

from expertgate import Bank
from expertgate.inputs import Item
from expertgate.inputs.batches import decode_items

STORED = Path(__file__).parents[1] / "stored"
PICTURES = sorted((STORED / "pictures").iterdir())[:4]
linux = pytest.mark.skipif(sys.platform != "linux", reason="forks, and sets its cores, as Linux does")

FORKING = """
import faulthandler, json, multiprocessing, sys, threading
import torch
from PIL import Image
from torch.utils.data import DataLoader
from expertgate import Bank

torch.set_num_threads(2)
bank, pictures = Bank(sys.argv[1], device="cpu"), [Image.open(path).copy() for path in sys.argv[2:]]

def answer(*_):
    faulthandler.dump_traceback_later(60, exit=True)  # It only keeps a failure from hanging.
    print(json.dumps([(one.task, one.label, round(one.confidence, 3)) for one in bank.predict(pictures)]), flush=True)
    faulthandler.cancel_dump_traceback_later()

def forked():
    (child := multiprocessing.get_context("fork").Process(target=answer)).start()
    child.join()

class Slow(Image.Image):
    def copy(self):
        reading.set()
        go.wait()
        return pictures[0]

answer()
forked()
list(DataLoader([0], num_workers=1, collate_fn=answer, multiprocessing_context="fork"))
reading, go = threading.Event(), threading.Event()
threading.Thread(target=bank.predict, args=(Slow(),)).start()
reading.wait()
forked()  # While another thread is in the middle of an answer.
go.set()
assert torch.get_num_threads() == 2
"""


@linux
def test_a_forked_process_gives_the_same_answers():
    command = [sys.executable, "-c", FORKING, STORED / "format-1-classify", *PICTURES]
    ran = subprocess.run(command, capture_output=True, text=True)
    first, *others = map(json.loads, ran.stdout.splitlines())
    assert (ran.returncode, others) == (0, [first] * 3), ran.stderr


def test_a_bank_travels_as_its_path_and_options(monkeypatch, tmp_path):
    monkeypatch.chdir(STORED)
    bank = Bank("format-1-layered", device="cpu", exact=True, memory=77, progress=lambda *_: None)
    wanted = bank.predict(PICTURES)
    monkeypatch.chdir(tmp_path)
    assert len(pickle.dumps(bank)) < 1000
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        found = process.submit(Bank.predict, bank, PICTURES).result()
    assert [one.label for one in found] == [one.label for one in wanted]
    assert [one.confidence for one in found] == pytest.approx([one.confidence for one in wanted], abs=1e-4)


@linux
def test_pictures_are_decoded_on_the_cores_that_the_process_may_use():
    cores, threads, all_asked = os.sched_getaffinity(0), set(), threading.Event()

    def picture():
        all_asked.wait()  # So no thread is free for the next, and the pool starts as many as it may.
        threads.add(threading.current_thread())
        return Image.new("RGB", (4, 4))

    def items():
        yield from [Item("", picture)] * 20
        all_asked.set()

    os.sched_setaffinity(0, [min(cores)])
    try:
        list(decode_items(items(), 4, length=32))
    finally:
        os.sched_setaffinity(0, cores)
    assert len(threads) == 1
