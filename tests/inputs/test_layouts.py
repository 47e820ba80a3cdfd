"""Labelled pictures as their owners keep them. Each layout has the same 24 to learn from, and perhaps 9 to test on."""

import json
from pathlib import Path

import pytest

from expertgate import BankError, DataError, ExpertGateError
from expertgate.inputs import read_examples
from expertgate.inputs.hints import Hints

EIGHT_EACH = {"circle": 8, "star": 8, "triangle": 8}
README = "README.md", "Three shapes."
CLASSES = "{label}/{n}.jpg"

WRAPPED = [
    [f"shapes-v2/{CLASSES}"],
    [f"archive/Shapes 2024/final/{CLASSES}", README],
    [f"shapes/{CLASSES}", "preview.jpg", "shapes/cover.png"],
    [f"images/{CLASSES}", ("classes.txt", "1 circle\n2 star\n3 triangle"), ("README", "Three shapes.")],
    [f"set/images/{CLASSES}", "set/annotations/{label}/{n}.xml", ("set/images.txt", "", "{n} " + CLASSES)],
    [f"images/{CLASSES}", "+samples/{n}.jpg"],
    [CLASSES, ("docs/notes.txt", "Taken in May.")],
    ["{label}/day {odd}/{n}.jpg"],
    [f"shapes/{CLASSES}", "+docs/figure{odd}.png"],
    [f"train/{CLASSES}", "+unlabeled/{n}.jpg"],
    [f"shapes/{CLASSES}", f"shapes/shapes/{CLASSES}"],
    [f"Images/{CLASSES}", "Annotation/{label}/{n}"],
    ["v2/batch_{odd}/" + CLASSES],
    [CLASSES, "models/{n}.onnx"],
    [f"images/{CLASSES}", f"thumbnails/{CLASSES}"],
    [f"train_images/{CLASSES}", f"+test_images/{CLASSES}", "train_records/{n}.tfrec", "test_records/{n}.tfrec"],
]
WITH_COMPANIONS = [
    ["train/{label}/images/{n}.JPEG", "train/{label}/images/{n}.xmp", "train/{label}/{label}_boxes.txt"],
    [CLASSES, "{label}/{n}.txt", "{label}/{n}.jpg.json", "{label}/{n}.aae"],
    [CLASSES, "~{label}/{n}_mask.png"],
    ["{label}/scan ({n}).png", "~{label}/scan ({n})_mask.png", "~{label}/scan ({n})_mask_1.png"],
    ["{label}/image_{n}.jpg", "~{label}/mask_{n}.png"],
    [CLASSES, "~{label}/{n}.GT.png", "~{label}/{n}-segmentation.png"],
    [CLASSES, "~{label}/{n}.png"],
    ["{label}/{n}.bmp", "~{label}/{n}.png"],
    [CLASSES, "~{label}/{n}_lesion.png", "~{label}/{n}m.png"],
    ["{label}/{n}_left.jpg", "~{label}/{n}_both_mask.png"],
    ["{label}/images/{n}.jpg", "~{label}/masks/{n}.png"],
    [CLASSES, "~{label}/masks/{n}.png"],
    [CLASSES, "~{label} GT/{n}.png"],
    [CLASSES, "~ground_truth/{label}/{n}.png"],
    [f"images/{CLASSES}", "~segmentations/{label}/{n}.png"],
]
WITH_A_TABLE = [
    ["images/{n}.jpg", ("labels.csv", "filename,label", "images/{n}.jpg,{label}")],
    ["{n}.jpg", ("meta/index.tsv", "file\tclass", "{n}.jpg\t{label}")],
    ["wrapper/{n}.jpg", ("wrapper/labels.csv", "file,label", "{n}.jpg,{label}"), README],
    ["train/{n}.png", ("train/metadata.jsonl", "", '{{"file_name": "{n}.png", "label": "{label}"}}')],
    [
        "train/{n}.jpg",
        ("train/_classes.csv", "filename, circle, star, triangle", "{n}.jpg, {circle}, {star}, {triangle}"),
    ],
    ["x/Train_{n}.jpg", ("truth.csv", "image,circle,star,triangle", "Train_{n},{circle}.0,{star}.0,{triangle}.0")],
    ["train/a{n}f.jpg", ("labels.csv", "id,breed", "a{n}f,{label}")],
    ["pics/{n:04}.jpg", ("labels.csv", "id,label", "{n},{label}")],
    ["i/{n}.jpg", ("list.txt", "", "{n} {label}"), ("classes.txt", "0 circle\n1 star\n2 triangle")],
    ["i/a{n}.jpg", ("all.csv", "id,label", "a{n},{label}", "b{n},{label}", "c{n},{label}")],
    ["pics/{n}.JPG", ("labels.csv", ",id,width,shape", "{n},{n},64,{label}")],
    ["pics/{n}.jpg", ("labels.csv", "file,class_id,class_name", "{n}.jpg,{code},{label}")],
    ["pics/{n}.jpg", ("labels.csv", "path,label", "C:\\Users\\me\\pics\\{n}.jpg,{label}")],
    ["pics/{n}.jpg", ("labels.csv", "path,label", "../input/set/pics/{n}.jpg,{label}")],
    ["pics/{n}.jpg", ("list.txt", "# path label", "pics/{n}.jpg {label}")],
    ["my pics/a {n}.jpg", ("list.txt", "", "my pics/a {n}.jpg  {label}")],
    ["pics/{n}.jpg", ("list.txt", "", "{label} pics/{n}.jpg")],
    ["pics/a{n}.jpg", ("list.txt", "", "a{n} {label}")],
    ["pics/{n}.jpg", ("list.txt", "", "1{n} pics/{n}.jpg {label}")],
    ["pics/{n}.jpg", ("list.txt", "path label site", "pics/{n}.jpg {label} s{odd}")],
    ["pics/{n}.jpg", ("list.txt", "path circle star triangle", "{n}.jpg {circle} {star} {triangle}")],
    ["{n}.jpg", "+t{n}.jpg", ("t.csv", "file,label", "{n}.jpg,{label}", "+t{n}.jpg,#N/A")],
    ["images/{n}.jpg", ("boxes.txt", "", "{n}.jpg\t{label}\t0\t{n}\t{odd}\t63")],
    ["images/{n}.jpg", "~masks/{n}.png", ("labels.csv", "id,label", "{n},{label}")],
    ["images_part_{odd}/a{n}.jpg", ("metadata.csv", "image_id,dx", "a{n},{label}")],
    [CLASSES, ("metadata.csv", "file,photographer", CLASSES + ",{odd}")],
    [CLASSES, ("labels.csv", "file,label", CLASSES + ",{code}")],
    [CLASSES, ("broken.csv", 'a,"b')],
    ["x/{n}.jpg", ("a.csv", "file,label", "{n}.jpg,{label}"), ("b.csv", "file,width", "{n}.jpg,64")],
]
SPLIT = [
    *(
        [f"{train}/{CLASSES}", f"+{test}/{CLASSES}"]
        for train, test in [
            ("seg_train/seg_train", "seg_test/seg_test"),
            ("train", "dev"),
            ("train2017", "val2017"),
            ("Training Set", "Test Set"),
            ("TrainData", "EvalData"),
            ("trainset", "testset"),
            ("train_val", "test"),
            ("shapes_train", "holdout"),
            ("a/b/images/train", "a/b/images/val"),
            ("train/images", "test/images"),
            ("entrenamiento", "prueba"),
        ]
    ),
    [f"seg_train/{CLASSES}", f"+seg_test/{CLASSES}", "+seg_pred/{n}.jpg"],
    [f"train_images/{CLASSES}", f"+test_images/{CLASSES}", "~train_masks/{label}/{n}.png", "train_labels/{n}.txt"],
    ["{label}/train/{n}.jpg", "+{label}/test/{n}.jpg"],
    ["{n}.jpg", "+t{n}.jpg", ("all.csv", "path,label,split", "{n}.jpg,{label},train", "+t{n}.jpg,{label},test")],
    ["{n}.jpg", "+t{n}.jpg", ("all.csv", "path,kind,Usage", "{n}.jpg,{label},TRAIN", "+t{n}.jpg,{label},Dev")],
    ["{n}.jpg", "+t{n}.jpg", ("all.csv", "path,label,is_valid", "{n}.jpg,{label},False", "+t{n}.jpg,{label},True")],
    ["{n}.jpg", "+t{n}.jpg", ("all.txt", "", "{n}.jpg {label} train", "+t{n}.jpg {label} test")],
    [
        *("{n}.jpg", "+t{n}.jpg", "+u{n}.jpg"),
        ("all.csv", "path,label,stage", "{n}.jpg,{label},train", "+t{n}.jpg,{label},test", "+u{n}.jpg,{label},spare"),
    ],
    ["{n}.jpg", "+t{n}.jpg", ("all.csv", "", "TRAIN,{n}.jpg,{label}", "+TEST,t{n}.jpg,{label}")],
    ["i/{n}.jpg", "+i/t{n}.jpg", ("train.txt", "", "i/{n}.jpg {label}"), ("val.txt", "", "+i/t{n}.jpg {label}")],
    [
        "train/{n}.jpg",
        "+test/{n}.jpg",
        ("train.csv", "id,label", "{n},{label}"),
        ("test.csv", "id,label", "+{n},{label}"),
    ],
    ["train/{n}.jpg", "+test/{n}.jpg", ("all.csv", "file,label,set", "{n}.jpg,{label},train", "+{n}.jpg,{label},test")],
    ["train/{n}.jpg", "+test/{n}.jpg", ("all.csv", "file,label", "train/{n}.jpg,{label}", "+test/{n}.jpg,{label}")],
    [
        *("train/{n}.jpg", "+valid/{n}.jpg", "+test/{n}.jpg"),
        ("train/_classes.csv", "file,label", "{n}.jpg,{label}"),
        ("valid/_classes.csv", "file,label", "+{n}.jpg,{label}"),
    ],
    [
        *("train/{n}.jpg", "+train/v{n}.jpg", "+test/{n}.jpg"),
        ("train.csv", "file,label", "{n}.jpg,{label}"),
        ("val.csv", "file,label", "+v{n}.jpg,{label}"),
        ("sample_submission.csv", "file,label", "+{n}.jpg,star"),
    ],
    [f"train/{CLASSES}", "+val/images/v{n}.jpg", ("val/val_annotations.txt", "", "+v{n}.jpg\t{label}\t0\t0\t9\t9")],
    [
        *(f"images/{CLASSES}", "+images/{label}/t{n}.jpg"),
        *(("meta/train.txt", "", "{label}/{n}"), ("meta/test.txt", "", "+{label}/t{n}")),
    ],
    [CLASSES, "+{label}/t{n}.jpg", ("splits.csv", "file,split", CLASSES + ",train", "+{label}/t{n}.jpg,test")],
    [
        *("i/a{n}.jpg", "+i/t{n}.jpg", ("labels.csv", "id,label", "a{n},{label}", "+t{n},{label}")),
        *(("train.txt", "", "a{n}"), ("test.txt", "", "+t{n}")),
    ],
]


