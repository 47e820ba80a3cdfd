"""What holds for every type of gate."""

import numpy as np
import pytest

from expertgate import Bank, BankError, drawings
from expertgate.gates import GATES, gate_type

LEARNED = ("shapes", "digits", "fabrics")


@pytest.fixture(scope="module", params=[name for name in GATES.built_in if "-" not in name])
def teach(request, photos):
    reference = photos / "landscapes" if gate_type(request.param).needs_reference else None

    def teach(path, tasks):
        bank = Bank(path)
        for task in tasks:
            # To the light encoder, drawings of one colour look like shots of one object.
            bank.learn(task, photos / task, gate=request.param, encoder="light", reference=reference, groups=range(60))
        return bank

    teach.grows = gate_type(request.param).grows
    return teach


@pytest.fixture(scope="module")
def taught(teach, tmp_path_factory):
    return teach(tmp_path_factory.mktemp("gate") / "bank", LEARNED)


def test_it_routes_each_picture_and_turns_strangers_away(teach, taught, mixed):
    routes = taught.route(mixed)
    assert np.mean([route.task == path.parts[-4] for route, path in zip(routes[:72], mixed, strict=False)]) >= 0.9
    # A detector reconstructs plain strangers as well as its own busy pictures, so it is only given noise.
    noise = np.random.default_rng(0).integers(256, size=(8, 64, 64, 3), dtype=np.uint8)
    assert all(route.task is None for route in (routes[72:] if teach.grows else taught.route(noise // 128 * 255)))
    assert all(sum(route.tasks.values()) == pytest.approx(1, abs=1e-5) for route in routes)


def test_a_route_does_not_depend_on_its_batch(taught, mixed):
    for together in taught.route(mixed, always=True)[::9]:
        assert taught.route(together.input, always=True).tasks == pytest.approx(together.tasks, abs=1e-4)


def test_forgetting_gives_the_bank_that_never_had_the_task(teach, tmp_path, files, gate_steps):
    gate_steps(5)
    teach(tmp_path / "all", LEARNED).forget("shapes")
    assert files(tmp_path / "all") == files(teach(tmp_path / "never", LEARNED[1:]).path)


def test_the_same_task_is_related_and_another_is_not(taught, files):
    before = files(taught.path)
    related = taught.related(drawings.draw("digits", 20, seed=4))
    assert list(related.values()) == sorted(related.values(), reverse=True)
    assert related.pop("digits") > 0.85
    assert related.keys() == {"shapes", "fabrics"}
    assert max(related.values()) < 0.5
    assert files(taught.path) == before


@pytest.fixture
def growing(teach, taught, tmp_path, photos):
    """A copy of the first two tasks. A gate that cannot grow must say so, and is tried no further."""
    taught.copy("shapes", "digits", to=tmp_path / "bank")
    bank = Bank(tmp_path / "bank")
    if not teach.grows:
        with pytest.raises(BankError, match="replace=True"):
            bank.learn("shapes", photos / "fabrics", add=True)
        with pytest.raises(BankError, match="they have detectors"):
            bank.merge("shapes", "digits", "both")
        pytest.skip("this gate needs the old pictures")
    return bank


def test_added_classes_are_routed_and_the_old_ones_still_are(growing, photos):
    bank = growing
    bank.learn("shapes", photos / "fabrics", add=True)
    for task in "shapes", "fabrics":
        assert np.mean([route.task == "shapes" for route in bank.route(photos / task / "test")]) >= 0.85


@pytest.mark.parametrize("label", ["circle", "a new class"])
def test_a_few_odd_pictures_added_do_not_let_strangers_in(growing, photos, label):
    bank = growing
    bank.forget("digits")
    for picture, _ in drawings.draw("fabrics", 1):
        bank.learn("shapes", [(picture, label)], add=True)
        assert np.mean([route.task is None for route in bank.route(photos / "digits" / "test")]) >= 0.9


def test_a_merged_gate_takes_the_pictures_of_both(taught, growing, photos):
    bank = growing
    taught.copy("fabrics", to=bank)
    bank.merge("shapes", "fabrics", "both")
    for task, wanted in ("shapes", "both"), ("fabrics", "both"), ("digits", "digits"), ("landscapes", None):
        assert np.mean([route.task == wanted for route in bank.route(photos / task / "test")]) >= 0.85
