import json
import shutil
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFilter, ImageOps

from expertgate import Bank, BankError, DataError, PictureError
from expertgate.drawings import film
from expertgate.encoders.encoder import open_encoder
from expertgate.kinds.forecast.filtering import filter_locally
from expertgate.kinds.forecast.finding import find_clips, read_clips
from expertgate.kinds.forecast.forecaster import split_windows
from expertgate.kinds.forecast.reading import encode_footage
from expertgate.training.lesson import Context

DOMAINS = ("landscapes", "digits")


def save(frames, folder):
    folder.mkdir(parents=True)
    for number, frame in enumerate(frames, start=8):  # 8, 9, 10: not in the order of text.
        frame.save(folder / f"{number}.png")
    return folder


@pytest.fixture(scope="module")
def forecasters(tmp_path_factory):
    bank = Bank(tmp_path_factory.mktemp("forecast") / "bank")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("expertgate.kinds.forecast.reading.COPIES_A_FRAME", 2)
        for domain in DOMAINS:
            bank.learn(domain, [film(domain, 12, seed) for seed in range(3)], kind="forecast", steps=8)
    return bank


def test_local_filtering_and_its_gradient_are_those_of_a_plain_loop():
    random = torch.Generator().manual_seed(0)
    frames, weights = torch.rand(2, 2, 3, 4, 6, generator=random)
    logits = torch.randn(2, 4, 25, 6, generator=random, requires_grad=True)
    filters, wanted = logits.softmax(dim=2), torch.zeros_like(frames)
    for y, x, i, j in product(range(4), range(6), range(5), range(5)):
        source = frames[:, :, min(max(y + i - 2, 0), 3), min(max(x + j - 2, 0), 5)]
        wanted[:, :, y, x] += filters[:, y, 5 * i + j, x, None] * source
    output, found = filter_locally(frames, logits)
    torch.testing.assert_close((output, found.flatten(2, 3)), (wanted, filters))
    torch.testing.assert_close(*(torch.autograd.grad(one, logits, weights) for one in (output, wanted)))


@given(
    st.lists(st.integers(6, 400), min_size=1, max_size=20).filter(lambda lengths: sum(lengths) - 5 * len(lengths) > 11)
)
def test_validation_frames_are_never_trained_on(lengths):
    clips = torch.arange(sum(lengths)).split(lengths)
    validation, rest = (
        {start + at for start in starts.tolist() for at in range(6)}
        for starts in split_windows(torch.cat([frames[:-5] for frames in clips]))
    )
    assert validation and rest and validation.isdisjoint(rest)


def test_no_window_crosses_two_clips():
    clips = read_clips([film("shapes", length) for length in (9, 6, 12)], None, split="train")
    lesson = encode_footage(clips, Context(open_encoder("light@32", torch.device("cpu"))))
    assert lesson.material.windows.tolist() == [0, 1, 2, 3, 9, *range(15, 22)]


def test_new_clips_are_routed_and_forecast_better_than_by_repeating(forecasters):
    scores = forecasters.evaluate({domain: film(domain, 8, seed=5) for domain in DOMAINS})
    assert (scores.pictures, scores.routing) == (6, 1)
    assert all(found.l1 < 0.7 * found.input_l1 for found in scores.tasks.values())
    assert [(task.examples, task.source) for task in forecasters.tasks()] == [(36, None), (36, "landscapes")]


def test_training_lowers_the_error(tmp_path):
    gains = [
        Bank(tmp_path / str(steps)).learn("t", film("digits", 20), kind="forecast", encoder="light", steps=steps)
        for steps in (1, 25)
    ]
    assert gains[1].task.gain > gains[0].task.gain + 0.5


def test_a_domain_filmed_in_another_light_is_known_and_other_video_is_not(forecasters):
    def dusk(frame):
        return ImageOps.colorize(frame.convert("L").filter(ImageFilter.GaussianBlur(1.5)), "navy", "orange").rotate(15)

    assert forecasters.predict([dusk(frame) for frame in film("digits", 3, seed=7)]).task == "digits"
    for frames in film("fabrics", 3), [Image.new("RGB", (64, 64))] * 3:
        assert forecasters.predict(frames).task is None


@pytest.mark.parametrize(("size", "mode"), [((1, 1), "RGB"), ((64, 64), "L"), ((301, 77), "RGB")])
def test_outputs_have_the_inputs_size_alone_or_in_a_batch(forecasters, size, mode):
    clip = [frame.resize(size).convert(mode) for frame in film("digits", 4)]
    output = forecasters.predict(clip, task="digits").output
    assert [frame.size for frame in output] == [size] * 3
    assert output == forecasters.predict([film("digits", 3), np.stack(clip[1:])], task="digits")[1].output