def named(layout):
    return " ".join(one if isinstance(one, str) else f"{one[0]}:{one[1]}" for one in layout)


@pytest.mark.parametrize("layout", WRAPPED + WITH_COMPANIONS + WITH_A_TABLE + SPLIT, ids=named)
def test_the_classes_are_found(put, dry_run, layout):
    put(*layout)
    assert dry_run("d").classes == EIGHT_EACH


@pytest.mark.parametrize("layout", SPLIT, ids=named)
def test_what_is_evaluated_was_not_learned(put, layout):
    put(*layout)
    train, test = (list(read_examples("d", labelled=True, split=split)) for split in ("train", "test"))
    assert sorted(item.label for item in test) == sorted([*EIGHT_EACH] * 3)
    assert {item.name for item in train}.isdisjoint(item.name for item in test)


@pytest.mark.parametrize(
    "layout",
    [
        ["train/{n}.jpg", "+test/{n}.jpg", ("t.csv", "image,label", "{n}.jpg,{label}")],
        ["{label}/{n}.jpg", ("t.csv", "", "{label}/{n}.jpg")],
        ["train/{n}.jpg", "+test/{n}.jpg", ("t.csv", "", "train/{n}.jpg,{label}", "+test/{n}.jpg,{label}")],
        ["{label}/a{n}.jpg", ("t.csv", "name;label", "A{n};{label}")],
        ["{n}.jpg", "+t{n}.jpg", ("t.csv", "path,label,split", "{n}.jpg,{label},train", "+t{n}.jpg,{label},test")],
    ],
    ids=named,
)
def test_a_table_is_given_itself(put, dry_run, layout, monkeypatch):
    put(*layout)
    assert dry_run("d/t.csv").classes == EIGHT_EACH
    monkeypatch.chdir("d")
    assert dry_run("t.csv").classes == dry_run(".").classes == dry_run("./").classes == EIGHT_EACH


