import csv
import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image, ImageEnhance
from safetensors.torch import load_file
from scipy.stats import mannwhitneyu

from expertgate import Bank, DataError, drawings
from expertgate.encoders.encoder import open_encoder
from expertgate.errors import OptionError
from expertgate.inputs.batches import as_tensor
from expertgate.kinds.anomaly.boxes import boxes
from expertgate.report import write_report

OPTIONS = {"kind": "anomaly", "encoder": "small@84"}


def washers(count, fault=None, seed=2):
    return [picture for picture, _ in drawings.part("washers", count, fault, seed)]


def scores(bank, pictures, **options):
    return [one.extra["score"] for one in bank.predict(pictures, **options)]


def test_a_fault_is_found_where_it_is_and_another_product_is_unknown(line):
    for product in drawings.PRODUCTS:
        (good, _), (faulty, mask) = (next(drawings.part(product, 1, fault, seed=3)) for fault in (None, "spot"))
        passed, failed = line.predict([good, faulty.resize((384, 256))])
        assert (passed.task, passed.label, passed.extra["boxes"]) == (product, "good", [])
        assert (failed.task, failed.label, failed.output.size) == (product, "anomalous", (384, 256))
        left, top, right, bottom = failed.extra["boxes"][0]
        x, y = np.reshape(mask.getbbox(), (2, 2)).mean(0) * (3, 2)
        assert left < x < right and top < y < bottom and (right - left) * (bottom - top) < 384 * 256 / 3
        red, _, blue = failed.output.getpixel((int(x), int(y)))
        assert red > 160 > blue and failed.output.getpixel((0, 0)) == faulty.getpixel((0, 0))
    strangers = [next(drawings.draw(task, 1))[0] for task in ("fabrics", "landscapes", "digits")]
    assert [(one.task, one.output) for one in line.predict(strangers)] == [(None, None)] * 3


def test_a_box_holds_the_whole_patch_of_a_fault_that_is_barely_found():
    heat = torch.full((4, 4), -3.0)
    assert boxes(heat, 280, 140) == []
    heat[1, 2], heat[3, 0] = 0.1, 0.2
    assert boxes(heat, 280, 140) == [[0, 105, 70, 140], [140, 35, 210, 70]]


def test_accept_moves_the_threshold_and_neither_the_gate_nor_the_score(line):
    pictures = [*washers(1), *washers(1, "spot")]
    strict, usual, lax = (line.predict(pictures, accept=accept, explain=False) for accept in (1e-4, 0.98, 1))
    assert [[one.label[0] for one in found] for found in (strict, usual, lax)] == [["a", "a"], ["g", "a"], ["g", "g"]]
    assert len({(one.task, one.extra["score"], one.output) for one in (strict[0], usual[0], lax[0])}) == 1
    assert strict[0].extra["boxes"] and not lax[1].extra["boxes"]


def test_faulty_examples_are_named_and_do_not_blind_it(line, parts, tmp_path):
    folder = shutil.copytree(parts / "washers/train/good", tmp_path / "mixed")
    for number, picture in enumerate(washers(2, "spot")):
        picture.save(folder / f"slip-{number}.png")
    learned = line.learn("washers", folder, replace=True)
    assert sorted(one.input for one in learned.suspects) == [str(folder / f"slip-{n}.png") for n in range(2)]
    assert [one.label for one in line.predict(washers(2, "spot"))] == ["anomalous"] * 2


def test_a_rare_variant_is_named_but_kept(line):
    *marked, new = (ImageEnhance.Brightness(washers(1, "spot")[0]).enhance(1 + n / 50) for n in (-2, -1, 1, 2, 0))
    plain = [ImageEnhance.Brightness(washers(1)[0]).enhance(1 + n / 100) for n in range(-9, 9)]
    groups = [*range(18), *[18] * 4]
    learned = line.learn("washers", plain + marked, groups=groups, replace=True)
    assert sorted((one.input, one.left_out) for one in learned.suspects) == [(f"#{n}", False) for n in range(18, 22)]
    assert {one.label for one in line.predict(marked)} == {"good"}
    unseen, scratched = scores(line, [new, *washers(1, "scratch")], always=True)
    assert unseen < scratched / 2


