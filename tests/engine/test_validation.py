"""What `learn` says of a task is true of new objects."""

import json
from itertools import count
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageChops
from PIL.PngImagePlugin import PngInfo

from expertgate import Bank, DataError, drawings
from expertgate.errors import OptionError

SHOTS = 5


@pytest.fixture(scope="module")
def teach(tmp_path_factory):
    """A new bank with one task, which is taught each lesson in turn."""
    folder, numbers = tmp_path_factory.mktemp("banks"), count()

    def teach(first, *later, **options):
        bank = Bank(folder / str(next(numbers)))
        bank.learn("task", first, encoder="light", **options)
        for lesson in later:
            bank.learn("task", lesson, add=True)
        return bank

    return teach


@pytest.fixture(scope="module")
def bursts():
    """Five shots each of 24 objects. The labels are arbitrary, so on new objects any answer is right half the time."""
    objects = [picture for picture, _ in drawings.draw("shapes", 8)]
    Random(0).shuffle(objects)
    return [(ImageChops.offset(one, shot), "ab"[at % 2]) for at, one in enumerate(objects) for shot in range(SHOTS)]


def save(pairs, folder, name, exif=lambda at: b""):
    for at, (picture, label) in enumerate(pairs):
        (path := folder / label / name(at)).parent.mkdir(parents=True, exist_ok=True)
        picture.save(path, exif=exif(at))
    return folder


def unknown(bank, pictures):
    return np.mean([one.task is None for one in bank.route(pictures)])


def test_shots_of_one_object_are_found_and_validated_together(teach, bursts):
    (task,) = teach(bursts).tasks()
    assert 16 <= task.groups <= 24
    assert task.accuracy_interval[0] < 0.5 < task.accuracy_interval[1]
    assert task.accuracy < 0.8 < teach(bursts, groups=range(len(bursts))).tasks()[0].accuracy_interval[0]


def test_new_objects_are_let_in_by_a_task_that_was_taught_in_bursts(teach, bursts):
    assert unknown(teach(bursts), [picture for picture, _ in drawings.draw("shapes", 15, seed=1)]) <= 0.08


