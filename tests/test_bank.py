import io
import shutil
import time
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from PIL import Image, ImageSequence

from expertgate import Bank, BankError, DataError, EncoderError, PictureError, drawings


def truth(path):
    return path.parts[-4], path.parts[-2]


def test_the_default_bank_answers_its_tasks_and_turns_strangers_away(default_bank, mixed):
    answers = dict(zip(mixed, Bank(default_bank.path).predict(mixed), strict=True))
    own = [
        (answer.task, answer.label) == truth(path) for path, answer in answers.items() if "landscapes" not in path.parts
    ]
    assert np.mean(own) >= 0.93
    for path, answer in answers.items():
        assert answer.input == str(path)
        assert sum(answer.tasks.values()) == pytest.approx(1, abs=1e-5)
        if "landscapes" in path.parts:
            assert (answer.task, answer.label, answer.confidence) == (None, None, 0)


def test_always_and_task_force_an_answer(bank, mixed):
    stranger = mixed[-1]
    assert bank.predict(stranger).task is None
    forced = bank.predict(stranger, always=True)
    assert forced.task == max(forced.tasks, key=forced.tasks.get)
    told = bank.predict(mixed[0], task="digits")
    assert (told.task, told.label in ("2", "4", "7"), told.novelty > 0.98) == ("digits", True, True)
    assert told.tasks["shapes"] > 0.9


def test_threshold_asks_every_expert_whose_gate_is_above_it(bank, mixed):
    bank.learn("twin", drawings.draw("shapes", 20, seed=7))
    answers = bank.predict(mixed[:24], threshold=0.1, always=True)
    assert sum(bool(answer.also) for answer in answers) >= 12
    for answer in answers:
        above = {task for task, probability in answer.tasks.items() if probability > 0.1}
        assert {other.task for other in answer.also} == above - {answer.task}
        assert all(other.label == bank.predict(answer.input, task=other.task).label for other in answer.also)


def test_route_gives_the_gates_decision_and_loads_no_expert(bank, mixed, caplog):
    with caplog.at_level("DEBUG", "expertgate"):
        routes = bank.route(mixed)
    assert "loading the expert" not in caplog.text
    assert [route.task for route in routes] == [answer.task for answer in bank.predict(mixed)]
    for route in routes:
        gate = route.tasks.get(route.task, 0)
        assert route.label is None and 0.8 * gate <= route.confidence <= gate


def test_a_route_bank_needs_no_labels(tmp_path, photos):
    bank = Bank(tmp_path / "bank")
    bank.learn("day", photos / "landscapes/train/day", kind="route", encoder="light")
    bank.learn("digits", photos / "digits")
    assert [(task.kind, task.classes, task.expert) for task in bank.tasks()] == [("route", (), None)] * 2
    answer = bank.predict(photos / "digits/test/2/000.png")
    assert (answer.task, answer.label) == ("digits", None)
    assert bank.predict(photos / "fabrics/test/dots/000.png").task is None
    scores = bank.evaluate({"day": photos / "landscapes/test/day", "digits": photos / "digits"})
    assert (scores.routing, scores.accuracy, scores.oracle) == (1, None, None)


def test_every_form_of_data_gives_the_same_bank(tmp_path, photos, files):
    folder = photos / "digits/test"
    paths = sorted(folder.glob("*/*"))
    labels = [path.parent.name for path in paths]
    arrays = np.stack([np.asarray(Image.open(path)) for path in paths])
    table = tmp_path / "labels.csv"
    table.write_text("Path;Label\r\n" + "".join(f"{p};{p.parent.name}\r\n" for p in paths), encoding="utf-8-sig")
    dataset = torch.utils.data.TensorDataset(
        torch.tensor(arrays).permute(0, 3, 1, 2) / 255, torch.tensor([*map(int, labels)])
    )
    forms = [(folder,), (table,), (paths, labels), (map(Image.open, paths), labels), (arrays, labels), (dataset,)]
    for number, form in enumerate(forms):
        Bank(tmp_path / str(number)).learn("digits", *form, encoder="light")
        assert files(tmp_path / str(number)) == files(tmp_path / "0")


