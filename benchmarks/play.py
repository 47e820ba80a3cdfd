"""Three Atari games learned in turn and played with no task label; and routing among nine."""

import argparse
import json
from pathlib import Path
from random import Random
from statistics import fmean, stdev

from benchmarks.atari import NINE, UNSEEN, game_id, random_frames
from benchmarks.common import machine, report, teach
from expertgate.kinds.play.environment import Game

THREE = ("Breakout", "MsPacman", "KungFuMaster")
EPISODES = 20
STEPS = 4500  # Five minutes of play. An idle Breakout player would never finish.
T_95 = 2.093  # Student's, for 20 episodes.


def remembered(file, work):
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(work()))
    return json.loads(file.read_text())


def blind_scores(environment, choose, episodes):
    scores = []
    for episode in range(episodes):
        environment.reset(seed=UNSEEN + episode)
        scores.append(0.0)
        for _ in range(STEPS):
            _, reward, terminated, truncated, _ = environment.step(choose())
            scores[-1] += float(reward)
            if terminated or truncated:
                break
    return scores


def baselines(name):
    """Random play, and the constant action that did best in two episodes."""
    environment, random = Game(game_id(name)).make(), Random(0)
    actions = range(environment.action_space.n)
    best = max(actions, key=lambda action: fmean(blind_scores(environment, lambda: action, 2)))
    return {
        "random play": blind_scores(environment, lambda: random.choice(actions), EPISODES),
        "the best constant action": blind_scores(environment, lambda: best, EPISODES),
    }


def interval(scores):
    return fmean(scores), T_95 * stdev(scores) / len(scores) ** 0.5


def three(out):
    def play(bank, name):
        return bank.play(game_id(name), episodes=EPISODES, steps=STEPS)

    bank = teach(out / "three", {THREE[0]: game_id(THREE[0])}, kind="play")
    alone = remembered(out / "first-alone.json", lambda: play(bank, THREE[0]).scores)
    bank = teach(out / "three", {name: game_id(name) for name in THREE})
    for name in THREE:
        played = play(bank, name)
        mean, margin = interval(played.scores)
        report(f"{name}: the bank", f"{mean:.1f}", f"+- {margin:.1f}")
        for baseline, scores in remembered(out / f"{name}.json", lambda name=name: baselines(name)).items():
            theirs, their_margin = interval(scores)
            met = mean - margin > theirs + their_margin and (theirs <= 0 or mean >= 1.5 * theirs)
            report(f"{name}: {baseline}", f"{theirs:.1f}", f"+- {their_margin:.1f}", met)
        frames = sum(played.tasks.values())
        report(f"{name}: of {frames} frames, misrouted and unknown", frames - played.tasks[name], str(played.unknown))
        if name == THREE[0]:
            report(f"{name}: the same scores as when it was alone", "", "", list(played.scores) == alone)


def nine(out):
    """The experts get next to no training here: only the gates are tested."""
    bank = teach(out / "nine", {name: game_id(name) for name in NINE}, kind="play", steps=4000, parents=0)
    routes = [(name, route.task) for name in NINE for route in bank.route(random_frames(game_id(name)))]
    wrong, unknown = sum(task not in (name, None) for name, task in routes), sum(task is None for _, task in routes)
    report(f"nine games: of {len(routes)} frames, misrouted", wrong, "0", wrong == 0)
    report("nine games: turned away", unknown)


def main():
    parts = {part.__name__: part for part in (three, nine)}
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options.add_argument("--out", type=Path, default=Path("runs/benchmarks"), help="finished work")
    arguments = options.parse_args()
    print(machine())
    for part in arguments.only:
        parts[part](arguments.out / "games")


if __name__ == "__main__":
    main()
