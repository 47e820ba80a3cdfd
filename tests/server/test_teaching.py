import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from expertgate import Bank, PictureError
from expertgate.inputs import read_examples
from expertgate.server import limits
from expertgate.server.staging import Staged

STORED = Path(__file__).parents[1] / "stored/format-1-restore"


@pytest.fixture(autouse=True)
def uploads(tmp_path, monkeypatch):
    """Where uploads wait. None may be left behind."""
    (folder := tmp_path / "uploads").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert not list(folder.glob("expertgate-*"))


def parts(folder):
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return [("file", (path.relative_to(folder).as_posix(), path.read_bytes())) for path in paths]


def test_the_bank_changes_only_where_that_is_allowed(serve, bank, photos, files):
    client, before = serve(bank.path), files(bank.path)
    assert client.post("/tasks?name=views", files=parts(photos / "landscapes")).status_code == 403
    assert "--allow-learning" in client.delete("/tasks?name=shapes").json()["error"]
    assert files(bank.path) == before


def test_names_are_text_and_the_folder_is_read_as_on_disk(serve, tmp_path, photos, ended, uploads, pause):
    client, name = serve(tmp_path / "new", learning=True, opener=pause.learning), "../x"
    classes = ["CON", "con", '<img src="x" onerror=alert(1)>', "é" * 300 + " "]
    pictures = [path.read_bytes() for path in sorted((photos / "shapes/train").glob("*/*"))]
    sent = {f"Train/{label}/{n}.png": pictures[15 * at + n] for at, label in enumerate(classes) for n in range(3)}
    sent |= dict.fromkeys(["test/other/1.png", "Train/.hidden/1.png", "../out/1.png", "Train/loose.png"], pictures[0])
    sent |= {"Train/CON/notes.txt": b"notes", "Train/CON/Thumbs.db": b""}
    request = {"files": [("file", one) for one in sent.items()]}
    query = {"name": name, "encoder": "light"}
    assert client.post("/tasks", params=query, **request).status_code == 202
    assert pause.reached.acquire(timeout=120)
    on_disk = [path.name for path in uploads.glob("expertgate-*/data/**/*")]
    pause.go.set()
    assert len(on_disk) > 12 and all(re.fullmatch(r"[\d-]+(\.png)?|train|test", one) for one in on_disk)
    learned = ended(client)["learned"]
    assert {one["input"] for one in learned["skipped"]} == {"../x/Train/CON/notes.txt", "../x/Train/loose.png"}
    (task,) = Bank(tmp_path / "new").tasks()
    assert (task.name, sorted(task.classes), task.examples) == (name, sorted(classes), 12)
    assert client.delete("/tasks", params={"name": name}).json()["task"] == name
    assert client.delete("/tasks", params={"name": name}).status_code == 404


def test_answers_go_on_while_a_task_is_learned_or_stopped(serve, bank, photos, night, pause, ended, files):
    client, before = serve(bank.path, learning=True, opener=pause.learning), files(bank.path)

    def teach(query="name=views"):
        return client.post(f"/tasks?{query}", files=parts(photos / "landscapes"))

    teach()
    assert pause.reached.acquire(timeout=120)
    now = client.get("/learning").json()
    assert (now["stage"], now["total"]) == ("encoding", 40)
    assert client.post("/predict", content=night.read_bytes()).json()["task"] is None
    assert teach("name=other").status_code == 409
    client.delete("/learning")
    pause.go.set()
    assert (ended(client)["state"], files(bank.path)) == ("stopped", before)

    teach()
    assert ended(client)["learned"]["task"]["examples"] == 40
    assert client.post("/predict", content=night.read_bytes()).json()["label"] == "night"
    assert teach().status_code == 409
    teach("name=views&add=true")
    assert ended(client)["learned"]["task"]["examples"] == 80


@pytest.mark.parametrize("stage", ["fitting", "storing"])
def test_a_replacement_that_is_stopped_late_leaves_the_task(serve, bank, photos, pause, ended, files, stage):
    pause.stage = stage
    client, before = serve(bank.path, learning=True, opener=pause.learning), files(bank.path)
    client.post("/tasks?name=shapes&replace=true", files=parts(photos / "landscapes"))
    assert pause.reached.acquire(timeout=120)
    assert not client.delete("/learning?name=other").json()["stopping"]
    assert client.delete("/learning?name=shapes").json()["stopping"]
    pause.go.set()
    assert (ended(client)["state"], files(bank.path)) == ("stopped", before)


