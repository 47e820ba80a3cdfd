import io

import datasets
import numpy as np
import pytest
import torch
from datasets import ClassLabel, Dataset, DatasetDict, Features, Value
from PIL import Image
from torch.utils.data import DataLoader, IterableDataset

from expertgate import DataError, PictureError, drawings
from expertgate.inputs import read_examples
from expertgate.inputs.examples import has_labels
from expertgate.inputs.finding import count_inputs, find_inputs

SHADES = [Image.new("RGB", (8, 6), (shade, 0, 0)) for shade in range(3)]
EXPECTED = [("dog", 0), ("cat", 1), ("dog", 2)]
PETS = ClassLabel(names=["cat", "dog"])


def table(labels=(1, 0, 1), image="image", label="label", pictures=SHADES, kind=PETS):
    features = Features({image: datasets.Image(), label: kind, "note": Value("string")})
    return Dataset.from_dict({image: pictures, label: labels, "note": ["x"] * len(labels)}, features)


class Rows(torch.utils.data.Dataset):
    def __init__(self, rows):
        self.rows = rows

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, index):
        return self.rows[index]


class Stream(IterableDataset):
    def __init__(self, rows):
        self.rows = rows

    def __iter__(self):
        return iter(self.rows)


def read(data, labels=None, labelled=True, split="train"):
    return read_examples(data, labels, labelled=labelled, split=split)


def listing(items):
    return [(item.label, item.load().getpixel((0, 0))[0]) for item in items]


def dicts(image="image", label="label"):
    return [{image: SHADES[shade], label: name, "path": "gone.png"} for name, shade in EXPECTED]


FORMS = {
    "plain": table,
    "other names": lambda: table(image="scan", label="animal"),
    "text labels": lambda: table(["dog", "cat", "dog"], label="category", kind=Value("string")),
    "torch format": lambda: table().with_format("torch"),
    "transformed": lambda: table().with_transform(lambda rows: {"pixel_values": [0] * len(rows["image"])}),
    "undecoded": lambda: table().cast_column("image", datasets.Image(decode=False)),
    "selected": lambda: table((1, 1, 0), pictures=[SHADES[2], *SHADES[:2]]).select([1, 2, 0]),
    "lists": lambda: Dataset.from_dict({"img": [np.asarray(one) for one in SHADES], "y": ["dog", "cat", "dog"]}),
    "splits": lambda: DatasetDict(train=table()),
    "iterable": lambda: table().to_iterable_dataset(),
    "mapped iterable": lambda: table().to_iterable_dataset().map(lambda row: {"label": PETS.names[row["label"]]}),
    "torch dicts": lambda: Rows(dicts("img", "target")),
    "torch stream of dicts": lambda: Stream(dicts()),
    "torch stream of pairs": lambda: Stream([(SHADES[shade], name) for name, shade in EXPECTED]),
    "list of dicts": dicts,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_examples(form):
    data, unlabelled = FORMS[form](), [(None, shade) for shade in range(3)]
    examples = read(data)
    assert (len(examples), examples.classes, has_labels(data)) == (3, ("cat", "dog"), True)
    assert listing(examples) == listing(examples) == EXPECTED
    assert listing(read(data, labelled=False)) == listing(find_inputs(data)) == unlabelled
    assert listing(read(data, ["a", "b", "c"])) == [("a", 0), ("b", 1), ("c", 2)]
    assert count_inputs(data) == (None if "iterable" in form or "stream" in form else 3)


@pytest.mark.parametrize("form", ["plain", "splits", "iterable"])
def test_no_picture_is_decoded_for_its_label(form, monkeypatch):
    data, opened = FORMS[form](), []
    monkeypatch.setattr(Image, "open", lambda *given, **_: opened.append(given))
    assert ([item.label for item in read(data)], opened) == (["dog", "cat", "dog"], [])


@pytest.mark.parametrize("shape", [lambda data: data, Dataset.to_iterable_dataset])
def test_a_row_without_a_label_or_a_picture_fails_alone(shape, tmp_path):
    SHADES[2].save(tmp_path / "a.png")
    stored = [{"bytes": b"junk", "path": None}, None, SHADES[0], SHADES[0], str(tmp_path / "a.png")]
    *bad, good = read(shape(table((0, 0, -1, None, 1), pictures=stored)))
    for item, cause in zip(bad, ["not a picture", "no picture", "no label", "no label"], strict=True):
        with pytest.raises(PictureError, match=cause):
            item.load()
    assert listing([good]) == [("dog", 2)]


def test_minus_one_is_a_class_among_plain_numbers():
    assert read(table((-1, 1, 1), kind=Value("int64"))).classes == ("-1", "1")


def test_splits():
    splits = DatasetDict(train=table((0, 0, 0)), test=table((-1, -1, -1)), validation=table((1, 1, 1)))
    assert (read(splits).classes, read(splits, split="test").classes) == (("cat",), ("dog",))
    assert "'test'" in read(splits, labelled=False, split="test").origin
    assert [item.name for item in find_inputs(splits)][2:4] == ["train#2", "test#0"]
    assert not has_labels(splits["test"])


def test_a_row_a_slice_and_a_loaders_batches_are_answered():
    tensors = Rows([{"pixel_values": torch.tensor(np.array(one)), "label": 0} for one in SHADES])
    for inputs in table()[:], DataLoader(tensors, batch_size=2), [table()[0], table()[1:]]:
        assert listing(find_inputs(inputs)) == [(None, shade) for shade in range(3)]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (
            lambda: table(label="fine_label").add_column("coarse_label", [0] * 3),
            "'fine_label' or 'coarse_label'.*Rename",
        ),
        (lambda: Dataset.from_dict({"left": SHADES, "right": SHADES, "label": [0] * 3}), "'left' or 'right'"),
        (lambda: table().remove_columns("image"), "no column of pictures among 'label', 'note'"),
        (lambda: table().remove_columns("label"), "no column of labels"),
        (lambda: table((-1, -1, -1)), "every one is -1"),
        (lambda: table().select([]), "no pictures"),
        (lambda: DatasetDict(test=table()), r"no 'train' split.*dataset\['test'\]"),
        (lambda: Rows([{"image": SHADES[0], "age": 3}]), "no column of labels"),
        (lambda: Stream(iter(dicts())), "read again"),
        (lambda: Stream(Image.open(io.BytesIO()) for _ in "a"), "raised UnidentifiedImageError"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(DataError, match=message):
        list(read(make()))


def test_a_bank_takes_a_data_set_as_it_is(bank):
    def drawn(per_class, seed):
        pictures, names = zip(*drawings.draw("landscapes", per_class, seed), strict=True)
        return table(names, pictures=pictures, kind=ClassLabel(names=["night", "day"]))

    splits = DatasetDict(train=drawn(12, 0), test=drawn(3, 1))
    assert bank.learn("landscapes", splits).task.examples == 24
    scores = bank.evaluate({"landscapes": splits})
    assert (scores.pictures, scores.accuracy) == (6, 1)
    assert next(iter(bank.related(splits["train"].remove_columns("label")))) == "landscapes"
    wanted = [["night", "day"][label] for label in splits["test"]["label"]]
    assert [one.label for one in bank.predict(splits["test"], always=True)] == wanted
    assert bank.predict(splits["test"][0], always=True).label == wanted[0]
