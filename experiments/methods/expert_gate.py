"""Expert Gate itself: a real bank with the paper's preset, which all the commands share."""

from dataclasses import asdict
from tempfile import TemporaryDirectory

from benchmarks.common import SIX
from experiments.cache import say
from expertgate import Bank

THRESHOLD = 0.1


def evaluation(study, count):
    """{measure: {task: value}} for the bank of the first `count` tasks."""

    def evaluate():
        tasks = SIX[:count]
        with TemporaryDirectory(dir=study.cache.folder) as folder:
            # The shared bank may hold later tasks by now, and their gates would compete.
            infos = _bank(study, count).copy(*tasks, to=folder)
            scores = Bank(folder, device=study.options.device).evaluate(
                {task: study.data.split(task, "test") for task in tasks}
            )
        found = {info.name: asdict(info) | asdict(scores.tasks[info.name]) for info in infos}
        measures = ("accuracy", "oracle", "routing", "source", "transfer")
        return {measure: {task: found[task][measure] for task in tasks} for measure in measures}

    return study.cache.json(f"expert-gate/first-{count}", evaluate)


def describe_sources(scores):
    chosen = (f"{task} from {source} ({scores['transfer'][task]})" for task, source in scores["source"].items())
    return f"Expert Gate started {', '.join(chosen)}."


def answers(study):
    """For each task of the six and each readable test picture, the answer of every expert above the threshold."""

    def ask():
        bank = _bank(study, len(SIX))
        return {task: list(_answers(bank, list(study.examples(task, "test")))) for task in SIX}

    return study.cache.json("expert-gate/answers", ask)


def _answers(bank, items):
    predictions = bank.stream([item.picture for item in items], always=True, threshold=THRESHOLD)
    for position, (item, found) in enumerate(zip(items, predictions, strict=True)):
        if not found.error:
            yield {
                "position": position,
                "label": item.label,
                "chosen": found.task,
                "gate": found.tasks[found.task],
                "answers": {answer.task: answer.label for answer in (found, *found.also)},
            }


def _bank(study, count):
    bank = Bank(study.cache.folder / "bank", device=study.options.device)
    for task in SIX[len(bank.tasks()) : count]:
        say(f"teaching the bank {task}")
        bank.learn(
            task,
            study.data.split(task, "train"),
            preset="paper",
            encoder=study.encoder_name,
            reference=study.data.reference(),
            steps=study.steps(task),
            seed=study.options.seed,
        )
    return bank
