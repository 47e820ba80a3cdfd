import io
import json
import shutil
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families

from expertgate import Bank
from expertgate.server import limits, worker
from expertgate.store.folder import Store


def parts(*paths):
    return [("file", (path.name, path.read_bytes())) for path in paths]


def pixels(url):
    return Image.open(io.BytesIO(b64decode(url.removeprefix("data:image/png;base64,"))), formats=["PNG"]).tobytes()


def metric(client, name, **labels):
    samples = (one for family in text_string_to_metric_families(client.get("/metrics").text) for one in family.samples)
    return sum(
        one.value for one in samples if one.name == f"expertgate_{name}" and labels.items() <= one.labels.items()
    )


def test_answers_are_those_of_the_command_line(serve, bank, cli, mixed, star):
    client, paths = serve(bank.path), mixed[::5]
    for query, options in (
        ({}, []),
        ({"always": True}, ["--always"]),
        ({"task": "digits"}, ["--task", "digits"]),
        ({"threshold": 0}, ["--threshold", 0]),
    ):
        printed = [
            json.loads(line) for line in cli("predict", bank.path, *paths, "--json", *options).stdout.splitlines()
        ]
        answers = client.post("/predict", params=query, files=parts(*paths)).json()
        answers.append(client.post("/predict", params=query, content=paths[-1].read_bytes()).json())
        assert [answer.pop("input") for answer in answers] == [*(path.name for path in paths), "body"]
        for answer, line in zip(answers, [*printed, printed[-1]], strict=True):
            assert answer.keys() == line.keys() - {"input"}
            assert (answer["task"], answer["label"]) == (line["task"], line["label"])
            assert answer["tasks"] == pytest.approx(line["tasks"], abs=1e-3)
            assert answer["confidence"] == pytest.approx(line["confidence"], abs=1e-3)
        assert (answers[-1]["task"] is None) == ("always" not in query and "task" not in query)
    assert client.get("/tasks").json() == json.loads(cli("tasks", bank.path, "--json").stdout)
    for content_type in "application/x-www-form-urlencoded", "application/json", "multipart/form-data", ";=":
        answer = client.post("/predict", content=star.read_bytes(), headers={"content-type": content_type})
        assert answer.json()["task"] == "shapes"


def test_bad_requests_name_their_cause(serve, bank, star):
    client, picture = serve(bank.path), star.read_bytes()
    multipart = {"content-type": "multipart/form-data; boundary=b"}
    for status, cause, request in (
        (422, "empty", {}),
        (422, "cut off", {"content": picture[:200]}),
        (422, "not a picture", {"content": str(star)}),
        (400, "no option 'alway'", {"content": star.read_bytes(), "params": {"alway": "true"}}),
        (404, "no task 'birds'", {"content": picture, "params": {"task": "birds"}}),
        (400, "'threshold'", {"content": picture, "params": {"threshold": "nan"}}),
        (400, "only one", {"content": picture, "params": {"threshold": 0.1, "task": "shapes"}}),
        (400, "malformed", {"content": b"--b\r\n\0\r\n\r\n", "headers": multipart}),
        (400, "cut off", {"content": b"--b\r\nContent-Disposition: form-data; name=a\r\n\r\nab", "headers": multipart}),
        (400, "Shorten", {"files": {"file": ("x" * 1025, picture)}}),
    ):
        answer = client.post("/predict", **request)
        assert (answer.status_code, cause in answer.json()["error"]) == (status, True), answer.text
    path, good = client.post("/predict", data={"path": str(star)}, files={"file": ('é "1".png', picture)}).json()
    assert "not a picture" in path["error"]
    assert (good["input"], good["task"]) == ('é "1".png', "shapes")


def test_sizes_are_limited(serve, bank, star, monkeypatch):
    client, picture = serve(bank.path), star.read_bytes()
    assert client.post("/predict", files=[("file", ("a", b""))] * (limits.PARTS + 1)).status_code == 413
    monkeypatch.setattr(limits, "ANSWER", 200)
    assert client.post("/predict", files=parts(star, star)).status_code == 413
    monkeypatch.setattr(limits, "BODY", len(picture))
    for extra, status in (b"", 200), (b"x", 413):
        assert client.post("/predict", content=picture + extra).status_code == status
        assert client.post("/predict", content=iter([picture, extra])).status_code == status
    assert metric(client, "queue_bytes") == metric(client, "queue_requests") == 0


