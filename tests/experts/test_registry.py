import pytest

from expertgate import Bank, BankError
from expertgate.experts import expert_type, register_expert, registry


def test_a_type_that_is_not_registered_stops_its_own_task_alone(bank, photos, mixed, monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})
    register_expert("mine", expert_type("linear"))
    bank.learn("landscapes", photos / "landscapes", expert="mine")
    monkeypatch.setattr(registry, "_registered", {})

    reopened = Bank(bank.path)
    assert (reopened.predict(mixed[0]).task, reopened.route(mixed[-1]).task) == ("shapes", "landscapes")
    with pytest.raises(BankError, match=r"expert of 'landscapes'.*register_expert"):
        reopened.predict(mixed[-1])
