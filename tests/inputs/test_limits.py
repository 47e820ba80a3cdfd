"""Input past a stated limit is refused before it is read, and no table makes a traceback."""

import struct
import subprocess
import sys
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from expertgate import DataError
from expertgate.inputs import read_examples
from expertgate.kinds.forecast.finding import find_clips

CAPPED = """
import resource, sys
from expertgate import DataError
from expertgate.inputs import configure_pillow, load_picture, read_examples
configure_pillow()
used = resource.getpagesize() * int(open("/proc/self/statm").read().split()[0])
resource.setrlimit(resource.RLIMIT_AS, (used + 100 * 10**6,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for file in sys.argv[1:]:
    try:
        read_examples(file, labelled=True, split="train") if file.endswith("csv") else load_picture(file, 224)
    except DataError as error:
        print(error)
"""


def chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


@pytest.mark.skipif(sys.platform != "linux", reason="caps its memory as Linux does")
def test_what_is_too_large_is_refused_in_little_memory(tmp_path):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 16_000, 16_000, 8, 2, 0, 0, 0))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(99))))
    Image.new("RGB", (8, 8)).save(tmp_path / "b.webp")
    for name, size in ("b.webp", 2_000_000_001), ("c.csv", 200_000_001):
        with (tmp_path / name).open("ab") as file:
            file.truncate(size)
    ran = subprocess.run([sys.executable, "-c", CAPPED, *sorted(tmp_path.iterdir())], capture_output=True, text=True)
    for line, limit in zip(ran.stdout.splitlines(), ("250 megapixels", "2 GB", "200 MB"), strict=True):
        assert limit in line


PIECES = [b"a.png", b"b.png", b"../a.png", b"path", b"label", b"x", b"sep=", b"\xc3\xa9", b"\xef\xbb\xbf", b"\xff"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from([*PIECES, *(bytes([byte]) for byte in b',,;\t|""\n\n\r \0\\')]), max_size=30))
def test_any_table_gives_examples_or_a_message(tmp_path_factory, pieces):
    (folder := tmp_path_factory.getbasetemp() / "fuzzed").mkdir(exist_ok=True)
    for name in "a.png", "b.png":
        (folder / name).touch()
    (folder / "labels.csv").write_bytes(b"".join(pieces))
    try:
        examples = read_examples(folder / "labels.csv", labelled=True, split="train")
    except DataError as error:
        assert "labels.csv" in str(error)
    else:
        assert {item.label for item in examples} - {None} == set(examples.classes)


def test_a_loop_of_links_among_clips_ends(tmp_path):
    (tmp_path / "clip").mkdir()
    (tmp_path / "clip" / "1.png").touch()
    (tmp_path / "clip" / "up").symlink_to(tmp_path)
    (tmp_path / "itself").symlink_to(tmp_path / "itself")
    assert [clip.name for clip in find_clips(tmp_path)] == [str(tmp_path / "clip")]