def test_a_body_that_stops_coming_gives_up_its_place(serve, bank, until, monkeypatch):
    client = serve(bank.path)

    def begin():
        connection = HTTPConnection(client.base_url.host, client.base_url.port)
        connection.request("POST", "/predict", b"12345", {"content-length": "10"})
        return connection

    leaving = begin()
    until(lambda: metric(client, "queue_bytes") == 5)
    leaving.close()
    until(lambda: metric(client, "requests_total", status="499"))
    monkeypatch.setattr(limits, "SILENCE", 0.01)
    silent = begin()
    assert silent.getresponse().status == 408
    silent.close()
    assert metric(client, "queue_bytes") == metric(client, "queue_requests") == 0


@pytest.mark.parametrize("limit", ["REQUESTS", "HELD"])
def test_waiting_requests_share_a_batch_and_the_queue_is_bounded(serve, bank, pause, until, mixed, limit, monkeypatch):
    client, pictures = serve(bank.path, opener=pause.answering), [path.read_bytes() for path in mixed[::12]]
    size = sum(map(len, pictures))
    monkeypatch.setattr(limits, limit, len(pictures) if limit == "REQUESTS" else size)
    with ThreadPoolExecutor(len(pictures)) as threads:
        asked = [threads.submit(client.post, "/predict", content=pictures[0])]
        assert pause.reached.acquire(timeout=120)
        asked += [threads.submit(client.post, "/predict", content=picture) for picture in pictures[1:]]
        until(lambda: metric(client, "queue_bytes") == size)
        refused = client.post("/predict", content=pictures[0])
        pause.go.set()
    assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
    assert [one.result().json()["label"] for one in asked] == [one.label for one in bank.predict(pictures)]
    assert (metric(client, "batch_size_count"), metric(client, "batch_size_sum")) == (2, len(pictures))
    assert client.post("/predict", content=pictures[0]).status_code == 200


def test_clients_that_come_back_join_one_batch_and_a_lone_one_never_waits(serve, bank, pause, until, star, monkeypatch):
    # With no end to the grace, a wait for a client that is not coming would hang.
    monkeypatch.setattr(worker, "GRACE", 1e6)
    monkeypatch.setattr(worker, "MOST_GRACE", 150)
    client, picture = serve(bank.path, opener=pause.answering), star.read_bytes()

    def ask(times):
        return [client.post("/predict", content=picture).raise_for_status() for _ in range(times)]

    pause.go.set()
    ask(2)
    pause.go.clear()
    with ThreadPoolExecutor(2) as threads:
        first = threads.submit(ask, 2)
        for _ in range(3):
            assert pause.reached.acquire(timeout=120)
        second = threads.submit(ask, 1)
        until(lambda: metric(client, "queue_bytes") == 2 * len(picture))
        pause.go.set()
    assert first.result() and second.result()
    assert (metric(client, "batch_size_count"), metric(client, "batch_size_sum")) == (4, 5)


def test_a_request_is_not_affected_by_those_that_wait_with_it(serve, bank, pause, until, star, night, photos):
    expert = Store(bank.path).read().task("fabrics").expert
    (bank.path / "parts" / f"{expert.sha256}.safetensors").write_bytes(b"damaged")
    client = serve(bank.path, opener=pause.answering)
    requests = [(star, ""), (photos / "fabrics/train/dots/000.png", ""), (star, ""), (night, "?always=1"), (night, "")]
    with ThreadPoolExecutor(len(requests)) as threads:
        asked = []
        for path, query in requests:
            asked.append(threads.submit(client.post, f"/predict{query}", content=path.read_bytes()))
            until(lambda: metric(client, "queue_requests") == len(asked))
        pause.go.set()
    _, damaged, good, forced, unknown = (one.result() for one in asked)
    assert (damaged.status_code, "checksum" in damaged.json()["error"]) == (500, True)
    assert (good.json()["task"], unknown.json()["task"]) == ("shapes", None)
    assert forced.json()["task"] in ("shapes", "digits")


