"""Costly work, kept on disk so that a command resumes where it stopped."""

import hashlib
import json
import os
import sys

from expertgate.runtime.state import pack, unpack


class Cache:
    """A folder under `out` for one choice of `settings`. Other settings get another folder."""

    def __init__(self, out, name, settings):
        self.folder = out / f"{name}-{digest(settings)}"
        self.write_json("settings.json", settings)

    def json(self, name, make):
        return json.loads(self._kept(f"{name}.json", lambda: _encode(make())))

    def tensors(self, name, make):
        return unpack(self._kept(f"{name}.safetensors", lambda: pack(make())))

    def write_json(self, name, value):
        return self.write(name, _encode(value))

    def write(self, name, content):
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        aside = file.with_name(f".{file.name}.{os.getpid()}")
        aside.write_bytes(content)
        aside.replace(file)
        return file

    def _kept(self, name, make):
        file = self.folder / "work" / name
        if not file.exists():
            say(f"making {name.rpartition('.')[0]}")
            self.write(f"work/{name}", make())
        return file.read_bytes()


def digest(value):
    return hashlib.sha256(_encode(value)).hexdigest()[:10]


def say(message):
    print(message, file=sys.stderr, flush=True)


def _encode(value):
    return json.dumps(value, indent=1).encode() + b"\n"
