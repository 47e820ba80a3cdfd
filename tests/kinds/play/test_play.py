import json
from statistics import fmean

import av
import gymnasium
import pytest
from games import Catch
from PIL import Image
from safetensors.torch import load_file

from expertgate import Bank, BankError, DataError
from expertgate.cli.play import recording
from expertgate.kinds.play import player
from expertgate.store.folder import Store

ONE = Catch()


@pytest.fixture(autouse=True, scope="module")
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("platformdirs.user_cache_path", lambda name: folder)  # XDG_CACHE_HOME would move the hub's too.
        yield folder


@pytest.fixture(scope="module")
def arcade(tmp_path_factory):
    """The bank, and the first game's scores from before it learned the second."""
    bank = Bank(tmp_path_factory.mktemp("arcade") / "bank")
    bank.learn("white", "Catch-v0", kind="play", steps=2400)
    alone = bank.play("Catch-v0", episodes=60)
    bank.learn("red", "RedCatch-v0", steps=2400)
    return bank, alone


def test_the_agent_improves_and_the_gates_pick_it_from_the_frames(arcade, tmp_path):
    untrained = Bank(tmp_path / "bank")
    untrained.learn("white", Catch, kind="play", steps=1)
    assert fmean(untrained.play(Catch, episodes=60).scores) < 0.45
    for task, game in ("white", "Catch-v0"), ("red", "RedCatch-v0"):
        played = arcade[0].play(game, episodes=60)
        assert fmean(played.scores) > 0.8
        assert (played.tasks, played.unknown) == ({task: 300}, 0)


def test_the_first_game_is_played_exactly_as_before(arcade):
    bank, alone = arcade
    assert bank.tasks()[1].parents == ("white",)
    assert bank.play("Catch-v0", episodes=60) == alone


def test_predict_gives_the_games_own_action_for_a_frame(arcade):
    game, caught = gymnasium.make("RedCatch-v0"), 0
    for seed in range(20):
        frame, over = game.reset(seed=seed)[0], False
        while not over:
            frame, reward, over, *_ = game.step(arcade[0].predict(frame).action)
        caught += reward
    assert caught >= 14


def test_a_time_limit_is_not_learned_as_the_end_of_the_game(tmp_path):
    bank = Bank(tmp_path / "bank")
    bank.learn("saver", "Saver-v0", kind="play", steps=320)
    assert bank.play("Saver-v0", episodes=5).scores == (0.4,) * 5


def test_every_environment_is_closed_after_an_interruption_or_a_refusal(arcade):
    made, closed = [], []

    class Watched(Catch):
        def __init__(self):
            super().__init__()
            made.append(self)

        def close(self):
            closed.append(self)

    def interrupt(episode, frame):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        arcade[0].play(Watched, episodes=3, watch=interrupt)
    with pytest.raises(DataError, match="stacking"):
        arcade[0].related(lambda: gymnasium.wrappers.FrameStackObservation(Watched(), 4))
    assert len(made) == 4 and set(closed) == set(made)


def test_a_recording_that_is_interrupted_leaves_no_file(tmp_path):
    with pytest.raises(KeyboardInterrupt), recording(tmp_path / "game.mp4") as write:
        for _ in range(80):  # More than the codec holds back.
            write(Image.new("RGB", (25, 30)))
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_play_records_a_video_and_says_when_a_game_is_unknown(cli, arcade, tmp_path):
    ran = cli("play", arcade[0].path, "Catch-v0", "--record", tmp_path / "game.mp4", "--episodes", 2, "--json")
    assert json.loads(ran.stdout)["tasks"] == {"white": 10}
    with av.open(tmp_path / "game.mp4") as video:
        assert [frame.height / frame.width for frame in video.decode(video=0)] == [1.2] * 5
    assert "exists already" in cli("play", arcade[0].path, "Catch-v0", "--record", tmp_path / "game.mp4").stderr
    assert "has not learned this game" in cli("play", arcade[0].path, "ALE/Pong-v5", "--steps", 10).stdout


def test_learn_says_when_two_games_look_alike(cli, arcade, tmp_path):
    arcade[0].copy("white", to=tmp_path / "bank")
    ran = cli("learn", tmp_path / "bank", "inverted", "InvertedCatch-v0", "--steps", 8)
    assert "It overlaps 'white'" in ran.stdout
    assert "cannot be told apart" in ran.stdout


def test_training_resumes_after_an_interruption(tmp_path, cache, monkeypatch):
    monkeypatch.setattr(player, "SAVE_EVERY", 0)
    steps = []

    def watch(stage, done, total):
        if stage == "playing":
            steps.append(done)
            if len(steps) == 49:
                raise KeyboardInterrupt

    bank = Bank(tmp_path / "bank", progress=watch)
    with pytest.raises(KeyboardInterrupt):
        bank.learn("white", "Catch-v0", kind="play", steps=400)
    assert (bank.tasks(), len(list(cache.rglob("*.safetensors")))) == ([], 1)
    saved = load_file(next(cache.rglob("*.safetensors")))["column.13.weight"].float()
    bank.learn("white", "Catch-v0", kind="play", steps=400)
    assert steps == list(range(8, 401, 8))
    assert not list(cache.rglob("*.safetensors"))
    # The last step, at the end of the schedule, hardly moves the weights. The head started at 0.
    part = Store(bank.path).read().task("white").expert
    final = load_file(bank.path / "parts" / f"{part.sha256}.safetensors")["column.13.weight"].float()
    assert (final - saved).norm() < 0.1 * saved.norm()


def test_the_real_emulator_is_learned_and_played(tmp_path):
    bank = Bank(tmp_path / "bank")
    for game in "Pong", "Boxing":
        bank.learn(game, f"ALE/{game}-v5", kind="play", steps=80)
    assert bank.play("ALE/Boxing-v5", steps=30).tasks == {"Boxing": 30}


@pytest.mark.parametrize(
    ("game", "cause"),
    [
        ("Nope-v0", "cannot start Nope-v0"),
        ("CartPole-v1", "does not show pictures"),
        ("Pendulum-v1", "not discrete"),
        ("./games.py:Catch-v0", "not a Gymnasium id"),
        ("nowhere:Catch-v0", "PYTHONPATH"),
        (lambda: gymnasium.wrappers.FrameStackObservation(Catch(), 4), "stacking"),
        (lambda: gymnasium.wrappers.TimeLimit(ONE, 9), "a new one"),
        (lambda: gymnasium.make("Nope-v0"), "cannot start"),
        (lambda: gymnasium.make_vec("Catch-v0", 2), "Return one gymnasium.Env"),
    ],
)
def test_a_game_that_cannot_be_learned_says_why(tmp_path, game, cause):
    with pytest.raises(DataError, match=cause):
        Bank(tmp_path / "bank").learn("game", game, kind="play")
    assert not (tmp_path / "bank").exists()


def test_another_kind_of_bank_plays_no_games(bank):
    with pytest.raises(BankError, match="kind='play'"):
        bank.play("Catch-v0")