def test_a_phone_photo_gives_the_clean_pictures_answer(default_bank, photos):
    clean = Image.open(photos / "digits/test/7/000.png")
    exif = Image.Exif()
    exif[0x0112] = 6
    photo = io.BytesIO()
    clean.resize((6000, 4000)).transpose(Image.Transpose.ROTATE_90).save(photo, "JPEG", exif=exif, quality=95)
    answers = default_bank.predict([clean, photo.getvalue()])
    assert [(answer.task, answer.label) for answer in answers] == [("digits", "7")] * 2


def test_unreadable_files_are_named_and_the_rest_go_on(bank, tmp_path):
    folder = drawings.save("landscapes", tmp_path / "data", 6)
    (folder / "day/cut.png").write_bytes((folder / "day/000.png").read_bytes()[:200])
    (folder / "day/notes.txt").write_text("hello")
    (folder / "day/.DS_Store").write_text("x")
    learned = bank.learn("landscapes", folder)
    broken = [str(folder / "day/cut.png"), str(folder / "day/notes.txt")]
    assert ([entry.input for entry in learned.skipped], learned.task.examples) == (broken, 12)
    answers = bank.predict(folder)
    assert [answer.input for answer in answers if answer.error] == broken
    assert [answer.task for answer in answers if not answer.error] == ["landscapes"] * 12
    with pytest.raises(PictureError, match=r"cut\.png"):
        bank.predict(broken[0])


def test_refusals_name_the_cause_and_leave_the_bank_as_it_was(bank, tmp_path, photos, files):
    hollow = drawings.save("landscapes", tmp_path / "hollow", 6)
    (hollow / "dusk").mkdir()
    unreadable = shutil.copytree(hollow, tmp_path / "unreadable")
    (unreadable / "dusk/x.jpg").write_bytes(b"")
    good, before = photos / "landscapes", files(bank.path)
    for error, message, task, data, options in [
        (BankError, "add=True .* replace=True", "shapes", good, {}),
        (BankError, "no task 'new' to add to", "new", good, {"add": True}),
        (BankError, "only one of them", "shapes", good, {"add": True, "replace": True}),
        (BankError, "kind is classify", "new", good, {"kind": "route"}),
        (BankError, "no kind 'sort'", "new", good, {"kind": "sort"}),
        (BankError, "no gate 'magic'", "new", good, {"gate": "magic"}),
        (BankError, "encoder is light@64", "new", good, {"encoder": "light@96"}),
        (BankError, "needs a name", " ", good, {}),
        (BankError, "control character", "a\nb", good, {}),
        (EncoderError, "no model 'nonesuch'", "new", good, {"encoder": "nonesuch"}),
        (DataError, "does not exist", "new", tmp_path / "missing", {}),
        (DataError, "dusk", "new", hollow, {}),
        (DataError, "'dusk' .* no readable picture", "shapes", unreadable, {"replace": True}),
        (DataError, "too few pictures .* at least 5", "new", list(drawings.draw("shapes", 1)), {}),
    ]:
        with pytest.raises(error, match=message) as raised:
            bank.learn(task, data, **options)
        assert "\n" not in str(raised.value)
    assert files(bank.path) == before


def test_a_failed_first_learn_makes_no_folder(tmp_path):
    with pytest.raises(DataError):
        Bank(tmp_path / "bank").learn("few", drawings.draw("shapes", 1), encoder="light")
    assert not (tmp_path / "bank").exists()
    with pytest.raises(BankError, match="no bank at"):
        Bank(tmp_path / "bank").predict("x.jpg")


def test_five_examples_a_class_are_enough(tmp_path, photos):
    bank = Bank(tmp_path / "bank")
    for task in "shapes", "digits":
        bank.learn(task, drawings.draw(task, 5))
    scores = bank.evaluate({task: photos / task for task in ("shapes", "digits")})
    assert scores.accuracy >= 0.9 and scores.unknown <= 0.1 and scores.calibration_error <= 0.12
    assert {answer.task for answer in bank.predict(photos / "landscapes/test")} == {None}


def test_a_small_class_beside_large_ones_is_found_and_not_turned_away(tmp_path):
    pairs = [
        *(p for p in drawings.draw("digits", 200) if p[1] != "4"),
        *(p for p in drawings.draw("digits", 4) if p[1] == "4"),
    ]
    bank = Bank(tmp_path / "bank")
    bank.learn("digits", pairs, encoder="light")
    answers = bank.predict([picture for picture, label in drawings.draw("digits", 30, seed=1) if label == "4"])
    assert np.mean([answer.label == "4" for answer in answers]) >= 0.85


