import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from threading import Thread

import pytest
from hypothesis import settings
from sharing import share_encoders, share_features, stop_sharing

from expertgate import Bank, drawings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

LEARNED = ("shapes", "digits", "fabrics")
# What these need has no build for Python 3.15. On 3.14 nothing is left out, so a missing library is a failure.
collect_ignore = ["cluster", "export", "kinds/play", "experiments/test_task_detectors.py"] * (
    sys.version_info >= (3, 15)
)


@pytest.fixture(autouse=True, scope="session")
def _shared_encoders(tmp_path_factory, worker_id):
    own = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        share_encoders(patch.setattr)
        share_features(patch.setattr, (own if worker_id == "master" else own.parent) / "features")
        yield


@pytest.fixture
def fresh_encoders(monkeypatch):
    """For a test whose point is that weights are read, an encoder is built, or a picture is really encoded again."""
    stop_sharing(monkeypatch.setattr)


@pytest.fixture
def gate_steps(monkeypatch):
    """Set how long autoencoders and detectors train, for a test that is not about how well they route."""

    def train_for(steps):
        for name in "autoencoder.STEPS", "detector.LEAST_STEPS", "detector.MOST_STEPS":
            monkeypatch.setattr(f"expertgate.gates.{name}", steps)

    return train_for


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """photos/TASK/{train,test}/CLASS/, for the learned tasks and for landscapes."""
    folder = tmp_path_factory.mktemp("photos")
    for task in drawings.TASKS:
        drawings.save(task, folder / task / "train", per_class=20)
        drawings.save(task, folder / task / "test", per_class=8, seed=1)
    return folder


@pytest.fixture(scope="session")
def mixed(photos):
    return [path for task in drawings.TASKS for path in sorted((photos / task / "test").glob("*/*"))]


@pytest.fixture(scope="session")
def default_bank(tmp_path_factory, photos):
    """Three tasks at default settings. It is shared: do not change it."""
    bank = Bank(tmp_path_factory.mktemp("default") / "bank")
    for task in LEARNED:
        bank.learn(task, [(path, path.parent.name) for path in sorted((photos / task).glob("train/*/00[0-7].png"))])
    return bank


@pytest.fixture(scope="session")
def _light_bank(tmp_path_factory, photos):
    bank = Bank(tmp_path_factory.mktemp("light") / "bank")
    for task in LEARNED:
        bank.learn(task, photos / task, encoder="light")
    return bank


@pytest.fixture
def bank(_light_bank, tmp_path):
    """Three tasks on the light encoder, in a copy of the test's own."""
    return Bank(shutil.copytree(_light_bank.path, tmp_path / "bank"))


@pytest.fixture
def catch():
    """A tiny game. The test is skipped where there is no Gymnasium."""
    return import_module("games").Catch


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Start a real server on a bank's folder, and get a client of it. The client's `stop` ends that server."""
    import httpx

    from expertgate.server.address import listen, url
    from expertgate.server.app import open_server

    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    with ExitStack() as every:

        def start(path, token=None, learning=False, opener=Bank, port=0):
            stack = every.enter_context(ExitStack())
            listener = stack.enter_context(listen("127.0.0.1", port, token))
            server = stack.enter_context(open_server(partial(opener, path), token=token, learning=learning))
            (thread := Thread(target=server.run, args=([listener],))).start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            # It never speaks TLS, and loading the certificates would take longer than most tests.
            client = httpx.Client(base_url=url(listener), timeout=120, trust_env=False, verify=False)
            client.stop = stack.close
            return stack.enter_context(client)

        yield start


@pytest.fixture
def until():
    """Wait for something to become true. The deadline only keeps a failure from hanging."""

    def wait(condition):
        deadline = time.monotonic() + 120
        while not (value := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return value

    return wait


@pytest.fixture
def files():
    """The content of every file in a folder."""
    return lambda folder: {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the command in this process, which spares each test the import of torch."""
    from expertgate.cli import main

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["expertgate", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return subprocess.CompletedProcess(arguments, ended.value.code or 0, *capsys.readouterr())

    return run