def test_a_table_among_the_annotations_finds_the_pictures_beside_them(put, dry_run, monkeypatch):
    put("images/{n}.jpg", ("annotations/t.csv", "", "{n}.jpg,{label}"))
    assert dry_run("d/annotations/t.csv").classes == EIGHT_EACH
    monkeypatch.chdir("d/annotations")
    assert dry_run("t.csv").classes == EIGHT_EACH


def test_a_missing_picture_is_never_taken_from_another_split(put, dry_run):
    put("train/{n}.jpg", "test/{n}.jpg", ("train.csv", "image,label", "{n}.jpg,{label}"))
    Path("d/train/3.jpg").unlink()
    for data in "d", "d/train.csv":
        summary = dry_run(data)
        assert (summary.examples, summary.left_out[0].reason) == (23, "listed, but not there")


@pytest.mark.parametrize(
    "classes",
    [
        ("mask", "no_mask"),
        ("masks", "hats", "labels"),
        ("steam_train", "test_tube", "bus"),
        ("train", "bus"),
        ("positive_test", "negative_test"),
        ("photos", "drawings"),
        ("part_1", "part_2"),
    ],
)
def test_classes_that_only_sound_like_something_else(put, dry_run, classes):
    put(*(f"{name}/{{n}}.jpg" for name in classes))
    assert dry_run("d").classes == dict.fromkeys(classes, 24)


