"""A bank is put right with no old data, and every step can be taken back."""

import csv
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from expertgate import Bank, BankError, DataError, drawings
from expertgate.store.history import STEPS

CHANGES = {
    "add": lambda bank, task: bank.learn(task, drawings.draw("landscapes", 2), add=True),
    "replace": lambda bank, task: bank.learn(task, drawings.draw("shapes", 4), replace=True),
    "rename": lambda bank, task: bank.rename(task, to=f"{task} again"),
    "rename a class": lambda bank, task: bank.rename(task, label=(old := classes(bank, task)[0]), to=f"{old}!"),
    "join": lambda bank, task: bank.rename(task, label=classes(bank, task)[0], to=classes(bank, task)[1], join=True),
    "forget": lambda bank, task: bank.forget(task, label=classes(bank, task)[1]),
    "merge": lambda bank, task: bank.merge(task, next(one.name for one in bank.tasks() if one.name != task), "both"),
}


def classes(bank, task):
    return next(one.classes for one in bank.tasks() if one.name == task)


def answers(bank, pictures, **options):
    return [(one.task, one.label) for one in bank.predict(pictures, **options)]


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(list(CHANGES)), min_size=2, max_size=2, unique=True))
def test_undo_gives_back_the_very_files(bank, files, changes):
    states, names = [], ["digits"]
    for change in changes:
        states.append(files(bank.path))
        CHANGES[change](bank, names[-1])
        names.append({"rename": f"{names[-1]} again", "merge": "both"}.get(change, names[-1]))
    assert [one.task for one in bank.history()] == [names[-1]] * 2
    while states:
        bank.undo(names.pop())
        assert files(bank.path) == states.pop()
    with pytest.raises(BankError, match="no change to take back"):
        bank.undo("digits")


def test_the_history_is_bounded_and_goes_with_its_task(bank, files, tmp_path):
    bank.copy("shapes", "fabrics", to=tmp_path / "never")
    bank.learn("digits", drawings.draw("digits", 1, seed=4), add=True)
    for number in range(STEPS):
        bank.rename("digits", label=classes(bank, "digits")[0], to=f"two {number}")
    assert [one.change for one in bank.history("digits")] == ["rename"] * STEPS
    assert len(files(bank.path)) == len(files(tmp_path / "never")) + 3
    bank.forget("digits")
    assert files(bank.path) == files(tmp_path / "never")


def test_undo_refuses_a_name_that_is_taken_and_a_damaged_past(bank, files):
    before = set(files(bank.path / "parts"))
    bank.rename("digits", to="numbers")
    bank.rename("fabrics", to="digits")
    with pytest.raises(BankError, match="now called 'digits'"):
        bank.undo("numbers")
    bank.forget("shapes", label="star")
    bank.copy("shapes", "numbers", "digits", to=(live := bank.path.with_name("live")))
    for name in before - set(files(live / "parts")):
        (bank.path / "parts" / name).write_bytes(b"")
    with pytest.raises(BankError, match="the earlier 'shapes'"):
        bank.undo("shapes")


def test_check_names_a_part_that_only_the_history_needs(bank, files):
    before = files(bank.path / "parts")
    bank.forget("digits", label="7")
    assert bank.check().files == 1 + len(files(bank.path / "parts")) == 1 + len(before) + 3
    gate = json.loads((bank.path / "bank.json").read_text())["history"][0]["before"][0]["task"]["gate"]
    (file := bank.path / "parts" / f"{gate['sha256']}.safetensors").write_bytes(b"no tensors")
    assert [(one.file, one.tasks) for one in bank.check().damage] == [(str(file), ("digits",))]
    bank.clear_history("digits")
    assert not bank.check().damage


