"""What holds for every type of expert that learns."""

import pytest

from expertgate import Bank, BankError, drawings
from expertgate.encoders.weights import SMALL
from expertgate.kinds.classify import tuned

OPTIONS = {
    "linear": {"encoder": "light"},
    "network": {"encoder": "light", "expert": "network", "steps": 12},
    "column": {"encoder": "light", "expert": "column", "steps": 40},
    "blend": {"encoder": "light", "tune": True, "steps": 4},
    "adapter": {"encoder": f"{SMALL}@56", "expert": "adapter", "steps": 4},
    "side": {"encoder": "light@32", "expert": "side", "steps": 4},
}


@pytest.fixture(scope="module", params=OPTIONS)
def teach(request):
    """A wrong label gives tuning something to try for, and it is let win."""
    mistake = next(drawings.draw("digits", 1, seed=9))[0], "7"

    def teach(path, seed=0):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(tuned, "wins", lambda *_: True)
            patch.setattr(tuned, "ENOUGH_GROUPS", 1)
            bank = Bank(path)
            learned = bank.learn("digits", [*drawings.draw("digits", 15), mistake], seed=seed, **OPTIONS[request.param])
        assert learned.task.expert == request.param
        return bank

    return teach


@pytest.fixture(scope="module")
def taught(teach, tmp_path_factory):
    return teach(tmp_path_factory.mktemp("expert") / "bank")


def test_it_does_its_task_from_its_stored_state(taught, photos):
    assert Bank(taught.path).evaluate({"digits": photos / "digits"}).oracle >= 0.9
    assert taught.tasks()[0].accuracy >= 0.75


def test_an_answer_does_not_depend_on_its_batch(taught, mixed):
    for together in taught.predict(mixed[::3], task="digits")[::5]:
        alone = taught.predict(together.input, task="digits")
        assert (alone.label, alone.confidence) == (together.label, pytest.approx(together.confidence, abs=1e-3))


@pytest.mark.usefixtures("fresh_encoders")
def test_the_same_seed_gives_the_same_bank(taught, teach, tmp_path, files):
    assert files(teach(tmp_path / "again").path) == files(taught.path)


@pytest.mark.usefixtures("fresh_encoders")
def test_it_leaves_the_shared_encoder_as_it_was(teach, tmp_path, photos):
    bank = teach(tmp_path / "bank")
    bank.predict(photos / "digits" / "test")
    bank.learn("shapes", photos / "shapes")
    fresh = Bank(tmp_path / "bank")
    assert bank.predict(photos / "shapes" / "test") == fresh.predict(photos / "shapes" / "test")


def test_it_grows_and_merges_or_says_why_not(taught, tmp_path, photos, files):
    taught.copy("digits", to=tmp_path / "bank")
    bank = Bank(tmp_path / "bank")
    bank.learn("shapes", photos / "shapes")
    if bank.tasks()[0].expert == "linear":
        assert bank.learn("digits", drawings.draw("digits", 2, seed=3), add=True).task.examples == 52
        assert len(bank.merge("digits", "shapes", "both").classes) == 6
        return
    before = files(bank.path)
    with pytest.raises(BankError, match="needs the old examples"):
        bank.learn("digits", drawings.draw("digits", 2, seed=3), add=True)
    with pytest.raises(BankError, match="cannot be merged without their data"):
        bank.merge("digits", "shapes", "both")
    assert files(bank.path) == before


@pytest.mark.usefixtures("fresh_encoders")
def test_an_inspector_is_held_to_the_same_without_classes(tmp_path, files):
    """It does its task from its stored state, whatever the batch, and the same pictures give the same bank."""
    good, faulty = ([one for one, _ in drawings.part("washers", 6, fault)] for fault in (None, "spot"))
    for name in "one", "again":
        (bank := Bank(tmp_path / name)).learn("washers", good, kind="anomaly", encoder="small@56")
    assert files(tmp_path / "one") == files(bank.path)
    together, alone = bank.predict([*good[:2], faulty[0]]), Bank(bank.path).predict(faulty[0])
    assert [one.label for one in together] == ["good", "good", "anomalous"]
    assert alone.extra["score"] == pytest.approx(together[-1].extra["score"], abs=0.01)
