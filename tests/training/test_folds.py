from dataclasses import FrozenInstanceError

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from expertgate import drawings
from expertgate.encoders.encoder import open_encoder
from expertgate.inputs import read_examples
from expertgate.training.encoding import encode_examples
from expertgate.training.folds import FOLDS, NEVER, assign_folds
from expertgate.training.lesson import Context


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 12)), min_size=1, max_size=80))
def test_a_group_shares_a_fold_and_no_fold_takes_a_whole_class(examples):
    labels = torch.tensor([label for label, _ in examples])
    groups = torch.tensor([examples.index(one) for one in examples])
    numbers = assign_folds(groups, labels, torch.arange(len(labels)), torch.zeros(4, dtype=torch.bool))
    assert numbers.equal(numbers[groups]) and numbers.max() < FOLDS
    for label in labels.unique():
        folds, distinct = (set(column[labels == label].tolist()) for column in (numbers, groups))
        assert folds == {NEVER} if len(distinct) == 1 else len(folds) == min(len(distinct), FOLDS)


def test_a_lesson_cannot_be_changed_and_its_folds_split_its_examples():
    context = Context(open_encoder("light@32", torch.device("cpu")))
    lesson = encode_examples(read_examples(drawings.draw("shapes", 7), labelled=True, split="train"), context)
    assert sorted(torch.cat([fold.validation for fold in lesson.folds.each]).tolist()) == list(range(21))
    for fold in lesson.folds.each:
        assert fold.statistics.counts.equal(torch.bincount(lesson.labels[fold.rest]))
    for frozen, field in (lesson, "labels"), (lesson.context, "seed"), (lesson.folds, "numbers"):
        with pytest.raises(FrozenInstanceError):
            setattr(frozen, field, None)
