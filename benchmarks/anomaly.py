"""Faults in parts, beside two peers. DATA holds PRODUCT/{train/good,test,ground_truth}/.

accuracy  the products in turn in one bank, with no task label; then from 8 good pictures of each
peers     the same pictures for the PatchCore-style and the AnomalyDINO-style peers
speed     from files to answers, in under three minutes

With --drawn, a third of the good training pictures stand in for the test split, each also with a fault drawn in.
"""

import hashlib
import subprocess
from pathlib import Path
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory

import torch
from PIL import Image
from safetensors.torch import load_file, save_file

from benchmarks.anomaly_peers import PEERS, AnomalyDino
from benchmarks.common import machine, parser, report, seconds
from benchmarks.drawn_faults import FAULTS, with_fault
from expertgate import Bank
from expertgate.encoders.encoder import Encoded, Encoder
from expertgate.kinds import load_kind
from expertgate.runtime.threads import one_to_a_core

FEW, DRAWS = 8, 2
TIMED = 24


def good(product):
    return sorted((product / "train/good").iterdir())


def tests(product):
    return sorted((product / "test").glob("*/*"))


def few(product, draw):
    return Random(draw).sample(good(product), FEW)


def auroc(scores, paths):
    faulty = torch.tensor([path.parent.name != "good" for path in paths])
    return float((torch.tensor(scores)[faulty, None] - torch.tensor(scores)[~faulty]).sign().mean() + 1) / 2


def row(name, values):
    values = [*values]
    cells = (" " * 12 + "-" if one is None else f"{100 * one:13.1f}" for one in values)
    print(f"{name:36}", *cells, f"{100 * fmean(one for one in values if one is not None):8.1f}", flush=True)


def remember_encodings(folder):
    """Each picture is answered by several banks, and is encoded once."""
    encode = Encoder.encode

    def remembered(self, pixels, *, trunk=False):
        if not pixels.any():  # The blank picture, from which an encoder learns its own shapes.
            return encode(self, pixels, trunk=trunk)
        found = []
        for one in pixels.split(1):
            file = (
                folder / hashlib.sha256(repr((self.spec, self.precision)).encode() + one.numpy().tobytes()).hexdigest()
            )
            if not file.exists():
                own = encode(self, one, trunk=True)
                save_file({"features": own.features, "trunk": own.trunk.contiguous()}, file)
            found.append(load_file(file))
        features, trunks = (torch.cat([one[name] for one in found]) for name in ("features", "trunk"))
        return Encoded(features, pixels, trunks)

    folder.mkdir(parents=True, exist_ok=True)
    Encoder.encode = remembered


def with_drawn_faults(product, folder):
    """Neighbouring files may be shots of one part, so the held ones are a run, by the last number in their names."""
    paths, random = sorted(good(product), key=lambda path: path.stem.rpartition("_")[2].zfill(12)), Random(0)
    pictures, held = [Image.open(path).convert("RGB") for path in paths], len(paths) // 3
    files = {f"{'test' if at < held else 'train'}/good/{at}.png": one for at, one in enumerate(pictures)}
    for at, picture in enumerate(pictures[:held]):
        fault = FAULTS[at % len(FAULTS)]
        drawn = with_fault(fault, picture, pictures[held:], random)
        files[f"test/{fault.__name__}/{at}.png"], files[f"ground_truth/{fault.__name__}/{at}.png"] = drawn
    for name, picture in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        picture.save(folder / name, compress_level=1)
    return folder