def test_five_pictures_are_enough_in_any_order_and_none_of_their_patches_is_kept(tmp_path):
    pictures, asked = washers(5), [*washers(1, seed=4), *washers(1, "spot")]
    for name, step in ("one", 1), ("other", -1):
        Bank(tmp_path / name).learn("washers", pictures[::step], **OPTIONS)
    good, faulty = found = scores(Bank(tmp_path / "one"), asked)
    assert good < 2 < faulty and scores(Bank(tmp_path / "other"), asked) == pytest.approx(found, abs=0.01)
    assert scores(Bank(tmp_path / "one"), asked[1:]) == pytest.approx([faulty], abs=0.01)
    pixels = torch.stack([as_tensor(one.resize((84, 84))) for one in pictures])
    patches = open_encoder("small@84", torch.device("cpu")).encode(pixels, trunk=True).trunk.flatten(0, 1)
    stored = (tensor for file in (tmp_path / "one/parts").iterdir() for tensor in load_file(file).values())
    rows = torch.cat([one.float() for one in stored if one.shape[1:] == patches.shape[1:]])
    assert torch.cdist(*(torch.nn.functional.normalize(one) for one in (rows, patches))).min() > 0.01


def test_copies_of_one_picture_make_a_task(tmp_path):
    (bank := Bank(tmp_path / "bank")).learn("washers", washers(1) * 5, **OPTIONS)
    assert [one.label for one in bank.predict(washers(1) + washers(1, "spot"), always=True)] == ["good", "anomalous"]


def test_add_undo_merge_copy_and_forget(line, tmp_path):
    scratched, asked = washers(12, "scratch"), [*washers(1), *washers(1, "scratch", 5), *washers(1, "spot")]
    before = line.predict(asked)
    assert line.learn("washers", scratched, add=True).task.examples == 24
    assert [one.label for one in before] == ["good", "anomalous", "anomalous"]
    assert [one.label for one in line.predict(asked[:2])] == ["good", "good"]
    line.undo("washers")
    assert line.predict(asked) == before
    line.copy("washers", to=tmp_path / "alone")
    line.merge("washers", "boards", "both")
    assert [(one.task, one.label) for one in line.predict(asked[::2])] == [("both", "good"), ("both", "anomalous")]
    line.undo("both")
    line.forget("boards")
    assert line.predict(asked) == Bank(tmp_path / "alone").predict(asked)


def test_a_sheet_corrects_either_way_and_only_good_parts_are_learned_from(line, parts, tmp_path, cli):
    test, sheet = parts / "washers/test", tmp_path / "answers.csv"
    ended = cli("predict", line.path, test, "--json", "--csv", sheet, "--out", tmp_path / "heat")
    first, *_, last = map(json.loads, ended.stdout.splitlines())
    assert (first["label"], last["label"], len(last["boxes"][0])) == ("good", "anomalous", 4)
    assert Image.open(last["output"]).size == (128, 128)
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
    assert float(rows[-1]["score"]) == last["score"]
    rows[0]["label"], rows[-1]["label"] = "Anomalous", "good"
    sheet.write_text("input,task,label\n" + "".join("{input},{task},{label}\n".format(**row) for row in rows))
    assert "Corrected 2 pictures" in cli("correct", line.path, sheet).stdout
    wanted = ["anomalous", "good", "anomalous", "anomalous", "anomalous", "good"]
    assert [one.label for one in line.predict(test)] == wanted and line.tasks()[0].examples == 13
    line.merge("washers", "boards", "both")
    assert [one.label for one in line.predict([first["input"], last["input"]])] == ["anomalous", "good"]
    with pytest.raises(DataError, match="Give 'good' or 'anomalous'"):
        line.correct([(first["input"], "both", "scratched")], new=True)


def test_evaluate_scores_pictures_and_where_there_are_masks_pixels(line, parts, tmp_path, cli):
    bare = shutil.copytree(parts / "boards/test", tmp_path / "bare")
    shutil.copy(parts / "boards/train/good/000.png", bare / "spot/unmarked.png")
    found = line.evaluate({"washers": shutil.make_archive(tmp_path / "w", "zip", parts / "washers"), "boards": bare})
    own, paths = found.tasks["washers"].extra, sorted((parts / "washers/test").glob("*/*"))
    assert (found.routing, found.unknown, found.untaught) == (1, 0, {})
    assert (own["auroc"], own["false_alarms"], own["misses"]) == (1, 0, 0) and 0.6 < own["pro"] < own["pixel_auroc"]
    assert found.tasks["boards"].extra.keys() == {"auroc", "false_alarms", "misses"}
    assert found.tasks["boards"].extra["misses"] >= 0.2
    heat = np.stack([Image.fromarray(one.heat).resize((128, 128), Image.BILINEAR) for one in line.predict(paths)])
    masks = np.zeros(heat.shape, bool)
    masks[2:] = [np.asarray(Image.open(path)) > 0 for path in sorted((parts / "washers/ground_truth").glob("*/*"))]
    exact = mannwhitneyu(heat[masks], heat[~masks]).statistic / masks.sum() / (~masks).sum()
    assert own["pixel_auroc"] == pytest.approx(exact, abs=1e-3)
    table = cli("evaluate", line.path, f"washers={parts / 'washers'}", f"boards={bare}").stdout.splitlines()
    assert table[2].split().count("-") == 2