def test_one_class_works_and_so_does_a_class_of_one_among_others(bank, photos):
    day = [pair for pair in drawings.draw("landscapes", 10) if pair[1] == "day"]
    bank.learn("views", day)
    assert bank.predict(photos / "landscapes/test/day/000.png").label == "day"
    assert bank.predict(photos / "landscapes/test/night/000.png").task is None
    learned = bank.learn("views", [photos / "landscapes/train/night/000.png"], ["night"], add=True)
    assert (learned.task.classes, learned.task.examples) == (("day", "night"), 11)
    assert bank.predict(photos / "landscapes/test/night/000.png", always=True).label == "night"


def test_copies_of_one_picture_are_learned_and_recognised(bank, mixed):
    picture = Image.open(mixed[-1])
    bank.learn("same", [picture] * 6, ["it"] * 6)
    assert bank.predict(picture).task == "same"
    assert bank.predict(mixed[0]).task == "shapes"


@pytest.mark.parametrize("split", ["examples", "classes"])
def test_add_lands_where_learning_at_once_does(tmp_path, split):
    pairs = [pair for task in ("shapes", "digits", "fabrics") for pair in drawings.draw(task, 40)]
    tests = [pair for task in ("shapes", "digits", "fabrics") for pair in drawings.draw(task, 25, seed=1)]
    parts = [pairs[start::3] for start in range(3)] if split == "examples" else [pairs[:80], pairs[80:200], pairs[200:]]
    once, grown = Bank(tmp_path / "once"), Bank(tmp_path / "grown")
    once.learn("all", pairs, encoder="light")
    for number, part in enumerate(parts):
        Bank(grown.path).learn("all", part, encoder="light", add=number > 0)
    assert (grown.tasks()[0].examples, set(grown.tasks()[0].classes)) == (360, set(once.tasks()[0].classes))
    wanted, found = once.evaluate({"all": tests}), grown.evaluate({"all": tests})
    assert found.accuracy == pytest.approx(wanted.accuracy, abs=0.005)
    assert found.unknown <= 0.05
    assert {answer.task for answer in grown.predict([p for p, _ in drawings.draw("landscapes", 5)])} == {None}


def test_replace_starts_again_in_the_same_place(bank, photos):
    bank.learn("digits", photos / "landscapes", replace=True)
    assert [(task.name, task.examples) for task in bank.tasks()] == [("shapes", 60), ("digits", 40), ("fabrics", 60)]
    assert bank.predict(photos / "landscapes/test/day/000.png").label == "day"
    assert bank.predict(photos / "digits/test/2/000.png").task is None


def test_learn_says_how_much_it_takes_from_an_old_task(bank, photos):
    apart = bank.learn("landscapes", photos / "landscapes")
    assert (apart.overlaps, apart.routing, apart.task.accuracy) == ((), 1, pytest.approx(1))
    (overlap,) = bank.learn("twin", drawings.draw("digits", 20, seed=7)).overlaps
    taken = 1 - bank.evaluate({"digits": list(drawings.draw("digits", 40, seed=8))}).routing
    assert overlap.task == "digits"
    assert taken > 0.25
    assert overlap.takes == pytest.approx(taken, abs=0.1)  # Two standard errors of 120 pictures.


def test_evaluate_counts_what_predict_answers(bank, photos):
    bank.learn("twin", drawings.draw("shapes", 20, seed=7))
    evaluation = bank.evaluate({"shapes": photos / "shapes", "digits": photos / "digits/test"})
    paths = sorted((photos / "shapes/test").glob("*/*"))
    forced, told = bank.predict(paths, always=True), bank.predict(paths, task="shapes")
    scores = evaluation.tasks["shapes"]
    assert 0 < scores.routing == np.mean([answer.task == "shapes" for answer in forced]) < 1
    assert scores.accuracy == np.mean([(a.task, a.label) == truth(p) for a, p in zip(forced, paths, strict=True)])
    assert scores.oracle == np.mean([a.label == p.parent.name for a, p in zip(told, paths, strict=True)])
    assert scores.unknown == np.mean([answer.task is None for answer in bank.predict(paths)])
    assert evaluation.accuracy == pytest.approx((scores.accuracy + evaluation.tasks["digits"].accuracy) / 2)
    assert evaluation.routed["shapes"]["twin"] == sum(answer.task == "twin" for answer in forced)
    assert sum(c.count for c in evaluation.confusions if c.task == "shapes") == round(24 * (1 - scores.accuracy))
    with pytest.raises(DataError, match="belongs to that task"):
        bank.evaluate({"shapes": photos / "digits"})


