"""Damage is found, named and can be got past."""

import json
import subprocess
import sys

import pytest
from faults.harness import TINY, few

from expertgate import Bank, BankError
from expertgate.store.folder import Store

HARM = {
    "checksum is wrong": lambda file: file.write_bytes(file.read_bytes()[:-1] + b"!"),
    "has 9 bytes": lambda file: file.write_bytes(file.read_bytes()[:9]),
    "missing": lambda file: file.unlink(),
}


def file_of(bank, task, role):
    store = Store(bank.path)
    return store.file(getattr(store.read().find(task) or store.read().setup.generalist, role))


@pytest.mark.parametrize(("role", "cause"), list(zip(["statistics", "gate", "expert"], HARM, strict=True)))
def test_a_damaged_part_is_named_and_its_task_can_be_forgotten(tiny, cli, circle, files, role, cause):
    assert cli("check", tiny.path).stdout == f"{tiny.path} is whole: 2 tasks in 7 files.\n"
    HARM[cause](file := file_of(tiny, "digits", role))
    before, checked = files(tiny.path), cli("check", tiny.path)
    with pytest.raises(BankError, match=f"'digits' cannot use .*{file.name}: .*{cause}.*`forget` the task") as raised:
        tiny.predict(circle, task="digits")
    assert (checked.returncode, checked.stdout, files(tiny.path)) == (1, f"damaged: {raised.value}\n", before)
    (damage,) = json.loads(cli("check", tiny.path, "--json").stdout)["damage"]
    assert (damage["file"], damage["tasks"]) == (str(file), ["digits"])

    tiny.forget("digits")
    assert (tiny.check().damage, tiny.predict(circle).task) == ((), "shapes")


def test_a_shared_part_names_both_tasks_and_learning_either_again_mends_it(tiny, circle):
    tiny.learn("twin", few("digits"))
    HARM["checksum is wrong"](file_of(tiny, "twin", "statistics"))
    assert [damage.tasks for damage in tiny.check().damage] == [("digits", "twin")]
    with pytest.raises(BankError, match=r"the tasks 'digits', 'twin' .*`forget` them"):
        Bank(tiny.path).predict(circle)
    tiny.forget("twin")
    Bank(tiny.path).learn("digits", few("digits"), replace=True)
    assert not tiny.check().damage


def test_a_damaged_column_says_what_must_go_with_it(tiny):
    for name in "first", "second":
        tiny.learn(name, few("fabrics", len(name)), expert="column", steps=1, parents="all")
    HARM["missing"](file_of(tiny, "first", "expert"))
    assert "cascade=True, which also forgets 'second'" in tiny.check().damage[0].message


def test_a_damaged_task_is_not_copied_and_leaves_no_bank(tiny, tmp_path):
    HARM["checksum is wrong"](file_of(tiny, "digits", "expert"))
    with pytest.raises(BankError, match="'digits' cannot use"):
        tiny.copy("shapes", "digits", to=tmp_path / "copy")
    assert {file.name for file in (tmp_path / "copy").iterdir()} <= {"bank.lock"}


def test_a_damaged_generalist_stops_no_answer_and_the_next_learn_mends_it(tmp_path, circle):
    bank = Bank(tmp_path / "bank")
    bank.learn("shapes", few("shapes")[:6], encoder="resnet18.a1_in1k")  # None ships for a smaller encoder.
    HARM["checksum is wrong"](file_of(bank, "generalist", "statistics"))
    assert bank.check().damage[0].message.startswith("the generalist cannot use")
    assert Bank(bank.path).predict(circle).task == "shapes"
    Bank(bank.path).learn("views", few("landscapes"))
    assert not bank.check().damage


def test_a_damaged_generalist_of_ones_own_is_not_blamed_on_a_task(tmp_path):
    bank = Bank(tmp_path / "bank")
    bank.learn("shapes", few("shapes"), encoder=TINY, reference=[picture for picture, _ in few("fabrics")])
    HARM["missing"](file_of(bank, "generalist", "gate"))
    with pytest.raises(BankError, match=r"the generalist cannot use.*the same `reference`"):
        Bank(bank.path).learn("digits", few("digits"))


def test_an_altered_manifest_is_refused_until_its_checksum_is_deleted(tiny, cli, circle):
    manifest = tiny.path / "bank.json"
    manifest.write_text(manifest.read_text().replace('"circle"', '"circus"'))
    checked = cli("check", tiny.path)
    assert (checked.returncode, 'delete its "checksum" line' in checked.stderr) == (1, True)
    with pytest.raises(BankError, match="checksum is wrong"):
        tiny.predict(circle)
    manifest.write_text("\n".join(line for line in manifest.read_text().splitlines() if '"checksum"' not in line))
    assert tiny.predict(circle).label == "circus"
    tiny.forget("digits")
    assert '"checksum"' in manifest.read_text()


def test_check_needs_no_torch(original):
    words = [sys.executable, "-X", "importtime", "-m", "expertgate", "check", original]
    ended = subprocess.run(words, capture_output=True, text=True)
    assert ("is whole" in ended.stdout, "torch" in ended.stderr) == (True, False)