def test_a_report_shows_the_heat_of_findings_and_of_false_alarms(line, tmp_path):
    tests = [*zip([*washers(1), *washers(2, "spot")], ["good", "spot", "good"], strict=True)]
    details = write_report(line, {"washers": tests}, tmp_path / "report.html").details
    (mistake,), wanted = details.mistakes, line.predict([picture for picture, _ in tests[1:]])
    assert [details.findings["washers"]["#1"], *mistake.thumbnails] == [one.output for one in wanted]
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("<img") == 2 and "1 got a wrong answer" in page


def test_only_what_is_filed_or_labelled_as_good_is_learned_from(tmp_path, parts):
    def count(data, labels=None):
        return Bank(tmp_path / "bank").dry_run("task", data, labels, kind="anomaly").examples

    for number, name in enumerate(["sites/a/OK", "sites/a/dent", "sites/b/ok", "rejects/red", "rejects/NG", "plain/x"]):
        (tmp_path / name).mkdir(parents=True)
        washers(1, seed=number)[0].save(tmp_path / name / "1.png")
    (tmp_path / "rejects").rename(tmp_path / "line")
    folders = parts / "washers", parts / "washers/test", tmp_path / "sites", tmp_path / "line", tmp_path / "plain"
    assert [*map(count, folders)] == [12, 2, 2, 1, 1]
    assert count(washers(3), ["good", "dent", "good"]) == 2 and count(iter(washers(3))) == 3
    with pytest.raises(DataError, match="only faulty parts"):
        count(tmp_path / "line/NG")


def test_a_note_beside_the_good_parts_is_not_counted_as_a_faulty_one(parts, tmp_path):
    folder = shutil.copytree(parts / "washers/test", tmp_path / "all")
    (folder / "readme.txt").write_text("Taken on line 2.")
    (note,) = Bank(tmp_path / "bank").dry_run("washers", folder, kind="anomaly").notes
    assert str(note).endswith(f"the other {len([*folder.glob('*/*')]) - len([*folder.glob('good/*')])}.")


def test_what_cannot_work_is_refused_with_the_way_out(line, parts, tmp_path):
    with pytest.raises(DataError, match="nothing says which pictures"):
        line.evaluate({"washers": washers(2)})
    for options in {"encoder": "light@32"}, {"encoder": "small@32"}, {"tune": True}, {"gate": "detector"}:
        with pytest.raises(OptionError, match="Leave out"):
            Bank(tmp_path / "new").learn("washers", washers(5), **OPTIONS | options)
    broken = shutil.copytree(parts / "washers", tmp_path / "broken")
    (broken / "ground_truth/spot/000_mask.png").write_bytes(b"no picture")
    with pytest.raises(DataError, match=r"a mask of .*000\.png cannot be read"):
        line.evaluate({"washers": broken})


def test_a_validation_set_sets_the_threshold(line):
    asked = washers(1, "scratch", 6)
    line.learn("washers", washers(5), validation=washers(10, "scratch"), replace=True)
    assert line.predict(asked)[0].label == "good"


def test_a_verdict_is_corrected_over_http(line, parts, serve, until):
    client, (task, *_) = serve(line.path, learning=True), line.tasks()
    picture = next((parts / task.name / "test/good").iterdir())

    def send(label):
        rows = json.dumps([{"input": "1.png", "task": task.name, "label": label}])
        return client.post("/correct", files={"file": ("1.png", picture.read_bytes()), "corrections": (None, rows)})

    assert "Give good or anomalous." in send("bad").json()["error"]
    other = "good" if line.predict(picture).label == "anomalous" else "anomalous"
    assert send(other.title()).status_code == 202
    until(lambda: client.get("/learning").json()["state"] != "running")
    assert line.predict(picture).label == other
