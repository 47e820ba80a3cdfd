"""One real Ray with two workers serves all of these tests."""

import json
import os
import shutil
import socket
import sys
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from ipaddress import ip_address
from itertools import count, islice
from threading import Thread
from urllib.parse import parse_qs, unquote, urlsplit
from xml.sax.saxutils import escape

import numpy as np
import pytest
import torch
from PIL import Image

from expertgate import Bank, DataError, EncoderError, MissingExtraError, drawings
from expertgate.cluster import Cluster, ClusterError, connect, jobs, lessons, shards
from expertgate.gaussians.statistics import Statistics
from expertgate.inputs import Item
from expertgate.training.folds import fold_statistics

psutil = import_module("psutil")  # Importing Ray puts its own copy on the path.


@pytest.fixture(scope="module")
def ray(tmp_path_factory):
    """Its workers have no model hub, and no folder in which a relative path of the driver's could be found.

    It seems to be started by `uv run`, and has a pretended GPU, which no test gets by default.
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setattr("ray._private.runtime_env.uv_runtime_env_hook._get_uv_run_cmdline", lambda: ["uv", "run", "x"])
        patch.setattr("ray.cluster_resources", lambda: {"CPU": 2})
        with pytest.MonkeyPatch.context() as theirs:
            theirs.setenv("RAY_OVERRIDE_RESOURCES", '{"GPU": 1}')
            theirs.chdir(empty := tmp_path_factory.mktemp("empty"))
            theirs.setenv("HF_HUB_CACHE", str(empty))
            theirs.setenv("HF_HUB_OFFLINE", "1")
            with connect("local", 2):
                theirs.undo()
                yield
        assert os.environ.get("HF_HUB_CACHE") != str(empty), "leaving Ray put the whole environment back"


@pytest.fixture
def folder(photos, tmp_path, monkeypatch):
    """A split data set with the usual faults, by a path that only the driver can follow."""
    monkeypatch.chdir(tmp_path)
    train = shutil.copytree(photos / "landscapes", tmp_path / "data" / "set-v2") / "train"
    first, second, *_ = sorted(train.iterdir())
    (first / "0 broken.png").write_bytes(b"no picture")
    (first / "empty.png").touch()
    (first / ".hidden.png").write_bytes(b"no picture")
    (train / "loose.txt").write_text("notes")
    (train / "cafe\u0301").mkdir()
    min(second.iterdir()).rename(train / "cafe\u0301" / "only.png")
    return "data/set-v2"


class S3(BaseHTTPRequestHandler):
    """As much of S3 as listing and reading need. A bucket is a folder in the current one."""

    def do_GET(self):
        url = urlsplit(self.path)
        path, query = self.server.root / unquote(url.path)[1:], parse_qs(url.query)
        if "list-type" in query:
            prefix = query.get("prefix", [""])[0]
            entries = "".join(
                f"<CommonPrefixes><Prefix>{escape(prefix + entry.name)}/</Prefix></CommonPrefixes>"
                if entry.is_dir()
                else f"<Contents><Key>{escape(prefix + entry.name)}</Key><Size>1</Size></Contents>"
                for entry in sorted((path / prefix).glob("*"), reverse=True)
            )
            self.reply(200, f"<ListBucketResult>{entries}</ListBucketResult>".encode())
        elif path.is_file():
            self.server.on_read(self.client_address[1])
            self.reply(200, path.read_bytes())
        else:
            self.reply(404, b"")

    do_HEAD = do_GET

    def reply(self, status, body):
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def s3(ray, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), S3) as server:
        server.root, server.on_read = tmp_path, lambda port: None
        options = f"region=us-east-1&scheme=http&endpoint_override=127.0.0.1:{server.server_port}"
        server.uri = lambda path: f"s3://key:secret@{path}?{options}"
        Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.shutdown()


def assert_same(found, expected, prefix="", tolerance=1e-4):
    assert len(found) == len(expected) > 0
    for ours, theirs in zip(found, expected, strict=True):
        assert ours.confidence == pytest.approx(theirs.confidence, abs=tolerance)
        assert ours.tasks == pytest.approx(theirs.tasks, abs=tolerance)
        assert [(one.task, one.label) for one in ours.also] == [(one.task, one.label) for one in theirs.also]
        assert ours.novelty == pytest.approx(theirs.novelty, abs=10 * tolerance)
        close = {name: getattr(ours, name) for name in ("confidence", "tasks", "also", "novelty")}
        assert ours == replace(theirs, input=prefix + theirs.input, **close)


def test_a_local_ray_listens_on_loopback_and_has_no_dashboard(ray):
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    hosts, commands = [], []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            hosts += [ip_address(one.laddr.ip) for one in process.net_connections() if one.status == "LISTEN"]
            commands += process.cmdline()[:3]
    assert hosts and all((getattr(host, "ipv4_mapped", None) or host).is_loopback for host in hosts)
    assert not any(command.endswith("dashboard.py") for command in commands)
    assert "working_dir" not in jobs.ray.get_runtime_context().runtime_env


def test_answers_are_those_of_one_process_without_the_drivers_disk(ray, bank, folder, mixed, monkeypatch):
    monkeypatch.setattr(shards, "_FIRST_LENGTH", 8)
    picture = Image.open(mixed[0])
    inputs = [folder, "missing.png", picture, np.array(picture), mixed[1].read_bytes(), 7, *mixed[::8]]
    with Cluster(bank) as cluster:
        answers = cluster.stream(inputs, threshold=0.0, accept=0.7)
        bank.forget("fabrics")  # As another writer might while Ray starts.
        expected = bank.predict(inputs, threshold=0.0, accept=0.7)
        first = next(answers)
        shutil.rmtree(bank.path)
        assert_same([first, *answers], expected)
    assert {one.task for one in expected} > {None} and sum(bool(one.error) for one in expected) == 5


def test_learning_from_an_object_store_gives_the_task_of_one_process(s3, bank, folder, mixed, monkeypatch):
    monkeypatch.setattr(lessons, "_ROWS_A_SUMMARY", 16)
    monkeypatch.setattr("expertgate.training.folds._MOST_VALIDATED", 8)
    alone = Bank(shutil.copytree(bank.path, "alone"))
    expected = alone.learn("new", folder)
    with Cluster(bank) as cluster:
        learned = cluster.learn("new", s3.uri(folder))
        assert learned.origin == f"s3://{folder}/train"
        assert learned.task == replace(expected.task, accuracy=learned.task.accuracy, bytes=learned.task.bytes)
        assert "café" in learned.task.classes
        assert learned.task.accuracy == pytest.approx(expected.task.accuracy, abs=1e-4)
        assert learned.relatedness == pytest.approx(expected.relatedness, abs=1e-3)
        assert learned.skipped == tuple(replace(one, input=f"s3://{one.input}") for one in expected.skipped)
        assert len(learned.skipped) == 3
        cluster.learn("new", f"{folder}/test", add=True, group=r"\d\.png")
    alone.learn("new", f"{folder}/test", add=True, group=r"\d\.png")
    assert bank.tasks()[-1].groups == alone.tasks()[-1].groups
    assert bank.tasks()[-1].examples == alone.tasks()[-1].examples > expected.task.examples
    assert_same(bank.predict(mixed[::4]), alone.predict(mixed[::4]), tolerance=2e-3)


def test_a_worker_that_is_killed_while_it_reads_changes_no_answer(s3, bank, folder, capsys, caplog):
    reads, killed = count(), []

    def kill_the_reader(port):
        if next(reads) == 60:
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    if any(one.laddr.port == port for one in process.net_connections()):
                        process.kill()
                        killed.append(process)

    s3.on_read = kill_the_reader
    inputs = [folder, f"{folder}/train/loose.txt", "data/missing"]
    with Cluster(bank) as cluster:
        assert_same(cluster.predict([s3.uri(path) for path in inputs]), bank.predict(inputs), prefix="s3://")
    assert len(killed) == 1 and not capsys.readouterr().out and "Ray: " in caplog.text


def test_the_command_line_learns_a_new_bank_and_answers(ray, cli, folder, tmp_path):
    shared = (tmp_path / folder).as_uri()
    learned = cli("learn", "new", "scenes", shared, "--kind", "route", "--encoder", "light", "--ray", "local")
    assert learned.returncode == 0 and f"from {shared}/train" in learned.stdout
    ran, alone = (cli("predict", "new", folder, "--json", *options) for options in (["--ray", "local"], []))
    assert ran.returncode == alone.returncode == 1
    assert ran.stdout == alone.stdout and "scenes" in {json.loads(line)["task"] for line in ran.stdout.splitlines()}


def test_stages_are_learned_and_explained_as_by_one_process(ray, tmp_path):
    examples, options = [*drawings.draw("digits", 6)], {"always": True, "explain": True}
    asked = [next(drawings.draw(task, 1, seed=1))[0].resize((300, 200)) for task in ("digits", "shapes")]
    (alone := Bank(tmp_path / "alone")).learn("digits", examples, encoder="light@32+light@48")
    with Cluster(Bank(tmp_path / "shared"), workers=1) as cluster:
        cluster.learn("digits", examples, encoder="light@32+light@48")
        found = cluster.predict(asked, **options)
    for ours, theirs in zip(found, alone.predict(asked, **options), strict=True):
        assert (ours.label, ours.output.size) == (theirs.label, (300, 200))
        assert (ours.confidence, ours.novelty) == pytest.approx((theirs.confidence, theirs.novelty), abs=0.02)


def test_a_workers_error_reaches_the_driver(ray):
    def fail(error):
        raise error

    workers = jobs.Workers(1, "cpu")
    with pytest.raises(EncoderError, match=r"^as it was$"):
        list(jobs.values_of(workers.map(jobs.dataset_of(["as it was"]), lambda text: fail(EncoderError(text)))))
    with pytest.raises(ClusterError, match=r"could not finish.*no such module"):
        list(jobs.values_of(workers.map(jobs.dataset_of(["no such module"]), lambda text: fail(ImportError(text)))))


def test_a_worker_with_a_gpu_is_kept_from_one_shard_to_the_next(ray):
    numbers = jobs.Workers(1, "cuda").map(jobs.dataset_of(range(3)), lambda _: os.getpid(), encodes=True)
    assert len(set(jobs.values_of(numbers))) < 3


def test_work_that_always_crashes_its_worker_is_given_up(ray, monkeypatch):
    monkeypatch.setattr(jobs, "RETRIES", 0)
    with pytest.raises(ClusterError, match="could not finish"):
        list(jobs.values_of(jobs.Workers(1, "cpu").map(jobs.dataset_of([1]), os._exit)))


def test_shards_add_up_exactly_however_many_rows_there_are():
    random = torch.Generator().manual_seed(0)
    features, labels = torch.randn(900, 20, generator=random), torch.randint(3, (900,), generator=random)
    features += labels[:, None]
    parts = []
    for rows in torch.arange(900).split(70):
        parts += lessons.add_up(
            fold_statistics(features[rows], labels[rows], rows % 2, 3, torch.arange(len(rows)))
        ).items()
    found, expected = lessons.add_up(parts)[1], Statistics.of(features[1::2], labels[1::2], 3)
    assert len(found.factor) == 20 and found.counts.equal(expected.counts)
    torch.testing.assert_close(found.means, expected.means)
    torch.testing.assert_close(found.factor.T @ found.factor, expected.factor.T @ expected.factor, atol=0.01, rtol=0)


def test_the_driver_reads_one_round_ahead_of_an_endless_input(monkeypatch):
    monkeypatch.setattr(shards, "_ROUND_BYTES", 1000)
    numbers = count()
    rounds = shards.rounds((Item(str(number), bytes(100)) for number in numbers), 64, workers=2)
    names = [item.name for some in islice(rounds, 3) for shard in some for item in shard]
    rounds.close()
    assert names == [str(number) for number in range(30)] and next(numbers) == 40


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"tune": True}, "the side expert needs"),
        ({"expert": "column"}, "the column expert needs"),
        ({"gate": "autoencoder"}, "the autoencoder gate needs"),
        ({"preset": "paper"}, "the autoencoder gate needs"),
        ({"kind": "restore"}, "a restore bank needs"),
    ],
)
def test_what_cannot_be_learned_on_ray_is_refused(options, reason, photos, tmp_path):
    with Cluster(Bank(tmp_path / "new")) as cluster, pytest.raises(ClusterError, match=reason):
        cluster.learn("shapes", photos / "shapes", **options)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--ray", "local", "--window", "4"], "a window needs"),
        (["--ray", "local", "--device", "cuda:1"], "Give cpu or cuda"),
        (["--ray", "local", "--sort", "sorted"], "not of an object store"),
        (["--workers", "2"], "give --ray too"),
    ],
)
def test_what_cannot_be_answered_on_ray_is_refused(options, reason, cli, bank, tmp_path):
    ran = cli("predict", bank.path, tmp_path.as_uri(), *options)
    assert ran.returncode and reason in ran.stderr


def test_a_wrong_uri_is_named_without_its_password(bank, tmp_path):
    with Cluster(bank) as cluster:
        with pytest.raises(DataError, match=r"^nonesuch://bucket/x: cannot be opened") as raised:
            cluster.learn("new", "nonesuch://key:secret@bucket/x")
        with pytest.raises(DataError, match="no such file or folder"):
            cluster.learn("new", (tmp_path / "missing").as_uri())
        with pytest.raises(DataError, match=r"^nonesuch://host:9000/a@2x: "):
            cluster.learn("new", "nonesuch://host:9000/a@2x")
    assert "secret" not in str(raised.value)


@pytest.fixture
def never_started(monkeypatch):
    monkeypatch.setattr("ray.is_initialized", lambda: False)
    monkeypatch.setattr("ray.init", lambda *_, **__: pytest.fail("Ray was started"))
    monkeypatch.setattr("ray.shutdown", lambda: None)


@pytest.mark.parametrize("name", ["ray_constants.ENABLE_RAY_CLUSTER", "node.Node.start_api_server"])
def test_a_ray_that_cannot_be_kept_private_is_not_started(name, never_started, monkeypatch):
    monkeypatch.delattr(f"ray._private.{name}")
    with pytest.raises(ClusterError, match=name), connect("local"):
        pass


def test_a_wrong_address_is_refused_at_once(never_started, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        for given, reason in (address, "no Ray answers"), (f"ray://{address}", "client"), ("locl", "not the address"):
            with pytest.raises(ClusterError, match=reason), connect(given):
                pass
            monkeypatch.setenv("RAY_ADDRESS", given)
            with pytest.raises(ClusterError, match=reason), connect("auto"):
                pass


def test_without_the_extra_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    for name in [name for name in sys.modules if name.startswith("expertgate.cluster")]:
        monkeypatch.delitem(sys.modules, name)
    with pytest.raises(MissingExtraError, match=r"\.\[ray\]"):
        import expertgate.cluster  # noqa: F401


def test_an_anomaly_task_is_learned_and_answered_as_by_one_process(ray, tmp_path):
    folder = drawings.save_parts("washers", tmp_path / "washers", good=6, tests=1)
    shutil.copytree(folder / "test/spot", folder / "train/spot")
    faulty = next(drawings.part("washers", 1, "spot"))[0].resize((300, 200))
    (alone := Bank(tmp_path / "alone")).learn("washers", folder, kind="anomaly", encoder="small@56")
    with Cluster(Bank(tmp_path / "shared"), workers=2) as cluster:
        assert cluster.learn("washers", folder.as_uri(), kind="anomaly", encoder="small@56").task.examples == 6
        (found,), wanted = cluster.predict([faulty]), alone.predict(faulty)
    assert (found.label, found.output.size) == ("anomalous", (300, 200))
    assert found.extra["score"] == pytest.approx(wanted.extra["score"], abs=0.2)