def test_renaming_changes_no_answer_but_for_the_name(bank, mixed, cli):
    before = bank.predict(mixed[::6])
    assert cli("rename", bank.path, "shapes", "--to", "forms").returncode == 0
    assert cli("rename", bank.path, "forms", "--class", "star", "--to", "../étoile").returncode == 0
    names = {"shapes": "forms", "star": "../étoile"}
    for old, new in zip(before, bank.predict(mixed[::6]), strict=True):
        assert (new.task, new.label) == (names.get(old.task, old.task), names.get(old.label, old.label))
        assert (new.confidence, new.novelty) == (old.confidence, old.novelty)
    assert "already in" in cli("rename", bank.path, "forms", "--to", "digits").stderr
    assert [one["change"] for one in json.loads(cli("history", bank.path, "--json").stdout)] == ["rename"] * 2
    assert "'shapes' to 'forms'" in cli("history", bank.path).stdout
    assert cli("undo", bank.path, "forms").returncode == 0 and "star" in classes(bank, "forms")


def test_a_renamed_column_is_still_read(bank, photos):
    for task in "first", "second":
        bank.learn(task, drawings.draw("landscapes", 3), expert="column", steps=1, parents="all")
    before = bank.predict(picture := photos / "landscapes/test/day/000.png", task="second").confidence
    bank.rename("first", to="renamed")
    assert (bank.tasks()[-1].parents, bank.predict(picture, task="second").confidence) == (("renamed",), before)
    bank.undo("renamed")
    assert bank.tasks()[-1].parents == ("first",)
    with pytest.raises(BankError, match="cannot lose a class"):
        bank.forget("second", label="day")


def test_a_misspelled_class_is_joined_after_asking(bank, cli, mixed, tmp_path):
    stars = [picture for picture, label in drawings.draw("shapes", 8, seed=3) if label == "star"]
    bank.copy("shapes", "digits", "fabrics", to=(right := Bank(tmp_path / "right")))
    right.learn("shapes", stars, ["star"] * 8, add=True)
    bank.learn("shapes", stars, ["strr"] * 8, add=True)
    command = "rename", bank.path, "shapes", "--class", "strr", "--to", "star"
    assert "--yes" in cli(*command).stderr and "strr" in classes(bank, "shapes")
    assert cli(*command, "--yes").returncode == 0
    assert bank.tasks()[0].examples == 68
    assert answers(bank, mixed) == answers(right, mixed)


def test_a_forgotten_class_is_gone_and_clearing_leaves_no_trace_of_its_name(bank, cli, mixed, files):
    before = answers(bank, mixed)
    assert cli("forget", bank.path, "fabrics", "--class", "dots", "--yes").returncode == 0
    for old, new in zip(before, answers(bank, mixed), strict=True):
        assert new[1] != "dots" if old[1] == "dots" else new == old
    assert (bank.tasks()[2].examples, len(files(bank.path / "parts"))) == (40, 12)
    assert cli("history", bank.path, "--clear", "--yes").returncode == 0
    assert b"dots" not in (bank.path / "bank.json").read_bytes() and len(files(bank.path / "parts")) == 9
    bank.forget("fabrics", label="checks")
    with pytest.raises(BankError, match="too few"):
        bank.forget("fabrics", label="stripes")


def test_the_server_mends_too(bank, serve):
    client = serve(bank.path, learning=True)
    assert client.post("/rename?name=shapes&class=star&to=circle").status_code == 409
    assert client.post("/rename?name=shapes&class=star&to=circle&join=true").json()["classes"] == ["circle", "triangle"]
    assert client.delete("/tasks?name=digits&class=7").json()["label"] == "7"
    assert [one["change"] for one in client.get("/history").json()] == ["forget", "rename"]
    assert [client.post("/undo?name=digits").status_code for _ in range(2)] == [200, 409]
    assert serve(bank.path).post("/undo?name=shapes").status_code == 403


def edited(cli, bank, inputs, sheet, edits):
    """As a spreadsheet saves it where lists are parted by semicolons."""
    cli("predict", bank.path, *inputs, "--csv", sheet)
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
    with sheet.open("w", encoding="cp1252", newline="") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerow(["Input", "task", "label"])
        writer.writerows([row["input"], *edits.get(at, (row["task"], row["label"]))] for at, row in enumerate(rows))
    return sheet