def test_a_stream_is_answered_as_it_comes_and_switches_with_the_scene(forecasters):
    given, buffer = [], np.empty((128, 128, 3), np.uint8)

    def camera():
        for frame in film("landscapes", 12) + film("digits", 10):
            given.append(frame)
            buffer[:] = frame
            yield buffer

    answers = [(len(given), answer) for answer in forecasters.follow(camera(), always=True)]
    assert [count for count, _ in answers] == list(range(3, 23))
    assert [answer.task for _, answer in answers[:12]] == ["landscapes"] * 12
    assert [answer.task for _, answer in answers[15:]] == ["digits"] * 5
    assert answers[-1][1].output == forecasters.predict(given).output


def test_the_command_line_writes_a_folder_for_each_clip(forecasters, cli, tmp_path):
    frames, out = film("digits", 4), tmp_path / "out"
    save(frames, tmp_path / "clips" / "a.1")
    save(frames[:2], tmp_path / "clips" / "short")
    ran = cli("predict", forecasters.path, tmp_path / "clips", "--json", "--out", out)
    good, short = map(json.loads, ran.stdout.splitlines())
    assert (ran.returncode, good["task"], good["output"]) == (1, "digits", str(out / "a.1"))
    written = [Image.open(file).tobytes() for file in sorted((out / "a.1").iterdir())]
    assert written == [frame.tobytes() for frame in forecasters.predict(frames).output]
    assert (short["input"], "needs 3 frames" in short["error"]) == (str(tmp_path / "clips" / "short"), True)


def test_faulty_clips_are_named(forecasters, tmp_path):
    frames = film("digits", 18)
    mixed = save([*frames[:7], frames[7].resize((50, 40))], tmp_path / "data" / "mixed")
    cut = save(frames, tmp_path / "data" / "cut")
    (cut / "25.png").write_bytes((cut / "25.png").read_bytes()[:200])
    with pytest.raises(PictureError, match=r"15\.png is 50 x 40, but"):
        forecasters.predict(mixed)
    with pytest.raises(PictureError, match="needs 3 frames, and this has 1"):
        forecasters.predict(frames[0])
    bank = Bank(shutil.copytree(forecasters.path, tmp_path / "bank"))
    with pytest.raises(DataError, match=r"25\.png: the picture is cut off"):
        bank.learn("new", tmp_path / "data")
    with pytest.raises(DataError, match="17 frames or more"):
        bank.learn("new", frames[:16])
    with pytest.raises(BankError, match="replace=True"):
        bank.learn("digits", frames, add=True)
    save(frames[:17], tmp_path / "data" / "whole")
    learned = bank.learn("new", tmp_path / "data", steps=1, sources=0)
    assert (learned.task.examples, learned.task.source) == (17, None)
    assert [entry.input for entry in learned.skipped] == [str(cut), str(mixed)]


@pytest.mark.parametrize("size", [(64, 64), (320, 180)])
def test_a_still_scene_is_returned_unchanged(forecasters, size):
    frame = film("landscapes", 1)[0].resize(size)
    assert [one.tobytes() for one in forecasters.predict([frame] * 3, task="digits").output] == [frame.tobytes()] * 3


def textured():
    noise = np.random.default_rng(0).integers(256, size=(2, 100, 130), dtype=np.uint8)
    coarse, fine = Image.fromarray(noise[0, :12, :16]), Image.fromarray(noise[1])
    return Image.blend(coarse.resize((520, 400)), fine.resize((520, 400)), 0.4)


def test_the_fine_detail_of_large_frames_moves_with_them(forecasters):
    """Two pixels a frame are a quarter of one of the network's."""
    scores = forecasters.evaluate({"digits": [textured().crop((x, 0, x + 480, 360)) for x in range(0, 12, 2)]})
    assert scores.oracle_l1 < 0.6 * scores.input_l1


def test_a_fixed_cameras_background_stays_sharp(forecasters):
    frames = [textured() for _ in range(3)]
    for number, frame in enumerate(frames):
        frame.paste(255, (20 + 8 * number, 20, 80 + 8 * number, 80))
    last = np.asarray(forecasters.predict(frames, task="digits").output[-1].convert("L"))
    assert np.array_equal(last[200:], np.asarray(frames[-1])[200:])


def test_frames_are_found_in_time_order_among_other_files(tmp_path):
    def ends(inputs):
        return [[frame.getpixel((0, 0))[0] for frame in clip.last()] for clip in find_clips(inputs)]

    folder = save([Image.new("L", (8, 8), number) for number in range(8, 12)], tmp_path / "clip")
    globbed = sorted(folder.iterdir())
    for stray in folder / "thumbnail.png", tmp_path / "cover.png":
        Image.new("L", (8, 8)).save(stray)
    assert ends(tmp_path) == ends(globbed) == [[9, 10, 11]]
    assert ends([folder / f"{number}.png" for number in (10, 9, 8)] + [folder]) == [[10, 9, 8], [9, 10, 11]]
