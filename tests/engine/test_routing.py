import pytest

from expertgate import BankError


def test_a_window_outvotes_a_stray_and_follows_a_change_across_batches(bank, mixed):
    shapes, digits = mixed[:24], mixed[24:48]
    run = [*shapes, *shapes[:7], digits[0], *shapes[:8], *digits]
    assert bank.route(run, always=True)[31].task == "digits"
    tasks = [route.task for route in bank.route(run, window=8)]
    assert set(tasks[:41]) == {"shapes"}
    assert set(tasks[47:]) == {"digits"}
    assert bank.route([*shapes, mixed[-1]], window=8)[-1].task is None
    with pytest.raises(BankError, match="window"):
        bank.route(run, window=0)