def test_groups_are_named_in_python_by_a_pattern_or_in_a_table(teach, tmp_path, cli):
    pairs = [*drawings.draw("shapes", 12)]
    folder = save(pairs, tmp_path / "photos", lambda at: f"part{at // 4}_{at}.png")
    rows = (f"{path.relative_to(folder)},{path.parent.name},{path.name[:5]}\n" for path in folder.glob("*/*"))
    (table := folder / "labels.csv").write_text("path,label,group\n" + "".join(rows))
    named = teach(pairs, groups=[at // 4 for at in range(36)]).tasks()[0]
    assert named.groups == teach(table).tasks()[0].groups == 9
    table.unlink()
    said = cli("learn", tmp_path / "bank", "task", folder, "--encoder", "light", "--group", r"part\d+").stdout
    assert "9 independent groups" in said
    (listed,) = json.loads(cli("tasks", tmp_path / "bank", "--json").stdout)
    assert listed["accuracy_interval"] == list(named.accuracy_interval)
    assert np.ptp(named.accuracy_interval) > np.ptp(teach(pairs, groups=range(36)).tasks()[0].accuracy_interval)


def test_sub_folders_and_capture_times_join_pictures_that_look_unlike(teach, tmp_path):
    def taken(at):
        exif = Image.Exif()
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"2026:05:01 10:{at // 4:02}:{at % 4:02}"
        return exif

    random = np.random.default_rng(0)
    pairs = [
        (Image.fromarray(random.integers(256, size=(4, 4, 3), dtype=np.uint8)), "abc"[at // 12]) for at in range(36)
    ]
    assert teach(pairs).tasks()[0].groups > 24
    assert teach(save(pairs, tmp_path / "a", lambda at: f"{at // 4}/{at}.png")).tasks()[0].groups <= 9
    assert teach(save(pairs, tmp_path / "b", lambda at: f"{at}.jpg", taken)).tasks()[0].groups <= 9


def test_a_validation_set_takes_the_place_of_the_folds(teach, tmp_path):
    train = drawings.save("shapes", tmp_path / "photos" / "train", 8)
    swapped = {"circle": "star", "star": "circle", "triangle": "triangle"}
    held = [(picture, swapped[label]) for picture, label in drawings.draw("shapes", 8, seed=1)]
    assert teach(train).tasks()[0].accuracy > 0.7
    (task,) = teach(train, validation=held).tasks()
    assert (task.examples, task.accuracy < 0.45) == (24, True)
    save(held, train.with_name("val"), lambda at: f"{at}.png")
    assert teach(train.parent).tasks()[0].accuracy == task.accuracy


def test_a_validation_set_that_can_show_nothing_is_refused(teach):
    pairs = [*drawings.draw("shapes", 8)]
    with pytest.raises(DataError, match="0 pictures that the task does not learn from"):
        teach(pairs, validation=pairs)
    with pytest.raises(DataError, match="belong together"):
        teach(pairs, validation=drawings.draw("digits", 8))
    with pytest.raises(OptionError, match="only one"):
        teach(pairs, groups=range(24), group="a")


@settings(max_examples=3)
@given(random=st.randoms(use_true_random=True), shots=st.sampled_from([1, 2, SHOTS]))
def test_a_task_depends_on_the_set_of_its_examples(teach, bursts, random, shots):
    pairs, asked = random.sample(bursts, 12 * shots + 12), [picture for picture, _ in drawings.draw("shapes", 3, 1)]
    first, second = teach(pairs), teach(random.sample(pairs, len(pairs)))
    assert first.tasks()[0].groups == second.tasks()[0].groups
    assert first.tasks()[0].accuracy == pytest.approx(second.tasks()[0].accuracy, abs=1e-4)
    for one, other in zip(*(bank.predict(asked, always=True) for bank in (first, second)), strict=True):
        assert (one.label, one.novelty) == (other.label, pytest.approx(other.novelty, abs=1e-3))


@settings(max_examples=3)
@given(random=st.randoms(use_true_random=True), by_class=st.booleans())
def test_a_task_taught_in_pieces_is_the_task_taught_at_once(teach, mixed, random, by_class):
    pairs = [*drawings.draw("fabrics", 20, seed=random.randrange(100))]
    pairs = pairs if by_class else random.sample(pairs, 60)
    once, pieced = teach(pairs), teach(*random.sample([pairs[:20], pairs[20:40], pairs[40:]], 3))
    assert pieced.tasks()[0].accuracy == pytest.approx(once.tasks()[0].accuracy, abs=0.05)
    assert unknown(pieced, mixed[::2]) == pytest.approx(unknown(once, mixed[::2]), abs=0.05)


def test_classes_that_could_not_be_tried_are_named_and_count_as_wrong(tmp_path, cli):
    folder = save([*drawings.draw("fabrics", 10), *drawings.draw("digits", 1)], tmp_path / "a", lambda at: f"{at}.png")
    said = cli("learn", tmp_path / "bank", "task", folder, "--encoder", "light").stdout
    (task,) = Bank(tmp_path / "bank").tasks()
    assert task.untried == ("2", "4", "7") and "could not be tried: 2, 4" in said
    assert (task.accuracy, task.accuracy_interval[1]) == (pytest.approx(0.5, abs=0.05), 1)
    assert task.picture_accuracy == pytest.approx(30 / 33, abs=0.09)


def test_one_picture_under_a_new_name_claims_only_its_likenesses(teach):
    asked = [*drawings.draw("shapes", 20, seed=1)]
    bank, (stray, _) = teach([*drawings.draw("shapes", 20)]), next(drawings.draw("shapes", 1, seed=2))
    before = bank.evaluate({"task": asked}).accuracy
    bank.learn("task", [(stray, "cirlce")], add=True)
    assert bank.evaluate({"task": asked}).accuracy >= before - 0.02
    assert {one.label for one in bank.predict([stray, stray.resize((100, 100))])} == {"cirlce"}


def test_evaluate_names_both_accuracies_and_counts_groups(bank):
    circles, stars = ([pair for pair in drawings.draw("shapes", 9, 1) if pair[1] == one] for one in ("circle", "star"))
    scores = bank.evaluate({"shapes": [*circles, (circles[0][0], "star")]})
    assert scores.balanced_accuracy == pytest.approx(scores.accuracy / 0.9 / 2)
    once, repeated = (bank.evaluate({"shapes": (circles + stars) * times}) for times in (1, 4))
    assert (repeated.pictures, repeated.groups <= 18) == (72, True)
    assert max(once.accuracy_interval[0], repeated.accuracy_interval[0]) < 0.8  # 72 trials would give 0.93.


def test_a_validation_set_that_lacks_classes_cannot_set_the_threshold(teach, tmp_path):
    train = drawings.save("fabrics", tmp_path / "train", 8)
    stripes = [pair for pair in drawings.draw("fabrics", 12, seed=1) if pair[1] == "stripes"]
    with pytest.raises(DataError, match="checks, dots"):
        teach(train, validation=stripes)
    save(stripes, tmp_path / "val", lambda at: f"{at}.png")
    assert teach(tmp_path).tasks()[0].untried == ()


def test_the_same_validation_set_does_not_count_twice(teach):
    held = [*drawings.draw("fabrics", 5, seed=1)]
    bank = teach(drawings.draw("fabrics", 8), validation=held)
    before = bank.tasks()[0].accuracy_interval
    after = bank.learn("task", drawings.draw("fabrics", 3, seed=2), add=True, validation=held).task.accuracy_interval
    assert after == pytest.approx(before, abs=0.03)


def test_classes_of_one_group_each_still_let_their_pictures_in(teach):
    pairs = [*drawings.draw("fabrics", 10), *[*drawings.draw("digits", 2)][:2]]
    bank = teach(pairs, groups=[label for _, label in pairs[:30]] + [1, 2])
    assert bank.tasks()[0].untried == ("checks", "dots", "stripes")
    assert unknown(bank, [picture for picture, _ in drawings.draw("fabrics", 8, seed=1)]) <= 0.1


def test_a_note_in_a_picture_is_no_capture_time(teach, tmp_path):
    folder, note = drawings.save("fabrics", tmp_path, 3), PngInfo()
    note.add_text("taken", "yesterday")
    next(drawings.draw("fabrics", 1, seed=1))[0].save(folder / "checks" / "noted.png", pnginfo=note)
    assert teach(folder).tasks()[0].examples == 10


def test_the_kinds_within_an_unlabelled_task_are_not_taken_for_bursts(teach, photos):
    bank = teach(photos / "shapes", kind="route")
    assert unknown(bank, photos / "landscapes" / "test") > 0.9
    assert unknown(bank, photos / "shapes" / "test") < 0.1
