import json
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from benchmarks.faces import DAMAGES, write_tasks
from expertgate import Bank, BankError, DataError, drawings
from expertgate.kinds.restore import restorer
from expertgate.kinds.restore.crops import in_tiles


def clean(per_class, seed, size=(64, 64)):
    return [picture.resize(size) for picture, _ in drawings.draw("landscapes", per_class, seed)]


def damaged(task, pictures):
    random = np.random.default_rng(0)
    return [Image.fromarray(DAMAGES[task](np.asarray(picture), random).astype(np.uint8)) for picture in pictures]


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pairs")
    write_tasks(clean(5, 1), folder, "test")
    return write_tasks(clean(20, 0), folder, "train")


@pytest.fixture(scope="module")
def validation():
    """For each task of `_restorers` in turn, the numbers of the pairs that its gain was measured on."""
    return []


@pytest.fixture(scope="module")
def _restorers(tmp_path_factory, tasks, validation):
    def gain(net, column, lesson, rows, real=restorer.gain):
        validation.append(lesson.material.owners[rows].unique().tolist())
        return real(net, column, lesson, rows)

    bank = Bank(tmp_path_factory.mktemp("restore") / "bank")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(restorer, "gain", gain)
        for task, folder in tasks.items():
            bank.learn(task, folder, kind="restore", steps=50)
    return bank


@pytest.fixture
def bank(_restorers, tmp_path):
    return Bank(shutil.copytree(_restorers.path, tmp_path / "bank"))


def test_each_damage_is_routed_and_mended(_restorers, tasks):
    scores = _restorers.evaluate(tasks)
    assert scores.routing >= 0.95
    assert scores.tasks["reconstruct"].oracle_psnr == 100
    least = {"denoise": 2.5, "colorize": 7, "inpaint": 5.5}  # In dB. They gain about 3.4, 8.6 and 7 to 9.
    for task in _restorers.tasks()[1:]:
        found = scores.tasks[task.name]
        assert min(found.oracle_psnr - found.input_psnr, task.gain) > least[task.name]


def test_the_gain_is_what_evaluate_finds_on_the_validation_pairs(_restorers, tasks, validation):
    for task, numbers in zip(_restorers.tasks(), validation, strict=True):
        folder = tasks[task.name] / "train"
        pairs = [tuple(Image.open(folder / side / f"{one:05}.png") for side in ("input", "target")) for one in numbers]
        found = _restorers.evaluate({task.name: pairs}).tasks[task.name]
        assert found.oracle_psnr - found.input_psnr == pytest.approx(task.gain, abs=0.01)


def test_large_photos_are_told_apart_by_noise_that_shrinking_would_erase(tmp_path):
    bank, pictures, new = Bank(tmp_path / "bank"), clean(4, 0, (700, 600)), clean(2, 1, (1200, 800))
    for task in "reconstruct", "denoise":
        bank.learn(task, damaged(task, pictures), pictures, kind="restore", steps=1)
    for task in "reconstruct", "denoise":
        assert [route.task for route in bank.route(damaged(task, new), always=True)] == [task] * 4


@pytest.mark.parametrize("size", [(1, 1), (9, 70), (64, 64), (131, 77)])
def test_the_output_has_the_inputs_size_alone_or_in_a_batch(_restorers, size):
    noisy = damaged("denoise", clean(1, 2, size))
    output = _restorers.predict(noisy[0], task="denoise").output
    assert (output.size, output.mode) == (size, "RGB")
    assert output == _restorers.predict([*clean(1, 3), noisy[0]], task="denoise")[-1].output


