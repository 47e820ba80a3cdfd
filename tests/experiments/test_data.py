"""Data in its real layouts, and what is said when it is not there."""

import json
import pickle
import struct

import numpy as np
import pytest
from PIL import Image
from torchvision import datasets

from experiments.data.folders import Folders
from experiments.data.full import Full, split_cifar100
from expertgate import DataError, drawings
from expertgate.inputs import read_examples


@pytest.fixture(autouse=True)
def _any_checksum(monkeypatch):
    """torchvision knows the real files by their checksums, which tiny ones cannot have."""
    for module in datasets.flowers102, datasets.svhn, datasets.cifar:
        monkeypatch.setattr(module, "check_integrity", lambda path, md5=None: datasets.utils.check_integrity(path))


@pytest.fixture
def savemat():
    return pytest.importorskip("scipy.io").savemat


def read(root, task, split):
    """Each picture's label and brightness."""
    examples = read_examples(Full(root).split(task, split), labelled=True, split=split)
    return [(item.label, round(np.asarray(item.load(32)).mean())) for item in examples]


def grey(path, level):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (40, 30), (level,) * 3).save(path)


def test_flowers_train_on_the_validation_split_too(tmp_path, savemat):
    for number in 1, 2, 3:
        grey(tmp_path / f"flowers-102/jpg/image_{number:05}.jpg", 50 * number)
    savemat(tmp_path / "flowers-102/imagelabels.mat", {"labels": [1, 102, 4]})
    savemat(tmp_path / "flowers-102/setid.mat", {"trnid": [1, 1], "valid": [2, 2], "tstid": [3, 3]})
    assert set(read(tmp_path, "flowers", "train")) == {("pink primrose", 50), ("blackberry lily", 100)}
    assert set(read(tmp_path, "flowers", "test")) == {("sweet pea", 150)}


def test_cars(tmp_path, savemat):
    folder = tmp_path / "stanford_cars"
    (folder / "devkit").mkdir(parents=True)
    savemat(folder / "devkit/cars_meta.mat", {"class_names": np.array(["Van 2012", "Ram C/V 2012"], dtype=object)})
    for split, file, level in ("train", "devkit/cars_train_annos", 10), ("test", "cars_test_annos_withlabels", 90):
        grey(folder / f"cars_{split}/00001.jpg", level)
        rows = np.array([(2, "00001.jpg"), (1, "00001.jpg")], dtype=[("class", object), ("fname", object)])
        savemat(folder / f"{file}.mat", {"annotations": rows})
        assert read(tmp_path, "cars", split) == [("Ram C/V 2012", level), ("Van 2012", level)]


def test_aircraft(tmp_path):
    folder = tmp_path / "fgvc-aircraft-2013b/data"
    grey(folder / "images/0000001.jpg", 10)
    grey(folder / "images/0000002.jpg", 90)
    (folder / "variants.txt").write_text("707-320\nCessna 172\n")
    (folder / "images_variant_trainval.txt").write_text("0000001 Cessna 172\n")
    (folder / "images_variant_test.txt").write_text("0000002 707-320\n")
    assert read(tmp_path, "aircraft", "train") == [("Cessna 172", 10)]
    assert read(tmp_path, "aircraft", "test") == [("707-320", 90)]


def test_svhn(tmp_path, savemat):
    for split, level in ("train", 10), ("test", 90):
        savemat(tmp_path / f"{split}_32x32.mat", {"X": np.full((32, 32, 3, 2), level, np.uint8), "y": [[10], [3]]})
        assert read(tmp_path, "street-digits", split) == [("0", level), ("3", level)]


def test_mnist_unless_there_are_class_folders(tmp_path):
    (raw := tmp_path / "MNIST/raw").mkdir(parents=True)
    for name, level in ("train", 10), ("t10k", 90):
        (raw / f"{name}-images-idx3-ubyte").write_bytes(struct.pack(">4i", 2051, 1, 28, 28) + bytes([level] * 784))
        (raw / f"{name}-labels-idx1-ubyte").write_bytes(struct.pack(">2i", 2049, 1) + bytes([7]))
    assert read(tmp_path, "mnist", "train") + read(tmp_path, "mnist", "test") == [("7 - seven", 10), ("7 - seven", 90)]
    grey(tmp_path / "mnist/train/own/a.png", 33)
    assert read(tmp_path, "mnist", "train") == [("own", 33)]


def test_split_cifar100(tmp_path, experiment):
    (folder := tmp_path / "cifar-100-python").mkdir()
    patterns = np.random.default_rng(0).integers(0, 250, (100, 3072), dtype=np.uint8)
    (folder / "meta").write_bytes(pickle.dumps({"fine_label_names": [f"class {n}" for n in range(100)]}))
    for split, shifts in ("train", (0, 2, 4)), ("test", (3,)):
        batch = {"data": np.vstack([patterns + n for n in shifts]), "fine_labels": list(range(100)) * len(shifts)}
        (folder / split).write_bytes(pickle.dumps(batch))
    tasks = split_cifar100(tmp_path, 10, seed=0).values()
    train, test = (
        [read_examples(task[s], labelled=True, split=s).classes for task in tasks] for s in ("train", "test")
    )
    assert train == test
    assert [len(classes) for classes in train] == [10] * 10
    assert len(set().union(*train)) == 100

    options = ["--tasks", 2, "--orders", 1, "--encoder", "light@32", "--out", tmp_path / "runs"]
    assert experiment("incremental", "--split-cifar100", tmp_path, *options).returncode == 0
    (file,) = tmp_path.glob("runs/*/incremental.json")
    assert json.loads(file.read_text())["mean"]["final accuracy"] > 0.9


@pytest.mark.parametrize("task", ["flowers", "cars", "aircraft", "street-digits", "mnist", "scenes"])
def test_a_missing_data_set_is_named_and_not_downloaded(tmp_path, task):
    with pytest.raises(DataError, match=task) as error:
        Full(tmp_path).split(task, "train")
    assert "download=" not in str(error.value)
    assert not list(tmp_path.iterdir())


def test_other_pictures_are_other_data(tmp_path):
    grey(tmp_path / "imagenet-sample/a.png", 1)
    train = drawings.save("shapes", tmp_path / "classify/birds/train", 1)
    before = Folders(tmp_path)
    assert before.split("birds", "train") == train
    assert Folders(tmp_path).identity == before.identity
    grey(train / "star/new.png", 1)
    assert Folders(tmp_path).identity != before.identity


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("table1", "is required"),
        ("table1 nowhere", "no folder nowhere"),
        ("table1 . --quick", "not allowed"),
        ("table2 --full .", "no folder imagenet-sample"),
        ("table3 --quick --size 8", "from 32 up"),
        ("table3 --quick --device abacus", "not available"),
        ("figure3 --quick --out a/x/000.png", "000.png"),
        ("incremental", "is required"),
        ("incremental a a", "no train/ and test/"),
        ("incremental --split-cifar100 .", "cifar-100-python"),
        ("incremental --split-cifar100 . --tasks 99", "2 to 50"),
        ("incremental --quick --gate none", "none"),
    ],
)
def test_bad_input_gets_one_line(experiment, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    grey(tmp_path / "a/x/000.png", 1)
    done = experiment(*arguments.split())
    (line,) = (line for line in done.stderr.splitlines() if not line.startswith(("making", "teaching")))
    assert done.returncode != 0
    assert line.startswith("error: ")
    assert message in line
