"""What a forgotten task, a failed one and a repeated one leave on disk."""

import json

import platformdirs
import pytest
import torch
from faults.harness import TINY, few
from msgspec.structs import replace

from expertgate import Bank, BankError, DataError
from expertgate.experts import Fit
from expertgate.kinds.classify import linear
from expertgate.kinds.play import player
from expertgate.store.folder import Store
from expertgate.store.forgetting import discard_unfinished
from expertgate.training.checkpoint import Checkpoint


def checkpoints():
    return [file for file in platformdirs.user_cache_path("expertgate").rglob("*") if file.is_file()]


@pytest.mark.parametrize("merged", [False, True])
def test_no_record_mentions_a_forgotten_source(tiny, files, merged):
    tiny.learn("secret", few("landscapes"))
    tiny.learn("heir", few("fabrics"))
    store = Store(tiny.path)
    secret, heir = store.read().task("secret"), store.read().task("heir")
    kept = store.read().task("shapes").identities
    heir = replace(heir, source="secret", transfer="lwf", borrowed=secret.identities + kept)
    store.commit(lambda bank: bank.with_task(bank.setup, heir))
    if merged:
        tiny.merge("secret", "digits", "joined")

    assert tiny.forget("joined" if merged else "secret").descendants == ("heir",)

    everything = b"".join(bytes(name) + content for name, content in files(tiny.path).items())
    traces = ["secret", "night", *(part.sha256 for part in secret.parts)]
    assert [trace for trace in traces if trace.encode() in everything] == []
    assert tiny.forget("shapes").descendants == ("heir",)


def test_forget_deletes_the_tasks_unfinished_training_and_no_other(tiny, tmp_path):
    for bank, task, seed in (tiny.path, "digits", 0), (tiny.path, "digits", 1), (tmp_path, "digits", 0):
        Checkpoint(bank, task, (seed,)).save({"seed": torch.tensor(seed)})
    Bank(tiny.path / ".." / "bank").forget("digits")
    assert (len(checkpoints()), Checkpoint(tmp_path, "digits", (0,)).load()) == (1, {"seed": 0})

    checkpoints()[0].write_bytes(b"cut off")
    assert Checkpoint(tmp_path, "digits", (0,)).load() == {}
    discard_unfinished(tmp_path, "digits")
    assert not checkpoints()


def test_a_game_that_was_never_finished_can_be_forgotten(tmp_path, monkeypatch, catch):
    def interrupt(stage, done, total):
        if stage == "playing":
            raise KeyboardInterrupt

    monkeypatch.setattr(player, "SAVE_EVERY", -1)
    bank = Bank(tmp_path / "bank", progress=interrupt)
    with pytest.raises(KeyboardInterrupt):
        bank.learn("white", catch, kind="play", encoder=TINY, steps=16)
    assert checkpoints()
    with pytest.raises(BankError, match="no bank"):
        bank.forget("white")
    assert not checkpoints()


@pytest.mark.parametrize("how", ["loss", "weights"])
def test_training_that_diverges_stores_nothing(tiny, files, monkeypatch, how):
    before, adam = files(tiny.path), torch.optim.AdamW
    monkeypatch.setattr(torch.optim, "AdamW", lambda weights, **_: adam(weights, lr=1e30))
    # One step leaves weights that overflow only when they are stored, and no loss that could show it.
    with pytest.raises(DataError, match=r"diverged.*nothing was stored"):
        tiny.learn("digits", few("digits"), expert="column", replace=True, steps=9 if how == "loss" else 1)
    assert files(tiny.path) == before


def test_a_record_that_could_not_be_read_back_is_not_stored(tiny, files, monkeypatch):
    before, fit = files(tiny.path), linear.LinearExpert.fit
    monkeypatch.setattr(linear.LinearExpert, "fit", lambda *given: Fit(fit(*given).state, accuracy="good"))
    with pytest.raises(BankError, match="is unchanged"):
        tiny.learn("new", few("fabrics"))
    assert files(tiny.path) == before


def test_the_same_seed_gives_the_same_bytes_and_another_does_not(tmp_path, files):
    def made(name, seed):
        bank = Bank(tmp_path / name)
        for task in "shapes", "digits":
            torch.manual_seed(len(name))
            bank.learn(task, few(task), encoder=TINY, expert="column", steps=2, seed=seed)
        assert json.loads((bank.path / "bank.json").read_text())["tasks"][1]["parents"] == ["shapes"]
        return files(bank.path)

    assert made("one", 1) == made("the same", 1) != made("another", 2)