def test_classes_that_all_have_the_same_numbered_folders_get_a_note(put, dry_run):
    put("north/{code}/{n}.jpg", "south/{code}/{n}.jpg")
    (note,) = dry_run("d").notes
    assert dry_run("d", label=note.pieces[-2].value).classes == {"4": 16, "6": 16, "8": 16}


def test_plain_text_gets_no_note_and_splits_in_code_do(put, dry_run):
    put("{n}.jpg", ("t.csv", "file,label,split", "{n}.jpg,{label},{odd}"))
    (note,) = dry_run("d").notes
    assert str(note).startswith("column 'split' does not say train")


def test_pictures_that_only_sound_like_masks(put, dry_run):
    put(CLASSES, "{label}/{n}_mask.jpg", "{label}/{n}.png")
    assert dry_run("d").examples == 72


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        (["train/{label}.{n}.jpg", "+test1/{n}.jpg"], "in the file names: circle, star, triangle"),
        (["shapes-v2/{label}_{n}.jpg"], "in the file names"),
        (["{n}-{label}.jpg"], "in the file names"),
        (["images/IMG_{n}_{label}_{odd}.jpg"], "in the file names"),
        (["{n}.jpg", ("t.csv", "file,shape,side", "{n}.jpg,{label},s{odd}")], "column 'shape' or 'side'"),
        (["{n}.jpg", ("t.csv", "file,class,species", "{n}.jpg,{label},s{odd}")], "column 'class' or 'species'"),
        (["{n}.jpg", ("t.csv", "", "{n}.jpg,{label},s{odd}")], "column 2 or 3"),
        ([CLASSES, ("t.csv", "file,label", CLASSES + ",s{odd}")], "the folders of d, or column 'label'"),
        ([f"v (2)/{CLASSES}", ("t.csv", "file,label", "{n}.jpg,s{odd}")], "the folders of d/v .2., or column"),
        (["v2/site {odd}/{label}/more/{n}.jpg"], r"\(site 0, site 1\) or those within them \(circle, star"),
        (["part_{odd}/{label}.{n}.jpg"], "in the file names"),
    ],
    ids=lambda value: named(value) if isinstance(value, list) else "",
)
def test_the_option_that_a_refusal_names_settles_it(put, dry_run, layout, cause):
    put(*layout)
    with pytest.raises(DataError, match=cause) as refusal:
        dry_run("d")
    label = next(one.value for one in refusal.value.remedy.pieces if getattr(one, "name", "") == "label")
    assert dry_run("d", label=label).classes == EIGHT_EACH