def test_calibration_error_is_the_gap_between_confidence_and_accuracy(default_bank, photos):
    paths = sorted((photos / "fabrics/test/dots").iterdir())
    confidence = np.mean([answer.confidence for answer in default_bank.predict(paths, always=True)])
    mislabelled = default_bank.evaluate({"fabrics": [(path, "checks") for path in paths]})
    assert (mislabelled.accuracy, mislabelled.calibration_error) == (0, pytest.approx(confidence, abs=1e-4))


def test_names_stay_names(bank, tmp_path):
    names = ["../x", "CON", "=1+1", "Birds", "birds", "caf\u00e9"]
    for seed, name in enumerate(names):
        bank.learn(name, drawings.draw("landscapes", 3, seed))
    assert [task.name for task in bank.tasks()][3:] == names
    assert [path.name for path in tmp_path.iterdir()] == ["bank"]
    assert bank.forget(unicodedata.normalize("NFD", "caf\u00e9")).task == "caf\u00e9"


def test_an_open_bank_follows_another_writer(bank, mixed):
    answers = bank.stream([mixed[0]] * 32 + [mixed[24]])
    assert next(answers).task == "shapes"
    Bank(bank.path).forget("digits")
    assert list(answers)[-1].task is None
    assert "digits" not in bank.predict(mixed[0]).tasks


def test_two_writers_both_land_while_a_reader_reads(bank, mixed):
    with ThreadPoolExecutor(3) as threads:
        jobs = [threads.submit(bank.learn, f"new {seed}", drawings.draw("landscapes", 5, seed)) for seed in range(2)]
        read = threads.submit(lambda: {bank.predict(mixed[0]).task for _ in range(10)})
    assert {job.result().task.name for job in jobs} < {task.name for task in bank.tasks()}
    assert read.result() == {"shapes"}


def test_a_bank_with_every_task_forgotten_is_as_new(bank, photos):
    for task in bank.tasks():
        bank.forget(task.name)
    with pytest.raises(BankError, match="has no tasks"):
        bank.predict(photos)
    assert bank.learn("views", photos / "landscapes", kind="route", encoder="light@96").task.kind == "route"


def test_pictures_are_read_only_as_they_are_answered(bank, mixed):
    endless = (mixed[0] for _ in iter(int, 1))
    assert next(bank.stream(endless)).task == "shapes"


def test_progress_is_reported(bank, photos):
    seen = []
    Bank(bank.path, progress=lambda *report: seen.append(report)).learn("landscapes", photos / "landscapes")
    assert [report for report in seen if report[0] == "encoding"] == [("encoding", done, 40) for done in (0, 32, 40)]


def test_a_missing_device_is_refused(tmp_path):
    with pytest.raises(EncoderError, match=r"'cuda:99' is not available.*cpu"):
        Bank(tmp_path, device="cuda:99")


@pytest.mark.parametrize("device", ["cuda", "mps"])
def test_an_accelerator_gives_the_cpus_answers(default_bank, mixed, device):
    if not (torch.cuda.is_available() if device == "cuda" else torch.backends.mps.is_available()):
        pytest.skip(f"no {device} device")
    cpu, other = (Bank(default_bank.path, device=name).predict(mixed[:72], always=True) for name in ("cpu", device))
    assert np.mean([(a.task, a.label) == (b.task, b.label) for a, b in zip(cpu, other, strict=True)]) >= 0.98


