"""Damage archives and tables at random, and see that each is read, or refused with one of our own errors.

python scripts/fuzz_readers.py [ROUNDS] [SEED]

A round tries each format once. Where a format is compressed, half of the damage is done before the compression.
"""

import io
import json
import sys
import tarfile
import tempfile
import traceback
import zipfile
from collections import Counter
from compression import bz2, gzip, lzma, zstd
from pathlib import Path
from random import Random

import openpyxl
import pyarrow.parquet

from expertgate import ExpertGateError, PictureError, drawings
from expertgate.inputs import read_examples

ODD = b"\0", b"\xff" * 4, b"\xff\xff\xff\x7f", b"../", b'"', b"\n", b",", b"null", b"[", b"{}", b"1e999", b"99999999"


def damaged(content, random):
    content = bytearray(content)
    for _ in range(random.choice([1, 1, 2, 5])):
        # Headers and indexes lie at the two ends.
        at = random.choice([random.randrange(len(content) + 1), random.randrange(160), -random.randrange(1, 400)])
        new = random.choice([*ODD, random.randbytes(1), random.randbytes(1), random.randbytes(4), b""])
        content[at : at + random.choice([len(new), len(new), 0, 7])] = new
    return bytes(content[: random.randrange(len(content) + 1)] if random.random() < 0.1 else content)


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def formats(folder):
    """{file name: a function from a way to do damage to the content}."""
    paths = sorted(drawings.save("shapes", folder / "photos", 2).glob("*/*"))
    rows = [{"path": str(path.relative_to(folder)), "label": path.parent.name} for path in paths]
    lines = [[*rows[0]], *([*row.values()] for row in rows)]
    with tarfile.open(fileobj=(tar := io.BytesIO()), mode="w") as archive:
        archive.add(folder / "photos", "photos")
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), parquet := io.BytesIO())
    book = openpyxl.Workbook()
    for line in lines:
        book.active.append(line)
    book.save(xlsx := io.BytesIO())
    sheets = {name: zipfile.ZipFile(xlsx).read(name) for name in zipfile.ZipFile(xlsx).namelist()}
    text = "\n".join(map(",".join, lines))
    plain = {
        "t.zip": zipped({row["path"]: path.read_bytes() for row, path in zip(rows, paths, strict=True)}),
        "t.tar": tar.getvalue(),
        "t.csv": text.encode(),
        "t.tsv": text.replace(",", "\t").encode("utf-16"),
        "t.txt": "\n".join(map(" ".join, lines[1:])).encode(),
        "t.jsonl": "\n".join(map(json.dumps, rows)).encode(),
        "t.parquet": parquet.getvalue(),
    }
    found = {name: lambda harm, random, content=content: harm(content) for name, content in plain.items()}
    for suffix, codec in {"gz": gzip, "bz2": bz2, "xz": lzma, "zst": zstd}.items():
        found[f"t.tar.{suffix}"] = lambda harm, random, pack=codec.compress: (
            harm(pack(plain["t.tar"])) if random.random() < 0.5 else pack(harm(plain["t.tar"]))
        )
    found["t.xlsx"] = lambda harm, random: (
        harm(xlsx.getvalue())
        if random.random() < 0.5
        else zipped(sheets | {(name := random.choice([*sheets])): harm(sheets[name])})
    )
    return found


def outcome(file):
    try:
        for item in read_examples(file, labelled=True, split="train"):
            try:
                item.load()
            except PictureError:
                continue
    except ExpertGateError:
        return "refused"
    return "read"


def main(folder, rounds=500, seed=0):
    counts, faults, each = Counter(), {}, formats(folder)
    for number in range(rounds):
        for name, make in each.items():
            random = Random(f"{seed} {number} {name}")
            (folder / name).write_bytes(make(lambda content, random=random: damaged(content, random), random))
            try:
                counts[outcome(folder / name)] += 1
            except KeyboardInterrupt:
                raise
            except BaseException as error:  # A panic in Rust is no Exception.
                counts["failed"] += 1
                faults.setdefault((name, type(error)), f"{name}, round {number}:\n{traceback.format_exc(-3)}")
            (folder / name).unlink()
    print(*faults.values(), dict(counts), sep="\n")
    return bool(faults)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary), *map(int, sys.argv[1:])))