def accuracy(products, folder, encoder, strangers):
    def evaluated(name, data):
        bank = Bank(folder / name)
        learned = [bank.learn(one.name, data(one), kind="anomaly", encoder=encoder) for one in products]
        return bank, learned, bank.evaluate({one.name: one for one in products}).tasks.values()

    bank, learned, scores = evaluated("all", lambda product: product)
    for name in "auroc", "false_alarms", "misses", "pixel_auroc", "pro":
        row(f"expertgate, {name}", (one.extra.get(name) for one in scores))
    row("expertgate, routing", (one.routing for one in scores))
    row("expertgate, unknown", (one.unknown for one in scores))
    row("expertgate, left out in learning", (len(one.suspects) / one.task.examples for one in learned))
    draws = [evaluated(f"few-{draw}", lambda product, draw=draw: few(product, draw))[2] for draw in range(DRAWS)]
    for name in "auroc", "false_alarms", "misses":
        row(
            f"expertgate from {FEW}, {name}",
            (fmean(one.extra[name] for one in own) for own in zip(*draws, strict=True)),
        )
    row(f"expertgate from {FEW}, unknown", (fmean(one.unknown for one in own) for own in zip(*draws, strict=True)))
    turned_away = []
    for product in products:
        others = Bank(folder / f"without-{product.name}")
        bank.copy(*(one.name for one in products if one != product), to=others)
        turned_away.append(fmean(one.task is None for one in others.route(tests(product))))
    row("unknown to a bank of the others", turned_away)
    if strangers:
        paths = sorted(strangers.glob("**/*.jpg"))
        share = fmean(one.task is None for one in bank.route(paths[:: len(paths) // 60 + 1]))
        report("strangers that are unknown", f"{share:.1%}")
    size = max(task.bytes for task in bank.tasks()) / 1e6
    report("the largest task", f"{size:.2f} MB", "at most 3", size <= 3)


def peers(products, names):
    for peer in (PEERS[name]() for name in names):
        found = []
        for product in products:
            patches, paths = {path: peer.patches(path) for path in good(product)}, tests(product)
            sets = good(product), *(few(product, draw) for draw in range(DRAWS))
            memories = [peer.memory([patches[path] for path in own]) for own in sets]
            scores = [[peer.score(own, memory) for memory in memories] for own in map(peer.patches, paths)]
            found.append([auroc(own, paths) for own in zip(*scores, strict=True)])
        row(f"{peer.name}, auroc", (one[0] for one in found))
        row(f"{peer.name} from {FEW}, auroc", (fmean(one[1:]) for one in found))


def speed(products, folder, encoder, anomalib):
    """The peers' memories are filled with copies, to the size that the products' mean number of pictures gives."""
    files = [path for product in products for path in tests(product)[: TIMED // len(products)]]
    count, bank, rates = round(fmean(len(good(one)) for one in products)), Bank(folder / "timed"), {}
    for product in products:
        bank.learn(product.name, few(product, 0), kind="anomaly", encoder=encoder)
    bank.predict(files)
    ours = len(files) / min(seconds(lambda: bank.predict(files)) for _ in range(2))
    report("expertgate, pictures a second, with heat maps", f"{ours:.1f}")
    for peer in (make() for make in PEERS.values()):
        one = peer.patches(files[0])
        memory = peer.memory([one] * (count if isinstance(peer, AnomalyDino) else peer.CORESET // len(one)))

        def answer(peer=peer, memory=memory):
            return [*one_to_a_core().map(torch.no_grad()(lambda path: peer.score(peer.patches(path), memory)), files)]

        rates[peer.name] = len(files) / seconds(answer)
    if anomalib:
        command = [anomalib, "-P", Path(__file__).with_name("anomalib_speed.py"), str(count), *files]
        rates["anomalib's PatchCore"] = float(subprocess.check_output(command, text=True).split()[-1])
    for name, rate in rates.items():
        report(f"{name}, pictures a second", f"{rate:.1f}", f"ours is {ours / rate:.1f}x")


@torch.no_grad()
def main():
    options = parser(__doc__, resumable=True)
    options.add_argument("sections", nargs="+", choices=["accuracy", "peers", "speed"])
    options.add_argument("--drawn", action="store_true", help="leave the test split alone")
    options.add_argument("--encoder", default=load_kind("anomaly").presets[None].encoder)
    options.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS, help="those of the section peers")
    options.add_argument("--strangers", type=Path, help="a folder of JPEG files that show none of the products")
    options.add_argument("--anomalib", metavar="PYTHON", help="an interpreter that has anomalib, to time it too")
    asked = options.parse_args()
    print(machine())
    with TemporaryDirectory() as name:
        folder, products = Path(name), sorted(path for path in asked.data.iterdir() if path.is_dir())
        products = [with_drawn_faults(one, folder / "data" / one.name) for one in products] if asked.drawn else products
        if "speed" in asked.sections:
            speed(products, folder, asked.encoder, asked.anomalib)
        if asked.sections != ["speed"]:
            remember_encodings(asked.out / "tokens")
            print(" " * 36, *(f"{one.name:>13}" for one in products), f"{'mean':>8}")
        if "peers" in asked.sections:
            peers(products, asked.peers)
        if "accuracy" in asked.sections:
            accuracy(products, folder, asked.encoder, asked.strangers)


if __name__ == "__main__":
    main()
