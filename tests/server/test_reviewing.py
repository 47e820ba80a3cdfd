import json

import pytest

from expertgate import drawings


@pytest.fixture
def strangers(tmp_path):
    paths = sorted(drawings.save("landscapes", tmp_path / "new", 12).glob("*/*"))
    return {f"{path.parent.name}/{path.name}": path for path in paths}


def request(pictures, rows=None):
    files = [("file", (name, path.read_bytes())) for name, path in pictures.items()]
    rows = rows and [dict(zip(("input", "task", "label"), row, strict=False)) for row in rows]
    return {"files": files + ([("corrections", (None, json.dumps(rows)))] if rows else [])}


def test_discovering_gives_what_the_library_does(serve, bank, strangers, star):
    pictures = strangers | {"star.png": star, "bank.json": bank.path / "bank.json"}
    found = serve(bank.path, learning=True).post("/discover", **request(pictures)).json()
    wanted = bank.discover([*pictures.values()])
    assert found == [vars(one) | {"input": name} for name, one in zip(pictures, wanted, strict=True)]
    assert {one["group"] for one in found} == {1, 2, None}


def test_fixes_new_classes_and_new_tasks_are_taught_as_one(serve, bank, strangers, star, ended):
    client = serve(bank.path, learning=True)
    rows = [(name, "views" if name[0] == "d" else "Fabrics", name.partition("/")[0]) for name in strangers]
    rows += [("a/star.png", "shapes", "circles"), ("broken.png", "shapes", "star")]
    whole = request(strangers | {"a/star.png": star, "broken.png": bank.path / "bank.json"}, rows)
    plan = client.post("/correct/preview", **request({}, rows)).json()
    assert [[*one.values()] for one in plan] == [
        ["views", "day", 12, "task", None],
        ["fabrics", "night", 12, "class", None],
        ["shapes", "circles", 1, "class", "circle"],
        ["shapes", "star", 1, None, None],
    ]
    refused = client.post("/correct", **whole)
    assert (refused.status_code, refused.json()["advice"]) == (409, [{"option": "new", "value": True}])
    assert client.post("/correct?new=true", **whole).status_code == 202
    run = ended(client)
    assert [one["input"] for one in run["corrected"]["skipped"]] == ["broken.png"]
    assert [tuple(one.values()) for one in run["corrected"]["corrections"]][-1] == rows[-2]
    assert [(one["task"], one["change"]) for one in run["steps"]][:2] == [("views", "learn"), ("fabrics", "add")]
    assert [one.label for one in bank.predict([*strangers.values(), star])] == [row[2] for row in rows[:-1]]
    assert client.get("/classes?name=fabrics").json()["fabrics"]["night"] >= 12
    assert client.post("/undo?name=shapes&time=2020").status_code == 409
    assert client.post("/undo", params={"name": "shapes", "time": run["steps"][-1]["time"]}).status_code == 200


def test_a_review_that_is_stopped_between_its_tasks_is_taken_back(serve, bank, strangers, star, pause, ended, files):
    pause.stage = "answering"
    client, before = serve(bank.path, learning=True, opener=pause.learning), files(bank.path)
    rows = [*((name, "views", name[0]) for name in strangers), ("star.png", "shapes", "circle")]
    client.post("/correct?new=true", **request(strangers | {"star.png": star}, rows))
    assert pause.reached.acquire(timeout=120)
    assert len(bank.tasks()) == 4
    client.delete("/learning")
    pause.go.set()
    assert (ended(client)["state"], files(bank.path)) == ("stopped", before)


def test_refusals(serve, bank, star, restorer):
    client, one = serve(bank.path, learning=True), {"1.png": star}
    for sent, status, cause in (
        (request(one), 400, "corrections are missing"),
        (request(one, [("1.png",)]), 400, "`task`"),
        (request(one, [("1.png", "shapes")]), 400, "no label"),
        (request(one, [(str(star), "shapes", "star")]), 400, "no picture was sent"),
        (request(one, [("1.png", "shapes", "star"), ("1.png", "shapes", "circle")]), 400, "two answers"),
        (request(one, [("1.png", "shape", "star")]), 422, "Did you mean 'shapes'?"),
    ):
        answer = client.post("/correct?new=true", **sent)
        assert (answer.status_code, cause in answer.json()["error"]) == (status, True), answer.text
    for route in "/correct", "/correct/preview", "/discover":
        assert serve(restorer.path, learning=True).post(route, **request(one)).status_code == 409
        assert serve(bank.path).post(route, **request(one)).status_code == 403
