import io
from functools import partial
from pathlib import Path

import pytest
from PIL import Image

from expertgate import Bank, drawings


@pytest.fixture
def make(tmp_path, monkeypatch):
    """Draw a picture at each path, in a fresh current folder. A path that ends in a slash is an empty folder."""
    monkeypatch.chdir(tmp_path)

    def make(*paths):
        for path in paths:
            if path.endswith("/"):
                (tmp_path / path).mkdir(parents=True)
            else:
                (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
                Image.new("RGB", (6, 5), "red").save(tmp_path / path, "PNG")

    return make


@pytest.fixture(scope="session")
def _drawn():
    """(label, JPEG, the PNG of its mask): eight each of circle, star and triangle, and then three more of each."""

    def saved(picture, form):
        picture.save(file := io.BytesIO(), form)
        return file.getvalue()

    pictures = *drawings.draw("shapes", 8), *drawings.draw("shapes", 3, seed=1)
    return [
        (label, saved(one, "JPEG"), saved(one.convert("L").point(lambda v: 255 * (v > 127)), "PNG"))
        for one, label in pictures
    ]


@pytest.fixture
def put(_drawn, tmp_path, monkeypatch):
    """Write under d/, in a fresh current folder. A pattern has {label} and {n}, and is written for each of 24 pictures.

    After "+" it is written for 9 others, and after "~" for masks. (name, header, *patterns) is a table, with a row
    for each picture.
    """
    monkeypatch.chdir(tmp_path)

    def each(pattern):
        is_held = pattern.startswith("+")
        for n, (label, picture, mask) in enumerate(_drawn[24:] if is_held else _drawn[:24]):
            flags = {name: int(label == name) for name in ("circle", "star", "triangle")}
            text = pattern.lstrip("+~").format(label=label, n=n, odd=n % 2, code=len(label), **flags)
            yield text, mask if pattern.startswith("~") else picture

    def write(name, content):
        (path := Path("d", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)

    def put(*things, encoding="utf-8"):
        for thing in things:
            if isinstance(thing, str):
                for name, content in each(thing):
                    write(name, content if Image.registered_extensions().get(Path(name).suffix.lower()) else b"note")
            else:
                name, header, *patterns = thing
                lines = [header, *(line for pattern in patterns for line, _ in each(pattern))]
                write(name, "\n".join(filter(None, lines)).encode(encoding))

    return put


@pytest.fixture
def dry_run(tmp_path):
    return partial(Bank(tmp_path / "new", device="cpu").dry_run, "task")