def test_a_preview_asks_for_the_files_that_it_needs_and_agrees_with_the_library(serve, bank, photos, tmp_path, ended):
    folder, lines = tmp_path / "flat", ["file,sky,other"]
    (folder / "images").mkdir(parents=True)
    for number, path in enumerate(sorted((photos / "landscapes/train").glob("*/*"))):
        shutil.copy(path, folder / f"images/{number // 2}_{number}.png")
        lines.append(f"images/{number // 2}_{number}.png,{path.parent.name},{number % 3}")
    (folder / "table.csv").write_text("\n".join(lines))
    client, query = serve(bank.path, learning=True), {"name": "flat", "label": "sky", "group": r"(\d+)_"}

    def preview(whole, **changes):
        sent = [(field, (name, content * (name in whole))) for field, (name, content) in parts(folder)]
        return client.post("/tasks/preview", params=query | changes, files=sent)

    assert preview([]).json() == {"summary": None, "notes": [], "wanted": ["table.csv"]}
    found, wanted = preview(["table.csv"]).json()["summary"], bank.dry_run("flat", folder, label="sky", group=r"(\d+)_")
    assert (found["classes"], found["groups"]) == (wanted.classes, wanted.groups) == ({"day": 20, "night": 20}, 20)
    refused = preview(["table.csv"], group="nothing")
    assert (refused.status_code, refused.json()["on_page"].split(",")[0]) == (422, "“Groups” matches no picture's path")
    assert "such as flat/images/0_0.png" in refused.json()["error"]
    client.post("/tasks", params=query, files=parts(folder))
    task = ended(client)["learned"]["task"]
    assert (task["classes"], task["groups"] <= 20) == (["day", "night"], True)


def test_the_next_server_tells_how_a_run_ended_until_its_task_is_forgotten(serve, bank, photos, pause, ended):
    first = serve(bank.path, learning=True, opener=pause.learning)
    first.post("/tasks?name=views", files=parts(photos / "landscapes"))
    assert pause.reached.acquire(timeout=120)
    # Another server now sees what it would after a kill, and must leave a living one's upload alone.
    assert "the server stopped before" in serve(bank.path, learning=True).get("/learning").json()["error"]
    pause.go.set()
    assert ended(first)["learned"]["skipped"] == []
    later = serve(bank.path, learning=True).get("/learning").json()
    assert (later["state"], later["id"], later["steps"]) == ("learned", ended(first)["id"], ended(first)["steps"])
    bank.forget("views")
    assert serve(bank.path, learning=True).get("/learning").json() is None


def test_a_killed_servers_upload_is_cleared_by_the_next(serve, tmp_path, uploads):
    script = "import os; from expertgate.server.scratch import Scratch; kept = Scratch(); os._exit(0)"
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"TMPDIR": str(uploads)}, check=True)
    assert len([*uploads.iterdir()]) == 1
    serve(tmp_path / "new")
    assert [*uploads.iterdir()] == []


def test_refusals_and_failures(serve, bank, photos, star, ended, monkeypatch):
    client, picture = serve(bank.path, learning=True), star.read_bytes()
    one = [("file", ("a/1.png", picture))]
    for query, request, cause in (
        ("", {"content": str(photos / "landscapes")}, "multipart"),
        (f"&encoder={star}", {"files": one}, "'encoder'"),
        ("%0A", {"files": one}, "control character"),
        ("&kind=play", {"files": one}, "cannot be uploaded"),
        ("", {"files": one * 2}, "sent twice"),
        ("", {"files": [("file", ("a/" * 17 + "1.png", picture))]}, "deep"),
    ):
        answer = client.post(f"/tasks?name=few{query}", **request)
        assert (answer.status_code, cause in answer.json()["error"]) == (400, True)
    assert (ended(client)["state"], ended(client)["error"]) == ("failed", answer.json()["error"])
    for name, cause in ("1.png", "few has no class folders"), ("a/1.png", "few has too few"), (".a", "few holds no"):
        client.post("/tasks?name=few", files=[("file", (name, picture))])
        assert ended(client)["error"].startswith(cause)
    for limit, most in ("UPLOAD_FILES", 3), ("UPLOAD", 100):
        with monkeypatch.context() as patch:
            patch.setattr(limits, limit, most)
            assert client.post("/tasks?name=views", files=parts(photos / "landscapes")).status_code == 413