@pytest.mark.parametrize("form", ["array", "tensor", "image"])
def test_an_iterator_may_use_one_buffer_for_every_picture(bank, tmp_path, files, form):
    pairs = [*drawings.draw("shapes", 3, seed=4), *drawings.draw("digits", 3, seed=4)]

    def camera():
        image, array = Image.new("RGB", pairs[0][0].size), np.array(pairs[0][0])
        for picture, label in pairs:
            image.paste(picture)
            array[:] = picture
            yield {"array": array, "tensor": torch.from_numpy(array), "image": image}[form], label

    assert bank.predict(picture for picture, _ in camera()) == bank.predict([picture for picture, _ in pairs])
    for name, data in ("live", camera()), ("listed", pairs):
        Bank(tmp_path / name).learn("both", data, encoder="light")
    assert files(tmp_path / "live" / "parts") == files(tmp_path / "listed" / "parts")


def test_the_pages_of_a_tiff_are_answered_one_by_one(bank, tmp_path):
    pictures, labels = zip(*drawings.draw("shapes", 2, seed=4), strict=True)
    pictures[0].save(tmp_path / "pages.tiff", save_all=True, append_images=pictures[1:])
    with Image.open(tmp_path / "pages.tiff") as pages:
        found = bank.predict(ImageSequence.Iterator(pages), always=True)
    assert [one.label for one in found] == [one.label for one in bank.predict(pictures, always=True)]
    assert {one.label for one in found} == set(labels)


def test_a_few_added_pictures_can_show_an_overlap(bank):
    twos = [picture for picture, label in drawings.draw("digits", 10, seed=4) if label == "2"]
    learned = bank.learn("shapes", twos, ["two"] * 10, add=True)
    assert ([overlap.task for overlap in learned.overlaps], learned.routing) == (["digits"], None)


def test_python_values_of_the_usual_types_are_taken(bank, photos, monkeypatch):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(photos))
    bank = Bank(bank.path, device=torch.device("cpu"))
    bank.learn("views", "~/landscapes", expert="column", steps=np.int64(3), seed=np.int64(1))
    assert len(bank.predict("~/landscapes/test")) == 16
    assert bank.predict("~/landscapes/test/day/000.png", always=True).task == "views"


@pytest.mark.usefixtures("fresh_encoders")
def test_threads_that_answer_at_once_leave_every_core_in_use(default_bank, mixed):
    cores = torch.get_num_threads()

    def answer(delay):
        time.sleep(delay)
        default_bank.predict(mixed[:8])
        return torch.get_num_threads()

    torch.set_num_threads(2)
    try:
        answer(0)
        with ThreadPoolExecutor(3) as threads:
            assert list(threads.map(answer, [0, 0.05, 0.1])) == [2] * 3
    finally:
        torch.set_num_threads(cores)


@pytest.mark.parametrize("way", ["copied", "saved again", "added again", "a burst added"])
def test_copies_of_its_pictures_do_not_make_a_task_turn_new_ones_away(tmp_path, way):
    pictures, new = ([one for one, label in drawings.draw("shapes", 12, seed) if label == "star"] for seed in (0, 1))
    lessons = {
        "copied": [pictures + pictures[:10]],
        "saved again": [pictures + [picture.resize((120, 120)) for picture in pictures]],
        "added again": [pictures, pictures + new[:2]],
        "a burst added": [pictures, [new[0].point(lambda value, by=by: value + by) for by in range(14)]],
    }
    bank = Bank(tmp_path / "bank")
    for number, lesson in enumerate(lessons[way]):
        bank.learn("stars", lesson, kind="route", encoder="light", add=number > 0)
    assert sum(route.task is None for route in bank.route(new[2:])) <= 1
    assert {route.task for route in bank.route([one for one, _ in drawings.draw("landscapes", 3)])} == {None}


def test_pictures_and_labels_may_come_as_two_arrays(bank):
    pictures, labels = zip(*drawings.draw("shapes", 4, seed=4), strict=True)
    assert bank.evaluate({"shapes": (np.stack(pictures), np.array(labels))}) == bank.evaluate(
        {"shapes": zip(pictures, labels, strict=True)}
    )


def test_options_of_the_wrong_type_are_named(bank, mixed):
    for options in {"threshold": "0.1"}, {"always": "no"}:
        with pytest.raises(BankError, match=next(iter(options))):
            bank.predict(mixed[0], **options)
    with pytest.raises(BankError, match="megabytes"):
        Bank(bank.path, memory="1GB")