def test_corrected_pictures_are_answered_rightly_and_the_others_stay(bank, cli, mixed, tmp_path):
    edits = {0: ("shapes", "star"), 30: ("", "dots"), len(mixed) - 1: ("digits", "4")}
    before, sheet = answers(bank, mixed, always=True), edited(cli, bank, mixed, tmp_path / "answers.csv", edits)
    assert "Corrected 3 pictures" in cli("correct", bank.path, sheet).stdout
    after, edits[30] = answers(bank, mixed, always=True), ("fabrics", "dots")
    assert answers(bank, [mixed[at] for at in edits]) == [*edits.values()]
    assert sum(old != new for old, new in zip(before[:72], after, strict=False)) == 2
    assert bank.predict(mixed[0], task="shapes", top=2).top[0].label == "star"
    assert [(task.examples, task.accuracy > 0.9) for task in bank.tasks()] == [(61, True)] * 3

    bank.rename("shapes", label="star", to="triangle", join=True)
    bank.merge("shapes", "digits", "both")
    bank.learn("both", drawings.draw("shapes", 1, seed=9), add=True)
    assert answers(bank, [mixed[0], mixed[-1]]) == [("both", "triangle"), ("both", "4")]
    bank.correct([(mixed[0], "fabrics", "checks")])
    assert answers(bank, [mixed[0]]) == [("fabrics", "checks")]


def test_new_and_nearly_old_labels_are_asked_about(bank, cli, mixed, tmp_path, files):
    sheet = edited(cli, bank, mixed[:2], tmp_path / "a.csv", {0: ("shapes", "Star"), 1: ("shapes", "'007")})
    before = files(bank.path)
    assert "(nearly 'star')" in cli("correct", bank.path, sheet).stderr and files(bank.path) == before
    bank.correct(sheet, new=lambda new: new.nearly or "triangle")
    assert answers(bank, mixed[:1]) == [("shapes", "star")] and bank.undo("shapes").change == "correct"
    assert cli("correct", bank.path, sheet, "--yes").returncode == 0
    assert classes(bank, "shapes") == ("circle", "star", "triangle", "007")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,class\n{0},star", "lacks the columns"),
        ("input,task,label\n{0},shaeps,star", "line 2.*Did you mean 'shapes'"),
        ("input,task,label\n{0},shapes,", "no label"),
        ("input,task,label\n{0},,new", "no task"),
        ("input,task,label\n{0},shapes,star\n{0},digits,2", "two answers"),
    ],
)
def test_a_sheet_that_is_unclear_is_refused(bank, mixed, tmp_path, text, message):
    (sheet := tmp_path / "a.csv").write_text(text.format(mixed[0]))
    with pytest.raises(DataError, match=message):
        bank.correct(sheet)


def test_rows_that_are_unclear_are_refused_and_a_new_label_has_one_spelling(bank, mixed):
    picture = next(drawings.draw("shapes", 1))[0]
    for rows in None, ["a.b"], [(mixed[0], "digits")], [(picture, "digits", "7")]:
        with pytest.raises(DataError, match=r"is not a \(path, task, label\) row"):
            bank.correct(rows)
    for label in None, float("nan"):
        with pytest.raises(DataError, match="a task but no label"):
            bank.correct([(mixed[0], "digits", label)], new=True)
    bank.correct([(mixed[0], "digits", "Sun"), (mixed[1], "digits", "sun")], new=True)
    assert (classes(bank, "digits"), answers(bank, mixed[:2])) == (("2", "4", "7", "Sun"), [("digits", "Sun")] * 2)


def test_a_trained_expert_and_a_route_bank_are_corrected_too(bank, mixed, tmp_path):
    bank.learn("views", drawings.draw("landscapes", 3), expert="column", steps=1)
    corrected = bank.correct([(mixed[0], "views", "night"), ("gone.png", "views", "day")])
    assert (len(corrected.skipped), answers(bank, mixed[:1])) == (1, [("views", "night")])
    routes = Bank(tmp_path / "routes")
    routes.learn("shapes", mixed[:24], kind="route", encoder="light")
    routes.correct([(mixed[-1], "shapes", None)])
    assert routes.predict(mixed[-1]).task == "shapes"