def test_messages_name_the_options_that_a_client_has(serve, bank, star, pairs, ended, tmp_path):
    def failure(client, query, files):
        client.post(f"/tasks?{query}", files=files)
        return ended(client)["error"]

    client, picture = serve(bank.path, learning=True), star.read_bytes()
    loose, filed = [("file", ("1.png", picture))], [("file", ("a/1.png", picture))]
    assert failure(client, "name=x", loose).endswith("as label. A bank of kind=route needs no labels.")
    assert re.search(r"'a --add' .* add=true\.$", failure(client, "name=a --add&add=true", filed))
    assert re.search(r"Add --tune \(on the command line\)", failure(client, "name=x&steps=3", filed))

    client = serve(shutil.copytree(STORED, tmp_path / "restorer"), learning=True)
    assert "Use replace=true with all" in failure(client, "name=invert&add=true", parts(pairs))
    refused = client.delete("/tasks?name=grayscale")
    assert (refused.status_code, refused.json()["error"].endswith("with cascade=true.")) == (409, True)
    (tmp_path / "restorer/bank.tmp").mkdir()
    refused = client.delete("/tasks?name=invert")
    assert (refused.status_code, str(tmp_path) in refused.text) == (500, False)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_bank_whose_name_is_not_utf_8_is_served(serve, tmp_path):
    client = serve(folder := tmp_path / "caf\udce9")
    assert client.get("/bank").json()["name"] == r"caf\xe9"
    folder.mkdir()
    (folder / "bank.json").write_text("{")
    assert r"caf\xe9/bank.json is damaged" in client.get("/tasks").json()["error"]


def test_an_abandoned_upload_ends_as_stopped(serve, tmp_path, until, ended):
    client = serve(tmp_path / "new", learning=True)
    with socket.create_connection((client.base_url.host, client.base_url.port)) as sender:
        sender.sendall(
            b"POST /tasks?name=half&kind=route HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n"
            b"Content-Type: multipart/form-data; boundary=b\r\n\r\n"
        )
        assert until(lambda: client.get("/learning").json())["stage"] == "receiving"
    assert (ended(client)["task"], ended(client)["state"]) == ("half", "stopped")


@pytest.mark.parametrize("kind", ["route", "restore", "forecast"])
def test_other_kinds_learn_what_the_library_does(serve, tmp_path, ended, kind, request):
    query = {"name": "task", "kind": kind, "encoder": "light"}
    if kind == "route":
        folder, examples = request.getfixturevalue("photos") / "landscapes", 40
    else:
        folder = request.getfixturevalue("pairs" if kind == "restore" else "clips")
        (task,) = request.getfixturevalue("restorer" if kind == "restore" else "forecaster").tasks()
        examples, query["steps"] = task.examples, 1
    client = serve(tmp_path / "new", learning=True)
    client.post("/tasks", params=query, files=parts(folder))
    learned = ended(client)["learned"]
    assert (learned["task"]["kind"], learned["task"]["examples"], learned["skipped"]) == (kind, examples, [])


def test_an_uploaded_table_finds_only_uploaded_pictures(photos):
    staged, outside = Staged("shapes"), next((photos / "shapes/train/star").iterdir())
    for name in "v2/images/a.png", "v2/images/b.png":
        staged.receive(name)(outside.read_bytes())
    staged.receive("v2/labels.csv")(f"id,label\na,cat\nb,dog\n{outside},cat\n".encode())
    first, second, third = read_examples(staged.mount(), labelled=True, split="train")
    assert (first.name.endswith("/v2/images/a.png"), second.label, second.load(4).size) == (True, "dog", (4, 4))
    with pytest.raises(PictureError, match="no such file"):
        third.load()
    staged.close()


def test_frames_keep_their_natural_order():
    staged = Staged("clips")
    for name in "f10.png", "F9.png", "f1.png":
        staged.receive(f"clip/{name}")(name.encode())
    staged.mount()
    assert [path.read_text() for path in sorted(staged.folder.glob("*/*"))] == ["f1.png", "F9.png", "f10.png"]
    staged.close()
