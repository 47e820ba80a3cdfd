"""The four rules that always hold (docs/architecture.md). tests/faults/ tries them under kills and races."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open

from expertgate import Bank, drawings


def test_learning_changes_no_other_task_and_needs_none_of_their_data(tmp_path, files, mixed):
    bank = Bank(tmp_path / "bank")
    bank.learn("shapes", drawings.save("shapes", tmp_path / "shapes", 10), encoder="light")
    shutil.rmtree(tmp_path / "shapes")
    parts, answers = files(bank.path / "parts"), bank.predict(mixed, task="shapes")

    bank.learn("digits", drawings.draw("digits", 10))
    bank.learn("digits", drawings.draw("digits", 10, seed=5), add=True)

    assert parts.items() < files(bank.path / "parts").items()
    after = Bank(bank.path).predict(mixed, task="shapes")
    assert [(p.label, p.confidence) for p in after] == [(p.label, p.confidence) for p in answers]


@pytest.mark.parametrize("gone", ["shapes", "digits", "fabrics"])
def test_forgetting_gives_exactly_the_bank_that_never_had_the_task(bank, tmp_path, photos, mixed, files, gone):
    never = Bank(tmp_path / "never")
    for task in bank.tasks():
        if task.name != gone:
            never.learn(task.name, photos / task.name, encoder="light")
    assert bank.predict(mixed) != never.predict(mixed)

    bank.forget(gone)

    assert bank.predict(mixed, threshold=0) == never.predict(mixed, threshold=0)
    assert files(bank.path) == files(never.path)


@pytest.fixture(scope="module")
def answered_together(default_bank, mixed):
    return default_bank.predict(mixed[::4], always=True)


@given(st.lists(st.integers(0, 21), min_size=1, max_size=4))
def test_an_answer_does_not_depend_on_its_batch(default_bank, answered_together, rows):
    expected = [answered_together[row] for row in rows]
    answers = default_bank.predict([prediction.input for prediction in expected], always=True)
    for answer, wanted in zip(answers, expected, strict=True):
        assert (answer.task, answer.label) == (wanted.task, wanted.label)
        assert answer.tasks == pytest.approx(wanted.tasks, abs=1e-4)
        assert answer.confidence == pytest.approx(wanted.confidence, abs=1e-4)


def test_a_bank_holds_only_json_and_tensors_and_does_not_grow_with_its_pictures(tmp_path):
    sizes = []
    for per_class in 340, 600:  # Past the 1,000 pictures of which it keeps a fingerprint.
        bank = Bank(tmp_path / str(per_class))
        sizes.append(bank.learn("shapes", drawings.draw("shapes", per_class), encoder="light@32").task.bytes)
    assert sizes[1] - sizes[0] <= 41 * 780  # Each of up to 5,000 validation examples leaves nine numbers.
    assert json.loads((bank.path / "bank.json").read_text())["format"] == 2
    assert {path.name for path in bank.path.iterdir()} <= {"bank.json", "bank.lock", "parts"}
    for part in (bank.path / "parts").iterdir():
        with safe_open(part, "pt") as tensors:
            assert all(tensors.get_tensor(name).ndim <= 2 for name in tensors.keys())  # noqa: SIM118