def test_the_command_line_changes_the_bank_with_no_failed_request(serve, bank, cli, photos, night):
    client = serve(bank.path)

    def ask():
        return client.post("/predict", content=night.read_bytes()).raise_for_status().json()["task"]

    for command, task in (["learn", "views", photos / "landscapes"], "views"), (["forget", "views", "--yes"], None):
        with ThreadPoolExecutor(1) as thread:
            running = thread.submit(cli, command[0], bank.path, *command[1:])
            while not running.done():
                assert ask() in (None, "views")
        assert running.result().returncode == 0
        assert ask() == task


def test_metrics_and_health(serve, bank, star, night):
    client = serve(bank.path)
    client.post("/predict", files=[*parts(star, star, night), ("file", ("a", b"a"))])
    assert [metric(client, "inputs_total", outcome=one) for one in ("answered", "unknown", "unreadable")] == [2, 1, 1]
    assert all("See /docs" in client.get(f"/stray-{number}").json()["error"] for number in range(3))
    assert metric(client, "requests_total", path="other", status="404") == metric(client, "tasks") == 3
    assert "stray" not in client.get("/metrics").text
    assert client.get("/health").json() == {"status": "ok"}
    (bank.path / "bank.json").write_text("{")
    assert (client.get("/health").status_code, metric(client, "tasks")) == (503, 0)
    shutil.rmtree(bank.path)
    assert client.post("/predict", content=star.read_bytes()).status_code == 409


def test_restore(serve, restorer, pairs):
    path = pairs / "input/view 3.png"
    answer = serve(restorer.path).post("/predict?always=true", content=path.read_bytes()).json()
    assert pixels(answer["output"]) == restorer.predict(path, always=True).output.tobytes()


def test_play(serve, tmp_path, catch):
    (bank := Bank(tmp_path / "bank")).learn("catch", catch, kind="play", steps=1)
    Image.fromarray(catch().reset(seed=0)[0]).save(frame := tmp_path / "frame.png")
    client = serve(bank.path, learning=True)
    assert client.post("/predict", content=frame.read_bytes()).json()["action"] == bank.predict(frame).action
    assert "a play bank cannot be uploaded" in client.post("/tasks?name=Catch-v0", files=parts(frame)).json()["error"]


def test_forecast(serve, forecaster, clips, star):
    client, video = serve(forecaster.path), clips / "pan.mkv"

    def ask(**request):
        return client.post("/predict?always=true", **request).json()

    frames = [clips / "pan" / f"{number}.png" for number in (8, 9, 10, 11)]
    clip, whole, junk = ask(files=[*parts(video, *sorted(frames)), ("file", ("notes.txt", b"notes"))])
    assert (clip["input"], whole["input"], "not a video" in junk["error"]) == ("11.png", "pan.mkv", True)
    for answer, source in (clip, frames), (whole, video), (ask(content=video.read_bytes()), video):
        wanted = forecaster.predict(source, always=True).output
        assert list(map(pixels, answer["output"])) == [frame.tobytes() for frame in wanted]
    for last, cause in (b"junk", "12.png: not a picture"), (star.read_bytes(), "12.png is 128 x 128"):
        (answer,) = ask(files=[*parts(*frames), ("file", ("12.png", last))])
        assert cause in answer["error"]


def test_single_frames_from_several_clients_are_not_one_clip(serve, forecaster, clips, pause, until):
    client, frame = serve(forecaster.path, opener=pause.answering), (clips / "pan/1.png").read_bytes()
    with ThreadPoolExecutor(4) as threads:
        asked = [threads.submit(client.post, "/predict", content=frame)]
        assert pause.reached.acquire(timeout=120)
        asked += [threads.submit(client.post, "/predict", content=frame) for _ in range(3)]
        until(lambda: metric(client, "queue_bytes") == 4 * len(frame))
        pause.go.set()
    assert all("a clip needs 3 frames" in one.result().json()["error"] for one in asked)
    assert metric(client, "batch_size_count") == 2