def label_with(put, cells, heading="label"):
    put(
        "{n}.jpg", ("t.csv", "\n".join([f"file,{heading}", *(f'{n}.jpg,"{cells[n % len(cells)]}"' for n in range(24))]))
    )


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("tags", ["star", "star large", "circle", "circle large blurred"]),
        ("label", [f"{shape}{more}" for shape in EIGHT_EACH for more in ("", " large", " blurred", " large blurred")]),
        ("target", ["0", "1", "2", "0 2"]),
        ("label", ["cat", "dog", "cat|dog"]),
        ("label", ["cat", "cat; large", "dog"]),
        ("labels", ["cat,dog", "dog,bird", "cat,bird"]),
        ("label", ["['cat']", "['cat', 'dog']"]),
    ],
)
def test_several_labels_in_a_cell_are_refused_unless_the_column_is_named(put, dry_run, heading, cells):
    label_with(put, cells, heading)
    with pytest.raises(DataError, match=f"several labels in a cell.*label='{heading}'"):
        dry_run("d")
    assert set(dry_run("d", label=heading).classes) == set(cells)


@pytest.mark.parametrize(
    "cells",
    [
        ["bear", "polar bear", "dog", "hot dog"],
        ["crane, bird", "crane, machine", "tench, Tinca tinca"],
        [f"{colour} {fruit}" for colour in ("red", "green", "yellow") for fruit in ("apple", "pepper", "plum")],
        ["1", "1,5", "5", "2"],
    ],
)
def test_a_class_may_have_several_words(put, dry_run, cells):
    label_with(put, cells)
    assert set(dry_run("d").classes) == set(cells)


