"""Tasks joined, and moved between banks."""

import json

import pytest

from expertgate import Bank, BankError, drawings


def test_learn_suggests_a_merge_and_the_suggested_command_works(cli, bank, tmp_path, photos):
    twin = drawings.save("digits", tmp_path / "twin", 20, seed=7)
    assert bank.learn("landscapes", photos / "landscapes").merge_with is None
    suggestion = cli("learn", "--", bank.path, "-twin", twin).stdout.splitlines()[-1]
    assert bank.evaluate({"digits": photos / "digits"}).routing < 0.9

    merged = cli(*suggestion.partition(": expertgate ")[2].split())

    assert merged.stdout == "Merged 'digits' and '-twin' into 'digits'. It knows 120 pictures in 3 classes.\n" + (
        "Classes that both have become one: 2, 4, 7.\n"
    )
    assert bank.evaluate({"digits": photos / "digits"}).accuracy >= 0.95


def test_merging_answers_as_learning_together_does(bank, tmp_path, mixed):
    together = Bank(tmp_path / "together")
    together.learn("both", [*drawings.draw("shapes", 20), *drawings.draw("fabrics", 20)], encoder="light")
    bank.merge("shapes", "fabrics", "both")
    pictures = mixed[:24] + mixed[48:72]
    found, wanted = ([answer.label for answer in one.predict(pictures, task="both")] for one in (bank, together))
    assert sum(map(str.__eq__, found, wanted, strict=False)) >= 46
    assert [task.name for task in bank.tasks()] == ["digits", "both"]


def test_tasks_learned_apart_combine_into_the_bank_that_learned_them_all(cli, bank, tmp_path, photos, files):
    for task in "shapes", "digits", "fabrics":
        Bank(tmp_path / task).learn(task, photos / task, encoder="light")
        assert cli("copy", tmp_path / task, task, "--to", tmp_path / "all").returncode == 0
    assert files(tmp_path / "all") == files(bank.path)


def test_refusals_leave_both_banks_as_they_were(bank, default_bank, tmp_path, files):
    before = files(bank.path), files(default_bank.path)
    for cause, action in [
        ("differ in their encoder", lambda: default_bank.copy("digits", to=bank)),
        ("already in", lambda: bank.copy("digits", to=bank)),
        ("no task 'nope'", lambda: bank.copy("digits", "nope", to=tmp_path / "new")),
        ("with itself", lambda: bank.merge("digits", "digits", "new")),
        ("already in", lambda: bank.merge("digits", "shapes", "fabrics")),
    ]:
        with pytest.raises(BankError, match=cause):
            action()
    assert (files(bank.path), files(default_bank.path)) == before
    assert not (tmp_path / "new").exists()


def test_related_prints_each_task(cli, bank, photos):
    related = json.loads(cli("related", bank.path, photos / "fabrics" / "test", "--json").stdout)
    assert (next(iter(related)), len(related)) == ("fabrics", 3)
    assert (
        cli("related", bank.path, photos / "fabrics" / "train" / "dots").stdout.splitlines()[1].split()[0] == "fabrics"
    )


def test_a_merged_task_lets_in_the_pictures_of_classes_that_are_now_rivals(tmp_path):
    bank, names = Bank(tmp_path / "bank"), ("checks", "dots")
    for name in names:
        bank.learn(name, [pair for pair in drawings.draw("fabrics", 15) if pair[1] == name], encoder="light")
    bank.merge(*names, "both")
    answers = bank.predict([picture for picture, label in drawings.draw("fabrics", 10, seed=1) if label in names])
    assert sum(one.task is None for one in answers) <= 2
