import csv
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from expertgate.errors import DataError, PictureError
from expertgate.inputs import read_examples

EXPECTED = [("d/img/1.jpg", "cat"), ("d/img/2.jpg", "dog")]


@pytest.fixture
def read(make):
    make("d/img/1.jpg", "d/img/2.jpg", "d/img/cafe\u0301.jpg", "d/img/bare")

    def read(text, labelled=True):
        Path("d/labels.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_examples("d/labels.csv", labelled=labelled, split="train")

    return read


def listing(examples):
    return [(item.name, item.label) for item in examples]


@pytest.mark.parametrize(
    "text",
    [
        "path,label\nimg/1.jpg,cat\nimg/2.jpg,dog\n",
        "img/1.jpg,cat\nimg/2.jpg,dog",
        "cat\timg/1.jpg\rdog\timg/2.jpg\r",
        "\ufeffFile Name;CLASS\r\nimg\\1.jpg;cat\r\n;\r\n\r\n.\\img\\2.jpg;dog\r\n",
        "sep=;\nCategory;Image\ncat;img/1.jpg\ndog;img/2.jpg\n",
        ' path , label \n "img/1.jpg" , "cat" \n img/2.jpg ,\u00a0dog\n',
        ",image_path,width,class_name,\n0,img/1.jpg,6,cat,\n1,img/2.jpg,6,dog,\n",
        'My pets,,\nExported today\n\npath,notes,label\nimg/1.jpg,a;b;c,cat\nimg/2.jpg,"x,\ny",dog\n',
        "Datei;Tier\nimg/1.jpg;cat\nimg/2.jpg;dog\n",
        "filename,filepath,label\n1.jpg,img/1.jpg,cat\n2.jpg,img/2.jpg,dog\n",
        "mask,image,label\nimg/2.jpg,img/1.jpg,cat\nimg/1.jpg,img/2.jpg,dog\n",
        "img/1.jpg,cat\nimg/._1.jpg,cat\n__MACOSX/img/1.jpg,cat\nimg/2.jpg,dog\n./img/1.jpg,cat\n",
    ],
)
def test_the_ways_a_table_is_saved(read, text):
    examples = read(text)
    assert (examples.origin, examples.classes, listing(examples)) == ("d/labels.csv", ("cat", "dog"), EXPECTED)


def test_paths_may_be_absolute_bare_or_accented_another_way(read):
    examples = read(f"{Path('d/img/1.jpg').absolute()},a\nimg/bare,b\nimg/caf\u00e9.jpg,c\n")
    assert [item.load().size for item in examples] == [(6, 5)] * 3


def test_a_windows_path_under_a_hidden_folder_is_not_dropped_as_clutter(read):
    assert read("img/1.jpg,cat\nC:\\Users\\me\\.cache\\2.jpg,dog\n").classes == ("cat", "dog")


def test_whole_numbers_are_the_same_classes_when_saved_with_a_point(read):
    assert read("img/1.jpg;0.0\nimg/2.jpg;12,0\nimg/bare;3\n").classes == ("0", "12", "3")
    assert read("img/1.jpg;1.0\nimg/2.jpg;1.5\nimg/bare;2.0\n").classes == ("1.0", "1.5", "2.0")


def test_letters_keep_their_case(read):
    assert read("img/1.jpg,a\nimg/2.jpg,A\n").classes == ("A", "a")


def test_a_list_of_paths_is_enough_without_labels(read):
    assert listing(read("img/1.jpg\nimg/2.jpg\n", labelled=False)) == [(name, None) for name, _ in EXPECTED]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("img/2.jpg,", "no label in d/labels.csv, line 3"),
        (",cat", "no path"),
        ("Total,12", "'Total' is not"),
        ("img/9.jpg,cat", "no such file"),
    ],
)
def test_a_bad_row_fails_alone_and_makes_no_class(read, row, reason):
    examples = read(f"path,label\nimg/1.jpg,cat\n{row}\n")
    assert (len(examples), examples.classes) == (2, ("cat",))
    with pytest.raises(PictureError, match=reason):
        list(examples)[1].load()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lists no pictures"),
        ("path,label\n", "lists no pictures"),
        ("img/1.jpg,cat\nimg/2.jpg,Cat.\n", "line 2: 'Cat.' is almost 'cat' of line 1"),
        ('img/1.jpg,"cat\nimg/2.jpg,dog"\n', "line 1: the label runs over"),
        ("path\nimg/1.jpg\n", "no labels"),
        ("path,label\n9.jpg,cat\n", r"line 2 leads to d/9\.jpg.*relative"),
        ("img/1.jpg,cat,indoors\n", "column 2 or 3"),
        ("img/1.jpg,img/2.jpg,cat\n", "which column holds the pictures"),
        ("img/1.jpg,cat\nimg/2.jpg,dog\nimg\\1.jpg,dog\n", "line 3.*'dog', but line 1 says 'cat'"),
        ("path,label\nimg/1.jpg,cat, tabby\n", "line 2: more cells"),
        ('path,label\nimg/1.jpg,"cat\nimg/2.jpg,dog\n', "line 2: a quotation mark"),
        ("img/1.jpg,cat\nimg/2.jpg,d\0g\n", "line 2.*NUL"),
    ],
)
def test_refusals_name_the_line_and_the_fix(read, text, message):
    with pytest.raises(DataError, match=message):
        read(text)


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    labels=st.lists(st.text("ab0\u00e9\u9ce5,;|'\"", min_size=1, max_size=8), min_size=2, max_size=2),
    delimiter=st.sampled_from(",;\t"),
    step=st.sampled_from([1, -1]),
    header=st.booleans(),
)
def test_what_a_csv_writer_wrote_is_read_back(read, labels, delimiter, step, header):
    rows = [("path", "label")] * header + list(zip(["img/1.jpg", "img/2.jpg"], labels, strict=True))
    with Path("written").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(row[::step] for row in rows)
    assert [item.label for item in read(Path("written").read_bytes())] == labels