@given(st.integers(1, 200), st.integers(1, 200))
def test_tiles_join_without_seams(height, width):
    picture = torch.randint(256, (3, height, width), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    assert torch.equal(in_tiles(lambda tiles: 255 - tiles.float(), picture), 255 - picture)


def test_out_overwrites_neither_an_input_nor_another_output(cli, _restorers, tmp_path, files):
    first, second = damaged("denoise", clean(1, 2))
    (tmp_path / "in" / "sub").mkdir(parents=True)
    for name, picture in ("a.png", first), ("a.bmp", second), ("sub/a.png", first), ("sub/b.png", second):
        picture.save(tmp_path / "in" / name)
    before = files(tmp_path / "in")

    ran = cli("predict", _restorers.path, tmp_path / "in", "--out", tmp_path / "in", "--json", "--always")

    lines = [json.loads(line) for line in ran.stdout.splitlines()]
    assert all(line.keys() == {"input", "task", "confidence", "novelty", "tasks", "output"} for line in lines)
    assert len({line["output"] for line in lines}) == len(lines) == 4
    assert before.items() < files(tmp_path / "in").items()
    for line in lines:
        assert np.array_equal(Image.open(line["output"]), _restorers.predict(line["input"], always=True).output)


def test_pairs_are_matched_by_name_and_faults_are_named_before_training(bank, tasks, tmp_path, files):
    data, before, stages = shutil.copytree(tasks["denoise"] / "train", tmp_path / "data"), files(bank.path), set()
    watched = Bank(bank.path, progress=lambda stage, *_: stages.add(stage))
    (data / "target" / "00003.png").rename(data / "target" / "other.png")
    with pytest.raises(DataError, match=r"input.00003\.png, .*target.other\.png"):
        watched.learn("new", data)
    (data / "target" / "other.png").rename(data / "target" / "00003.JPG")
    for name in "00001.png", "00037.png":
        Image.new("RGB", (64, 60)).save(data / "target" / name)
    with pytest.raises(DataError, match=r"00001\.png \(64 x 64, but its target is 64 x 60\), .*00037\.png"):
        watched.learn("new", data)
    assert ("training" in stages, files(bank.path)) == (False, before)

    for name in "00001.png", "00037.png", "notes.txt":
        (data / "target" / name).write_text("no picture")
    learned = bank.learn("new", data, steps=1)
    assert (learned.task.examples, len(learned.skipped)) == (38, 3)
    assert learned.overlaps[0].task == "denoise"


def test_a_column_that_is_read_from_stays_until_a_cascade(cli, bank, tasks, files):
    reader = bank.learn("reader", tasks["inpaint"], parents=["denoise"], steps=2).task
    assert reader.parents == ("denoise",)
    before = files(bank.path)
    for change in lambda: bank.forget("denoise"), lambda: bank.learn("denoise", tasks["denoise"], replace=True):
        with pytest.raises(BankError, match=r"read by .*'reader'"):
            change()
    assert files(bank.path) == before
    assert "Forgot 'reader'." in cli("forget", bank.path, "denoise", "--cascade", "--yes").stdout
    assert {"denoise", "reader"}.isdisjoint(task.name for task in bank.tasks())


def test_only_the_columns_that_are_read_from_are_copied_and_loaded(bank, tasks, tmp_path):
    picture = damaged("inpaint", clean(1, 2))[0]
    bank.learn("root", tasks["denoise"], parents=0, steps=5)
    bank.learn("leaf", tasks["inpaint"], parents=["root"], steps=5)
    wanted = bank.predict(picture, task="leaf").output
    assert [task.name for task in bank.copy("leaf", to=tmp_path / "copy")] == ["root", "leaf"]
    assert Bank(tmp_path / "copy").predict(picture, task="leaf").output == wanted

    for task in json.loads((bank.path / "bank.json").read_text())["tasks"][:4]:
        (bank.path / "parts" / f"{task['expert']['sha256']}.safetensors").unlink()
    assert Bank(bank.path).predict(picture, task="leaf").output == wanted


def test_parents_are_all_or_by_default_the_most_related_few(bank, tasks):
    few = bank.learn("few", tasks["inpaint"], steps=1)
    assert few.task.parents == tuple(few.relatedness)[:2]
    assert few.task.parents[0] == "inpaint"
    assert Bank(bank.path).predict(clean(1, 2)[0], task="few").output.size == (64, 64)
    assert len(bank.learn("all", tasks["colorize"], parents="all", steps=1).task.parents) == 5


def test_forgetting_a_column_gives_the_bank_that_never_had_it(bank, tasks, files):
    before = files(bank.path)
    bank.learn("more", tasks["inpaint"], steps=2)
    bank.forget("more")
    assert files(bank.path) == before


def test_a_column_that_would_harm_new_pictures_leaves_them_alone(bank):
    """The changes sum to nothing, so whichever picture is validated on, the others pull the opposite way."""
    pictures = [Image.new("RGB", (64, 64), (grey,) * 3) for grey in range(120, 125)]
    targets = [
        picture.point(lambda value, by=by: value + by)
        for picture, by in zip(pictures, [40, -60, 40, -60, 40], strict=True)
    ]
    learned = bank.learn("erratic", pictures, targets, steps=10).task
    assert (learned.gain, len(learned.parents)) == (0, 2)
    assert bank.predict(pictures[2], task="erratic").output.tobytes() == pictures[2].tobytes()


def test_pairs_are_not_taken_for_two_classes(tasks, tmp_path):
    with pytest.raises(BankError, match="kind='restore'"):
        Bank(tmp_path / "bank").learn("denoise", tasks["denoise"])


def test_the_papers_preset_takes_detectors_and_every_earlier_column(tasks, tmp_path):
    bank = Bank(tmp_path / "bank")
    bank.learn("colorize", tasks["colorize"], kind="restore", preset="paper", steps=1)
    assert bank.learn("denoise", tasks["denoise"], steps=1).task.parents == ("colorize",)
    assert json.loads((bank.path / "bank.json").read_text())["setup"]["gate"] == "detector"
    assert bank.evaluate({task: tasks[task] for task in ("colorize", "denoise")}).routing >= 0.95
