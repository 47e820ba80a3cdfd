"""Every kind of bank through every interface, for one input and for many, at default settings, on drawn pictures.

The experts train for a step, which changes no timing. The command line's figures include its start, and for the kinds
that draw, it and the server also write the outputs as PNG. It needs an idle machine.
"""

import argparse
import io
import os
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import av
import numpy as np
from PIL import Image, ImageOps

from benchmarks import atari
from benchmarks.common import machine, seconds
from benchmarks.serve import load, post, server_of
from expertgate import Bank, drawings
from expertgate.export import export_onnx

KINDS = "classify", "route", "anomaly", "restore", "forecast", "play"


def drawn(task, seed=0):
    return [picture for picture, _ in drawings.draw(task, 8, seed)]


def lessons(kind):
    """{task: data}, and some inputs."""
    tasks = drawings.TASKS[:2]
    match kind:
        case "classify":
            return {task: [*drawings.draw(task, 8)] for task in tasks}, drawn(tasks[0], 1) + drawn(tasks[1], 1)
        case "route":
            return {task: drawn(task) for task in tasks}, drawn(tasks[0], 1) + drawn(tasks[1], 1)
        case "anomaly":
            good = [picture for picture, _ in drawings.part("washers", 12)]
            return {"washers": good[:8]}, good[8:]
        case "restore":
            pairs = {task: [(ImageOps.invert(one), one) for one in drawn(task)] for task in tasks}
            return pairs, [given for own in pairs.values() for given, _ in own]
        case "forecast":
            return {task: drawings.film(task, 20) for task in tasks}, [drawings.film(task, 3) for task in tasks]
    return {"pong": atari.game_id("Pong")}, [*atari.random_frames(atari.game_id("Pong"), 16)]


def as_file(given):
    """A PNG, or an MP4 for a clip."""
    file = io.BytesIO()
    if not isinstance(given, list):
        (given if isinstance(given, Image.Image) else Image.fromarray(given)).save(file, "PNG")
        return file.getvalue()
    with av.open(file, "w", "mp4") as video:
        stream = video.add_stream("mpeg4", 10, width=given[0].width, height=given[0].height)
        for frame in *map(av.VideoFrame.from_image, given), None:
            video.mux(stream.encode(frame))
    return file.getvalue()


def timed(one, many, paths):
    """Milliseconds for one input, and inputs a second."""
    many(paths[:8])
    return 1000 * median(seconds(one, path) for path in paths[:9]), len(paths) / seconds(many, paths)


def by_command(bank, paths):
    def run(inputs):
        out = ["--out", bank.path.with_name("out")] * (bank.kind in ("restore", "forecast"))
        words = sys.executable, "-m", "expertgate", "predict", bank.path, inputs, *out
        subprocess.run(words, check=True, capture_output=True)

    return 1000 * seconds(run, paths[0]), len(paths) / seconds(run, paths[0].parent)


def by_http(bank, paths):
    def many(some):
        assert not load(port, [path.read_bytes() for path in some])

    with server_of(bank.path) as port, closing(HTTPConnection("127.0.0.1", port)) as connection:
        return timed(lambda path: post(connection, path.read_bytes()), many, paths)


def by_onnx(bank, paths):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    session = onnxruntime.InferenceSession(export_onnx(bank.path, bank.path.with_name("bank.onnx")))

    def one(path):
        return session.run(None, {"picture": np.asarray(Image.open(path).convert("RGB"))})

    return timed(one, lambda some: [*map(one, some)], paths[:24])  # It takes one picture at a time.


def main():
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("--many", type=int, default=2000)
    options.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    arguments = options.parse_args()
    print(machine())
    for kind in arguments.kinds:
        with TemporaryDirectory() as folder:
            bank, (tasks, inputs) = Bank(Path(folder, "bank")), lessons(kind)
            for task, data in tasks.items():
                bank.learn(task, data, kind=kind, steps=None if kind in KINDS[:3] else 1)
            Path(folder, "in").mkdir()
            paths = [Path(folder, "in", f"{n}.{'mp4' if kind == 'forecast' else 'png'}") for n in range(arguments.many)]
            for path, content in zip(paths, islice(cycle(map(as_file, inputs)), len(paths)), strict=True):
                path.write_bytes(content)
            found = {"library": timed(bank.predict, bank.predict, paths), "command": by_command(bank, paths)}
            found["HTTP"] = by_http(bank, paths)
            found |= {"ONNX": by_onnx(bank, paths)} if kind in KINDS[:3] else {}
            print(kind, *(f"{name} {ms:.0f} ms, {rate:.1f} /s" for name, (ms, rate) in found.items()), sep=" | ")


if __name__ == "__main__":
    main()