@pytest.mark.parametrize(
    ("layout", "options", "message"),
    [
        (["{n}.jpg", ("t.csv", "file,a,b", "{n}.jpg,{odd},{star}")], {}, "several labels .'a' and 'b'.*label='a'"),
        (["{n}.jpg", ("a.csv", "", "{n}.jpg,{label}"), ("b.csv", "", "{n}.jpg,s{odd}")], {}, "a.csv or d/b.csv"),
        (["a/{n}.jpg", "b/{n}.jpg", ("t.csv", "", "{n}.jpg,{label}")], {"data": "d/t.csv"}, "d/a/0.jpg or d/b/0.jpg"),
        (["{n}.jpg", ("t.txt", "", "x{n}.jpg {label}")], {}, "t.txt: none of its pictures is found"),
        (["{n}.jpg", ("t.csv", "file,caption", "{n}.jpg,{label} {n}")], {}, "no class folders"),
        (["a/{n}.jpg", "b/{n}.jpg", ("a/t.csv", "file,label", "{n}.jpg,{label}")], {}, "tables such as d/a/t.csv"),
        (["v2/images/{n}.jpg"], {}, "v2/images has no class folders"),
        (["images/{n}.jpg", "~masks/{n}.png"], {}, "masks are no classes"),
        (["IMG_{n}.jpg", "DSC_{n}.jpg"], {}, r"no class folders\. Put"),
        ([f"{name}/{CLASSES}" for name in ("train1", "train2", "test")], {}, "d/train1 or d/train2"),
        (["{n}.jpg", ("t.csv", 'file,label\n0.jpg,"a')], {}, "quotation mark"),
        (
            ["{n}.jpg", ("t.csv", "file,kind", "{n}.jpg,{label}")],
            {"label": "knid"},
            "no column 'knid', only 'file', 'kind'",
        ),
        ([CLASSES], {"label": "kind"}, "no table"),
        ([CLASSES], {"label": "^(x+)"}, "matches no picture's name, such as 0.jpg"),
        ([CLASSES], {"label": "(x"}, "not a regular expression"),
        ([CLASSES], {"label": ["a", "b"]}, "heading or a pattern"),
        ([CLASSES], {"label": "(.)", "kind": "route"}, "learns no classes"),
    ],
)
def test_other_refusals(put, dry_run, layout, options, message):
    put(*layout)
    with pytest.raises(ExpertGateError, match=message):
        dry_run(**{"data": "d"} | options)


@pytest.mark.parametrize(
    "sides",
    [
        ("input", "target"),
        ("v2/train/Inputs", "v2/train/Targets"),
        ("noisy", "clean"),
        ("LR", "HR"),
        ("DIV2K_train_LR", "DIV2K_train_HR"),
        ("low_res", "high_res"),
        ("rain", "norain"),
    ],
)
def test_pairs_are_not_taken_for_classes_unasked(put, dry_run, sides):
    put(*(f"{side}/{{n}}.jpg" for side in sides))
    with pytest.raises(BankError, match=r"kind='restore'.*kind='classify'"):
        dry_run("d")
    assert (dry_run("d", kind="restore").examples, dry_run("d", kind="classify").examples) == (24, 48)


def test_other_pictures_under_the_same_names_are_no_pairs(put, dry_run):
    put("+low/{n}.jpg", "high/{n}.jpg")
    for n in range(9, 24):
        Path(f"d/high/{n}.jpg").unlink()
    assert dry_run("d").classes == {"high": 9, "low": 9}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["pièce", "niño", "Größe"])
def test_text_as_excel_saves_it(put, dry_run, encoding, name):
    put(name + "-{n}.jpg", ("t.csv", "file;label", name + "-{n}.jpg;{label} café"), encoding=encoding)
    summary = dry_run("d/t.csv")
    assert summary.classes == {f"{label} café": 8 for label in EIGHT_EACH}
    assert ("read as Windows-1252" in str(summary)) == (encoding == "cp1252")


@pytest.mark.parametrize("form", ["jsonl", "parquet", "xlsx"])
def test_typed_tables(put, dry_run, form):
    put("images/{n}.jpg")
    rows = [{"id": n, "label": None if n == 23 else float(n % 2), "group": f"g{n // 4}"} for n in range(24)]
    if form == "jsonl":
        Path("d/t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    elif form == "parquet":
        import pyarrow.parquet

        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), "d/t.parquet")
    else:
        import openpyxl

        book = openpyxl.Workbook()
        book.active.append(["Read me first"])
        sheet = book.create_sheet("pictures")
        for row in ["My pictures"], [], list(rows[0]), *(list(row.values()) for row in rows):
            sheet.append(row)
        book.save("d/t.xlsx")
    for data in "d", f"d/t.{form}":
        summary = dry_run(data)
        assert (summary.classes, summary.groups) == ({"0": 12, "1": 11}, 6)
        assert [(one.reason, one.count) for one in summary.left_out] == [("without a label", 1)]
    Path(f"d/t.{form}").write_bytes(Path(f"d/t.{form}").read_bytes()[:-9])
    for data in "d", f"d/t.{form}":
        with pytest.raises(DataError, match=f"t.{form} cannot be read as"):
            dry_run(data)


