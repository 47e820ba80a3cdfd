"""Which split a name means, however it is spelled."""

import re
from typing import Literal

from expertgate.inputs.names import PLAIN_WORDS, words

type Split = Literal["train", "validation", "test"]

USUAL: dict[Split, tuple[str, ...]] = {
    "train": ("train", "training"),
    "validation": ("val", "valid", "validation"),
    "test": ("test", "testing"),
}
"""The names that mean a split wherever they stand, in order of preference."""

_OTHERS: dict[Split, str] = {
    "train": "trn trainval entraînement entrainement apprentissage entrenamiento treino treinamento 训练 训练集",
    "validation": "dev development validate validating eval evaluation validación validacion validação validacao "
    "validierung 验证 验证集",
    "test": "tst tests holdout heldout prueba teste 测试 测试集",
}
_WORDS = {word: split for split, names in USUAL.items() for word in (*names, *_OTHERS[split].split())}
_JOINED = re.compile(r"(?<=.)(set|data|dataset|images?|imgs?|list|labels?)$")  # As in "trainset".

SERVED_BY: dict[Split, tuple[Split, ...]] = {
    "train": ("train",),
    "validation": ("validation",),
    "test": ("test", "validation"),
}
"""In order of preference. Competitions publish the test split without labels, beside a validation split with them."""


def split_of(name: str) -> Split | None:
    """The split that one word of the name means, as in seg_train. Alone it proves nothing: see test_tube."""
    found = {split for word in words(name) if (split := _meaning(word))}
    if found == {"train", "validation"}:  # Both in one, as in train_val.
        return "train"
    return found.pop() if len(found) == 1 else None


def rest_of(name: str) -> tuple[str, ...]:
    """The words of a name that say neither its split nor merely "data"."""
    return tuple(word for word in words(name) if not _meaning(word) and word not in PLAIN_WORDS)


def plain_split(name: str) -> Split | None:
    """The split, if the name says nothing else, as train2017 and Test_Images do not."""
    return None if rest_of(name) else split_of(name)


def _meaning(word: str) -> Split | None:
    return _WORDS.get(word) or _WORDS.get(_JOINED.sub("", word))
