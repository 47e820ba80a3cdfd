"""Threads, and a writer that strikes at the worst moment."""

from concurrent.futures import ThreadPoolExecutor, wait
from threading import Barrier

import pytest
from faults.harness import TINY, few, strays

from expertgate import Bank, BankError
from expertgate.export import export_onnx
from expertgate.store.folder import Store


@pytest.fixture
def strike(monkeypatch):
    """Have `act` happen once, just before the part is read."""

    def arm(part, act):
        read, waiting = Store.read_part, [act]

        def late(store, wanted):
            if wanted == part and waiting:
                waiting.pop()()
            return read(store, wanted)

        monkeypatch.setattr(Store, "read_part", late)
        return waiting

    return arm


ASKING = {
    "predict": lambda bank: bank.predict(few("digits")[0][0], always=True).tasks,
    "related": lambda bank: bank.related(few("fabrics")),
    "learn": lambda bank: bank.learn("new", few("fabrics")).relatedness,
    "evaluate": lambda bank: bank.evaluate({"shapes": few("shapes")}, details=True).details.relatedness["shapes"],
}


@pytest.mark.parametrize(("call", "role"), [("predict", "expert"), *((call, "gate") for call in ASKING)])
def test_a_reader_goes_on_without_a_task_that_is_forgotten_as_it_loads(tiny, strike, call, role):
    strike(getattr(Store(tiny.path).read().task("digits"), role), lambda: Bank(tiny.path).forget("digits"))
    assert list(ASKING[call](tiny)) == ["shapes"]


def test_data_that_may_be_used_up_is_not_learned_from_again(tiny, strike):
    strike(Store(tiny.path).read().task("digits").gate, lambda: Bank(tiny.path).forget("digits"))
    with pytest.raises(BankError, match=r"another writer changed.*Try again"):
        tiny.learn("new", iter(few("fabrics")))


@pytest.mark.parametrize("call", ["copy", "merge", "check"])
def test_a_task_that_is_replaced_as_it_loads_is_taken_as_it_now_is(tiny, strike, tmp_path, call):
    def replace():
        Bank(tiny.path).learn("digits", few("landscapes"), replace=True)
        Bank(tiny.path).clear_history()

    waiting = strike(Store(tiny.path).read().task("digits").expert, replace)
    if call == "copy":
        assert tiny.copy("digits", to=tmp_path / "copy")[0].classes == ("day", "night")
        assert not strays(tmp_path / "copy")
    elif call == "merge":
        assert tiny.merge("digits", "shapes", "both").classes[:2] == ("day", "night")
    else:
        assert not tiny.check().damage
    assert not waiting


def test_a_game_goes_on_without_a_player_that_is_forgotten(tmp_path, strike, catch):
    bank = Bank(tmp_path / "bank")
    bank.learn("red", "RedCatch-v0", kind="play", encoder=TINY, steps=8)
    bank.learn("white", catch, steps=8, parents=0)
    strike(Store(bank.path).read().task("white").expert, lambda: Bank(bank.path).forget("white"))
    assert Bank(bank.path).play(catch).tasks == {"red": 5}

    def forget_once(episode, frame):
        if bank.tasks():
            bank.forget("red")

    assert Bank(bank.path).play(catch, watch=forget_once).tasks == {"red": 5}


def test_export_does_not_take_a_writer_for_damage(tiny, strike, tmp_path):
    def forget_all():
        for task in tiny.tasks():
            tiny.forget(task.name)

    strike(Store(tiny.path).read().task("shapes").expert, forget_all)
    with pytest.raises(BankError, match="has no tasks"):
        export_onnx(tiny.path, tmp_path / "bank.onnx")
    assert not (tmp_path / "bank.onnx").exists()


def test_a_writer_waits_for_one_that_has_read_the_manifest(tiny):
    with ThreadPoolExecutor(1) as thread:
        jobs = []

        def slowly(bank):
            jobs.append(thread.submit(Bank(tiny.path).forget, "digits"))
            assert not wait(jobs, timeout=0.5).done
            return bank.without("shapes")

        Store(tiny.path).commit(slowly)
    assert (jobs[0].result().task, tiny.tasks()) == ("digits", [])


def test_threads_that_share_a_bank_all_land(tiny):
    scenes, bank = pytest.importorskip("faults.scenes"), Bank(tiny.path, memory=0)
    with ThreadPoolExecutor(4) as threads:
        jobs = [threads.submit(scenes.write, bank, name) for name in ("one", "two")]
        jobs += [threads.submit(scenes.read, bank) for _ in range(2)]
    for job in jobs:
        job.result()
    assert {task.name for task in bank.tasks()} == {"shapes", "digits", "one", "two"}
    assert not strays(bank.path)


@pytest.mark.parametrize(("names", "landed"), [(("one", "two"), 2), (("same", "same"), 1)])
def test_two_first_learns_both_land_unless_they_share_a_name(tmp_path, names, landed):
    barrier = Barrier(2)
    bank = Bank(tmp_path / "bank", progress=lambda stage, *_: stage == "fitting" and barrier.wait(60))
    with ThreadPoolExecutor(2) as threads:
        jobs = [threads.submit(bank.learn, name, few("shapes", seed), encoder=TINY) for seed, name in enumerate(names)]
    errors = [str(job.exception()) for job in jobs if job.exception()]
    assert len(bank.tasks()) == landed == 2 - len(errors)
    assert all("another writer" in error or "already" in error for error in errors)
    assert not strays(bank.path)
