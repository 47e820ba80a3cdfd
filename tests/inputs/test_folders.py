import json
import os
import sys
import tracemalloc
from pathlib import Path

import pytest

from expertgate.errors import DataError, PictureError
from expertgate.inputs import read_examples


def read(data="d", split="train", labelled=True):
    return read_examples(data, labelled=labelled, split=split)


def listing(examples):
    items = [(item.name, item.label) for item in examples]
    assert len(examples) == len(items)
    assert items == [(item.name, item.label) for item in examples]
    return items


def test_a_folder_per_class_without_clutter(make):
    make("d/dog/2.jpg", "d/dog/1.jpg", "d/cat/young/3.jpg", "d/.DS_Store", "d/cat/._3.jpg", "d/dog/Thumbs.db")
    make("d/.ipynb_checkpoints/x.jpg", "d/__MACOSX/cat/3.jpg", "d/Desktop.ini")
    examples = read()
    assert (examples.origin, examples.classes) == ("d", ("cat", "dog"))
    assert listing(examples) == [("d/cat/young/3.jpg", "cat"), ("d/dog/1.jpg", "dog"), ("d/dog/2.jpg", "dog")]
    assert next(iter(examples)).load(4).getpixel((0, 0)) == (255, 0, 0)


def test_loose_and_foreign_files_fail_on_load(make):
    make("d/a.jpg", "d/cat/")
    Path("d/cat/notes.txt").write_text("whiskers")
    loose, notes = read()
    assert (loose.label, notes.label) == (None, "cat")
    with pytest.raises(PictureError, match="no class folder"):
        loose.load()
    with pytest.raises(PictureError, match="not a picture"):
        notes.load()


def test_without_labels_any_folder_will_do(make):
    make("d/1.jpg", "d/more/2.jpg", "d/empty/")
    examples = read(labelled=False)
    assert (examples.classes, listing(examples)) == ((), [("d/1.jpg", None), ("d/more/2.jpg", None)])


@pytest.mark.parametrize(
    ("folders", "train", "test"),
    [
        (["train", "val"], "train", "val"),
        (["Train", "Validation", "TEST"], "Train", "TEST"),
        (["Training", "valid", "annotations"], "Training", "valid"),
        (["archive/train", "archive/test"], "archive/train", "archive/test"),
    ],
)
@pytest.mark.parametrize("labelled", [True, False])
def test_split_data_sets(make, folders, train, test, labelled):
    make("d/README", *(f"d/{folder}/{name}/1.jpg" for folder in folders for name in ("cat", "dog")))
    for split, folder in [("train", train), ("test", test)]:
        examples = read(split=split, labelled=labelled)
        assert (examples.origin, len(examples)) == (f"d/{folder}", 2)
        assert examples.classes == (("cat", "dog") if labelled else ())


def test_train_alone_is_never_evaluated_unasked(make):
    make("d/train/cat/1.jpg", "d/annotations/1.xml")
    assert read().origin == "d/train"
    with pytest.raises(DataError, match=r"no test/ or val/ folder.*give d/train itself"):
        read(split="test")


def test_a_labelled_val_beats_an_unlabelled_test(make):
    make("d/train/cat/1.jpg", "d/val/cat/2.jpg", "d/test/3.jpg")
    assert read(split="test").origin == "d/val"


@pytest.mark.parametrize("picture", ["train/1.jpg", "train/steam/1.jpg"])
def test_a_class_may_be_called_train(make, picture):
    make(f"d/train/{picture}", "d/train/bus/1.jpg", "d/test/bus/1.jpg")
    assert read().classes == read("d/train").classes == ("bus", "train")


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        ([], "d does not exist"),
        (["d"], "not a folder, an archive or a table"),
        (["d/.DS_Store"], "d holds no pictures"),
        (["d/1.jpg"], "no class folders"),
        (["d/train/1.jpg", "d/test/1.jpg"], "d/train has no class folders"),
        (["d/val/cat/1.jpg", "d/test/cat/1.jpg"], "no train/ folder"),
        (["d/cat/1.jpg", "d/dog/.DS_Store", "d/dog/old/"], "class folder d/dog is empty"),
    ],
)
def test_refusals(make, paths, message):
    make(*paths)
    with pytest.raises(DataError, match=message):
        read()


def test_two_spellings_of_an_accent_are_one_class(make):
    make("d/caf\u00e9/1.jpg", "d/cafe\u0301/2.jpg")
    assert read().classes == ("caf\u00e9",)
    assert [item.label for item in read()] == ["caf\u00e9"] * 2


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_undecodable_names_can_be_written_as_json(make):
    make(os.fsdecode(b"d/caf\xe9/\xff.jpg"))
    (item,) = read()
    assert json.loads(json.dumps([item.name, item.label], ensure_ascii=False).encode()) == [
        r"d/caf\xe9/\xff.jpg",
        r"caf\xe9",
    ]
    assert item.load().size == (6, 5)


def test_links_are_followed_but_not_in_circles(make):
    make("d/cat/1.jpg", "d/dog/2.jpg", "elsewhere/a/3.jpg", "elsewhere/b/")
    links = {
        "d/cat/up": "..",
        "d/self": ".",
        "d/fox": "../elsewhere/a",
        "elsewhere/a/b": "../b",
        "elsewhere/b/a": "../a",
        "elsewhere/b/home": "../../d",
    }
    for link, target in links.items():
        Path(link).symlink_to(target)
    assert listing(read()) == [("d/cat/1.jpg", "cat"), ("d/dog/2.jpg", "dog"), ("d/fox/3.jpg", "fox")]


def test_no_list_of_files_is_kept(make):
    make("d/cat/")
    for number in range(2000):
        Path(f"d/cat/{number}.jpg").touch()
    tracemalloc.start()
    examples = read()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(examples) == 2000
    assert held < 150_000


def test_what_a_drive_or_a_nas_keeps_for_itself_is_no_class_or_example(make):
    make("d/cat/1.jpg", "d/cat/@eaDir/1.jpg/thumb.jpg", "d/$RECYCLE.BIN/2.jpg", "d/System Volume Information/")
    assert [item.label for item in read_examples("d", labelled=True, split="train")] == ["cat"]
