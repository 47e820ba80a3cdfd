import shutil
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pytest

from expertgate import DataError, PictureError
from expertgate.inputs import archives, read_examples

EIGHT_EACH = {"circle": 8, "star": 8, "triangle": 8}


def read(data):
    return read_examples(data, labelled=True, split="train")


@pytest.mark.parametrize("form", ["zip", "tar", "gztar", "bztar", "xztar", "zstdtar"])
def test_an_archive_is_read_as_its_folder_and_leaves_no_file(put, dry_run, form, tmp_path, monkeypatch):
    put("v2/train/{label}/{n}.jpg", "+v2/val/{label}/{n}.jpg", "~v2/train/{label}/{n}_mask.png", "__MACOSX/{n}.jpg")
    archive, unpacked = Path(shutil.make_archive("shapes", form, "d")).name, [one.load().tobytes() for one in read("d")]
    shutil.rmtree("d")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    summary, examples = dry_run(archive), read(archive)
    assert (summary.classes, summary.validation.examples, summary.origin) == (EIGHT_EACH, 9, f"{archive}/v2/train")
    assert [one.load().tobytes() for one in examples] == unpacked
    assert dry_run(f"{archive}/v2/val").examples == 9
    assert list(Path().iterdir()) == [Path(archive)]


def test_a_folders_archives_count_only_if_it_has_no_other_pictures(put, dry_run):
    put("train/{n}.jpg", "+test/{n}.jpg", ("labels.csv", "id,label", "{n},{label}"))
    for split in "train", "test":
        shutil.make_archive(f"d/{split}", "zip", "d", split)
    assert dry_run("d").classes == EIGHT_EACH
    for split in "train", "test":
        shutil.rmtree(f"d/{split}")
    assert dry_run("d").classes == EIGHT_EACH


def test_an_archive_for_each_class(put, dry_run):
    put("{label}/{n}.jpg")
    for label in EIGHT_EACH:
        shutil.make_archive(f"packed/{label}", "gztar", f"d/{label}")
    assert dry_run("packed").classes == EIGHT_EACH


def test_nothing_in_an_archive_leads_out_of_it(put):
    put("cat/{n}.jpg")
    outside = Path("d/cat/0.jpg").absolute()
    with tarfile.open("a.tar", "w") as archive:
        for name in "cat/1.jpg", "../up.jpg", "dog/1.jpg":  # The last is stored as a hard link.
            archive.add(outside, name)
        for name, target in ("dog/out.jpg", str(outside)), ("dog/in.jpg", "../cat/1.jpg"):
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, target
            archive.addfile(link)
    *good, out = read("a.tar")
    assert [one.name for one in good if one.load()] == ["a.tar/cat/1.jpg", "a.tar/dog/1.jpg", "a.tar/dog/in.jpg"]
    with pytest.raises(PictureError, match="link to no file"):
        out.load()
    with zipfile.ZipFile("b.zip", "w") as archive:
        archive.writestr("t.csv", f"{outside},cat\n../d/cat/1.jpg,dog")
    with pytest.raises(DataError, match="none of its pictures is found"):
        read("b.zip/t.csv")


@pytest.mark.parametrize("encoding", ["utf-8", "cp850"])
def test_names_in_a_zip_that_does_not_say_how_they_are_written(tmp_path, encoding):
    name = "Käfer".encode(encoding)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for folder in "x" * len(name), "Ameise":
            archive.writestr(f"{folder}\\1.jpg", b"")
    (tmp_path / "a.zip").write_bytes((tmp_path / "a.zip").read_bytes().replace(b"x" * len(name), name))
    assert read(tmp_path / "a.zip").classes == ("Ameise", "Käfer")


@pytest.mark.parametrize("form", ["zip", "gztar", "tar"])
def test_refusals(put, dry_run, form, monkeypatch):
    put("{label}/{n}.jpg")
    Path("d/star/zeros.bmp").write_bytes(bytes(10**7))
    archive = Path(shutil.make_archive("a", form, "d"))
    monkeypatch.setattr(archives, "MAX_MEMBER_BYTES", 10**6)
    with pytest.raises(PictureError, match="larger than 1 MB"):
        next(one for one in read(archive) if "zeros" in one.name).load()
    with monkeypatch.context() as patch, pytest.raises(DataError, match="more than 20 files"):
        patch.setattr(archives, "MAX_MEMBERS", 20)
        dry_run(archive)
    if form != "tar":
        with monkeypatch.context() as patch, pytest.raises(DataError, match="10 times its size"):
            patch.setattr(archives, "ALWAYS_ALLOWED", 0)
            patch.setattr(archives, "MAX_GROWTH", 10)
            dry_run(archive)
    archive.write_bytes(archive.read_bytes()[: archive.stat().st_size // 2])
    with pytest.raises(DataError, match="cut off"):
        dry_run(archive)


def test_a_damaged_member_fails_alone(put):
    put("{label}/{n}.jpg")
    content = bytearray(Path(shutil.make_archive("a", "zip", "d")).read_bytes())
    content[content.index(b"star/") + 2000] ^= 0xFF
    Path("a.zip").write_bytes(content)
    failures = []
    for item in read("a.zip"):
        try:
            item.load()
        except PictureError as error:
            failures.append(str(error))
    assert failures == ["it is damaged in its archive. Copy or download the archive again."]


def test_archives_that_are_not_opened_are_named(put, dry_run):
    put("{label}/{n}.jpg", "../e/cover.jpg")
    for label in EIGHT_EACH:
        shutil.make_archive(f"packed/set/{label}", "tar", f"d/{label}")
    with pytest.raises(DataError, match=r"no pictures but those in a\.tar/set/circle\.tar"):
        dry_run(Path(shutil.make_archive("a", "tar", "packed")).name)
    shutil.make_archive("e/all", "zip", "d")
    with pytest.raises(DataError, match=r"e/all\.zip is not opened"):
        dry_run("e")
    shutil.copy("packed/set/star.tar", "d/moon.tar")
    assert [one.reason for one in dry_run("d").left_out] == ["archives, not opened"]


def test_one_archive_in_two_formats_is_read_once(put, dry_run):
    put("{label}/{n}.jpg")
    for form in "zip", "gztar":
        shutil.make_archive("packed/shapes", form, "d")
    assert dry_run("packed").classes == EIGHT_EACH
