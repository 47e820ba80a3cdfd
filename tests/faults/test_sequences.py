"""Random lives of two banks, held to the four rules (docs/architecture.md)."""

import tempfile
from functools import cache
from pathlib import Path

import pytest
from faults.harness import TINY, content, few, strays
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from expertgate import Bank, BankError, drawings

NAMES, SIDES = st.sampled_from(drawings.TASKS), st.integers(0, 1)
PICTURES = [few(task, 9)[0][0] for task in drawings.TASKS]
pictures = cache(few)


@cache
def alone(name, seeds):
    """The task's record in a bank that has never had another."""
    with tempfile.TemporaryDirectory() as folder:
        for number, seed in enumerate(seeds):
            Bank(folder).learn(name, pictures(name, seed), encoder=TINY, add=number > 0)
        return content(Path(folder))["tasks"][0]


class Lives(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.banks = [Bank(f"{self.folder.name}/{side}") for side in range(2)]
        self.taught = [{}, {}]  # By task, the seeds of the pictures that it has seen.

    def teardown(self):
        self.folder.cleanup()

    def some_task(self, data):
        return data.draw(st.sampled_from([(side, name) for side in range(2) for name in self.taught[side]]))

    @initialize()
    def start(self):
        self.learn(0, "shapes", 0)
        self.learn(0, "digits", 0)

    @rule(side=SIDES, name=NAMES, seed=SIDES)
    def learn(self, side, name, seed):
        self.banks[side].learn(name, pictures(name, seed), encoder=TINY, replace=name in self.taught[side])
        self.taught[side][name] = (seed,)

    @precondition(lambda self: any(self.taught))
    @rule(data=st.data())
    def add(self, data):
        side, name = self.some_task(data)
        self.taught[side][name] += (1 + len(self.taught[side][name]),)
        self.banks[side].learn(name, pictures(name, self.taught[side][name][-1]), add=True)

    @precondition(lambda self: any(self.taught))
    @rule(data=st.data())
    def forget(self, data):
        side, name = self.some_task(data)
        self.banks[side].forget(name)
        del self.taught[side][name]

    @precondition(lambda self: any(self.taught))
    @rule(data=st.data())
    def copy(self, data):
        side, name = self.some_task(data)
        if name in self.taught[1 - side]:
            with pytest.raises(BankError, match="already in"):
                self.banks[side].copy(name, to=self.banks[1 - side])
        else:
            self.banks[side].copy(name, to=self.banks[1 - side])
            self.taught[1 - side][name] = self.taught[side][name]

    @rule(side=SIDES)
    def reopen(self, side):
        self.banks[side] = Bank(self.banks[side].path)

    @invariant()
    def each_task_is_as_if_it_were_alone_and_nothing_else_is_on_disk(self):
        for bank, taught in zip(self.banks, self.taught, strict=True):
            assert (content(bank.path) or {"tasks": []})["tasks"] == [alone(*task) for task in taught.items()]
            assert not strays(bank.path)

    @invariant()
    def an_answer_depends_on_neither_the_banks_past_nor_the_batch(self):
        for bank in (bank for bank, taught in zip(self.banks, self.taught, strict=True) if taught):
            together = bank.predict(PICTURES, always=True)
            assert together == Bank(bank.path).predict(PICTURES, always=True)
            single = bank.predict(PICTURES[-1], always=True)
            assert (single.task, single.label) == (together[-1].task, together[-1].label)
            assert single.tasks == pytest.approx(together[-1].tasks, abs=1e-3)


TestLives = Lives.TestCase
# Shrinking a failure would take minutes, and a dozen steps can be read as they are.
TestLives.settings = settings(max_examples=3, stateful_step_count=12, phases=[Phase.generate])


def test_a_task_can_be_taught_a_few_more_pictures_many_times(tiny):
    for seed in range(2, 8):
        learned = tiny.learn("digits", few("digits", seed), add=True)
    assert learned.task.examples == 63