def test_labels_of_data_in_memory(put, dry_run):
    import datasets

    put("{label}.{n}.jpg")
    paths = sorted(map(str, Path("d").iterdir()))
    rows = [{"image": path, "label": 0, "shape": Path(path).name.split(".")[0]} for path in paths]
    assert dry_run(paths, label=r"^[a-z]+").classes == dry_run(rows, label="shape").classes == EIGHT_EACH
    assert dry_run(datasets.Dataset.from_list(rows), label="shape").classes == EIGHT_EACH


def test_a_test_split_without_labels_gives_way_to_validation(put, bank):
    put(f"train/{CLASSES}", "test/images/{n}.jpg", "+val/images/{n}.jpg", ("val/t.txt", "", "+{n}.jpg {label}"))
    assert bank.evaluate({"shapes": "d"}).pictures == 9


def test_one_folder_is_a_class_for_a_task_that_is_there_already(put, bank):
    put("star/day {odd}/{n}.jpg", "../e/hexagon/day {odd}/{n}.jpg", f"../f/more/{CLASSES}")
    found = [bank.dry_run("shapes", data, add=True).classes for data in "def"]
    assert found == [{"star": 24}, {"hexagon": 24}, EIGHT_EACH]


@pytest.mark.parametrize(
    "layout",
    [["train/{n}.jpg", ("train/t.csv", "", "{n}.jpg,{label}")], ["{n}.jpg", ("train.csv", "", "{n}.jpg,{label}")]],
)
def test_a_training_split_alone_is_never_evaluated_unasked(put, layout):
    put(*layout)
    with pytest.raises(DataError, match="split data set with no"):
        read_examples("d", labelled=True, split="test")


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1251", "кошка собака лиса"),
        ("cp1253", "γάτα σκύλος αλεπού"),
        ("cp1255", "חתול כלב שועל"),
        ("cp874", "แมว สุนัข นก"),
        ("cp932", "良品 不良品"),
        ("cp950", "良品 瑕疵"),
        ("gbk", "合格 缺陷"),
        ("cp949", "정상 불량"),
        ("cp1252", "niño pájaro gato"),
        ("cp1252", "été à"),
        ("utf-8", "é ü"),
    ],
)
def test_other_scripts_as_excel_saves_them(put, dry_run, encoding, names):
    label_with(put, names.split())
    Path("d/t.csv").write_bytes(Path("d/t.csv").read_text("utf-8").encode(encoding))
    assert set(dry_run("d").classes) == set(names.split())


def test_a_class_of_pictures_with_no_extension(put, dry_run):
    put(CLASSES)
    for path in list(Path("d/star").iterdir()):
        path.rename(path.with_suffix(""))
    assert dry_run("d").classes == EIGHT_EACH


@pytest.mark.parametrize("pattern", ["{{label}}/{}/{{n}}.jpg", "{}/{{label}}/{{n}}.jpg"])
def test_a_tasks_classes_say_which_level_is_meant(put, pattern):
    put(pattern.format("north"), pattern.format("south"))
    examples = read_examples("d", labelled=True, split="test", hints=Hints(known=("circle", "star")))
    assert examples.classes == tuple(EIGHT_EACH)


def test_a_class_that_is_named_as_a_split_gets_a_note(put, dry_run):
    put(CLASSES, "+test/{n}.jpg")
    assert "test/ is taken for a class" in str(dry_run("d"))
