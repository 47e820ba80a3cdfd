import pytest

from expertgate import Bank, BankError
from expertgate.experts import EXPERTS, register_expert
from expertgate.kinds.classify.linear import LinearExpert


def test_a_type_that_is_not_registered_stops_its_own_task_alone(bank, photos, mixed, monkeypatch):
    monkeypatch.setattr(EXPERTS, "registered", {})
    register_expert("mine", LinearExpert)
    bank.learn("landscapes", photos / "landscapes", expert="mine")
    monkeypatch.setattr(EXPERTS, "registered", {})

    reopened = Bank(bank.path)
    assert (reopened.predict(mixed[0]).task, reopened.route(mixed[-1]).task) == ("shapes", "landscapes")
    with pytest.raises(BankError, match=r"expert of 'landscapes'.*register_expert"):
        reopened.predict(mixed[-1])
