"""The one class that users need."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from numbers import Real
from typing import Any

import torch
from PIL import Image

from expertgate.answering import Question, answer, in_batches
from expertgate.devices import choose_device
from expertgate.errors import BankError, PictureError
from expertgate.evaluation import evaluate
from expertgate.games import Game
from expertgate.kinds import count_questions, find_questions, is_one_question
from expertgate.learning import learn, merge, related
from expertgate.loaded import Loader
from expertgate.notebook import bank_html
from expertgate.playing import MOST_STEPS, play
from expertgate.progress import Progress, silent
from expertgate.request import Parents, Request
from expertgate.results import Checked, Evaluation, Forgotten, Learned, Played, Prediction, TaskInfo
from expertgate.routing import LIVE_WINDOW, Window
from expertgate.store import MEMORY, Store, afresh, checking, forgetting
from expertgate.store.copying import copy_tasks


class Bank:
    """A folder of tasks, opened if it exists and made by the first `learn`.

    `device` is "cpu", "cuda", "cuda:N" or "mps"; by default the best at hand. `memory` is the budget for loaded
    experts, in megabytes. `exact` runs the encoder in float32, and not in the device's fastest precision. `progress`
    is told how long work is going. Every call sees the bank as it is on disk.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        device: str | torch.device | None = None,
        memory: int = MEMORY,
        exact: bool = False,
        progress: Progress = silent,
    ) -> None:
        if not isinstance(memory, int | Real) or memory < 0:
            raise BankError(f"memory is a number of megabytes, not {memory!r}. Give one, such as {MEMORY}.")
        self._store = Store(path)
        self._store.read()
        self._loader = Loader(self._store, choose_device(device), memory * 10**6, torch.float32 if exact else None)
        self._progress = progress
        self.path = self._store.path

    def __repr__(self) -> str:
        return f"Bank({self._store.name!r})"

    def _repr_html_(self) -> str:
        return bank_html(self._store.name, self.tasks())

    @property
    def kind(self) -> str | None:
        """None until the first task is learned."""
        return setup.kind if (setup := self._store.read().setup) else None

    def learn(
        self,
        task: str,
        data: object,
        labels: Iterable[object] | None = None,
        *,
        kind: str | None = None,
        gate: str | None = None,
        encoder: str | os.PathLike[str] | None = None,
        expert: str | None = None,
        tune: bool = False,
        preset: str | None = None,
        reference: object = None,
        generalist: bool = False,
        add: bool = False,
        replace: bool = False,
        sources: int | None = None,
        steps: int | None = None,
        seed: int = 0,
        parents: Parents | None = None,
        parallel: bool = False,
    ) -> Learned:
        """Learn a task from its own data alone. No other task changes, and on an error nothing does.

        `data` is a folder with a folder for each class, a CSV of path and label, a torch Dataset, (picture, label)
        pairs, or pictures with `labels`. `kind`, `gate` and `encoder` are fixed by the bank's first task. `add`
        teaches a known task more examples or classes; `replace` starts it again.

        `tune` also trains the encoder's last blocks for `steps`, starting from the `sources` most related experts.
        `preset="paper"` gives the published parts. `reference` is a folder of general photos, for an encoder whose
        ImageNet statistics do not ship. `generalist` adds the ImageNet classifier as a task.

        With `kind="restore"`, `data` is a folder with input/ and target/, or (input, target) pairs. With "forecast",
        it is clips: video files, folders of frames, or lists of pictures. With "play", it is a Gymnasium id, or a
        function that makes the environment. A column reads from its `parents`: "all", a list of tasks, or this many
        of the most related. `parallel` fits gate and expert at once.
        """
        encoder = None if encoder is None else os.fspath(encoder)
        choices = kind, gate, encoder, expert, tune, preset, reference, generalist
        request = Request(task, *choices, add, replace, sources, steps, seed, parents, parallel)
        return afresh(partial(learn, self._loader, request, data, labels, self._progress), data, labels)

    def predict(
        self,
        inputs: object,
        *,
        task: str | None = None,
        always: bool = False,
        threshold: float | None = None,
        window: int = 1,
    ) -> Any:
        """A `Prediction` for one picture or clip, or a list of them for a folder or a collection.

        A picture that fits no task gets `task=None`, unless `always`. `task` skips the gates and asks that expert.
        `threshold` also asks every expert whose gate is above it. `window` smooths the gates over that many inputs,
        for inputs that come in runs of one task. An unreadable picture raises `PictureError` when it is alone; among
        others, its prediction has `error` set.
        """
        return self._collect(inputs, self.stream(inputs, task=task, always=always, threshold=threshold, window=window))

    def stream(
        self,
        inputs: object,
        *,
        task: str | None = None,
        always: bool = False,
        threshold: float | None = None,
        window: int = 1,
        experts: bool = True,
    ) -> Iterator[Prediction]:
        """As `predict`, one by one and in order, in constant memory. Without `experts`, as `route`."""
        return self._answer(inputs, Question(task, always, threshold, window, experts))

    def follow(
        self, frames: object, *, task: str | None = None, always: bool = False, window: int = LIVE_WINDOW
    ) -> Iterator[Prediction]:
        """Answer each frame of a live stream before the next is asked for, with the gates smoothed over `window`.

        A forecast bank answers from the third frame on, and also takes a video file or a folder of frames.
        """
        return self._answer(frames, Question(task, always, window=window), live=True)

    def route(self, inputs: object, *, always: bool = False, window: int = 1) -> Any:
        """As `predict`, with the gates' decision alone: no expert is loaded, and `label` is None."""
        return self._collect(inputs, self.stream(inputs, always=always, window=window, experts=False))

    def play(
        self,
        game: object,
        *,
        episodes: int = 1,
        steps: int | None = None,
        seed: int = 0,
        watch: Callable[[int, Image.Image], None] | None = None,
    ) -> Played:
        """Play episodes of at most `steps` steps; the gates choose the expert. `watch` gets each episode's frames."""
        seeds, most = range(seed, seed + episodes), MOST_STEPS if steps is None else steps
        # Frames that were watched cannot be taken back, so the experts are loaded before the first of them.
        bank = afresh(lambda: self._loader.snapshot().preloaded())
        return play(bank, Game.of(game), seeds, most, watch, self._progress)

    def evaluate(self, data: Mapping[str, object], *, details: bool = False) -> Evaluation:
        """Answer each task's test data with no task label, and score the answers.

        `details` also gathers what `expertgate.report` shows, such as relatedness and the worst mistakes.
        """
        work = partial(evaluate, self._loader, data, self._progress, details)
        return afresh(work, *data.values()) if isinstance(data, Mapping) else work()

    def related(
        self, data: object, labels: Iterable[object] | None = None, *, generalist: bool = False
    ) -> dict[str, float]:
        """How related `data`, as `learn` takes it, is to each task, most related first. About 1 is the same task."""
        return afresh(partial(related, self._loader, data, labels, generalist, self._progress), data, labels)

    def merge(self, first: str, second: str, name: str) -> TaskInfo:
        """Replace two tasks with one, without their data. Classes of the same name become one class."""
        return afresh(partial(merge, self._loader, first, second, name))

    def copy(self, *tasks: str, to: Bank | str | os.PathLike[str]) -> list[TaskInfo]:
        """Copy tasks into another bank, which is made if it does not exist."""
        return copy_tasks(self._store, tasks, to._store if isinstance(to, Bank) else Store(to))

    def tasks(self) -> list[TaskInfo]:
        """The tasks, in the order in which they were learned."""
        return self._store.read().infos()

    def forget(self, task: str, *, cascade: bool = False) -> Forgotten:
        """Delete a task and, with `cascade`, those that read from it. The bank then answers as if it never had it."""
        return forgetting.forget(self._store, forgetting.doomed(self._store, task, cascade))

    def check(self) -> Checked:
        """Read every file of the bank, and say what is damaged and how to mend it. Nothing is changed."""
        return checking.check(self._store)

    def _answer(self, inputs: object, question: Question, live: bool = False) -> Iterator[Prediction]:
        bank = self._loader.snapshot()
        if question.task is not None:
            bank.manifest.task(question.task)
        total = None if self._progress is silent else count_questions(bank.setup.kind, inputs)
        batches = in_batches(
            self._loader,
            find_questions(bank.setup.kind, inputs, live=live),
            lambda done: self._progress("answering", done, total),
            partial(answer, question=question, window=Window(question.window)),
            1 if live else None,
        )
        return (prediction for batch in batches for prediction in batch)

    def _collect(self, inputs: object, predictions: Iterator[Prediction]) -> Prediction | list[Prediction]:
        answers = list(predictions)
        if not is_one_question(self._loader.snapshot().setup.kind, inputs, [one.input for one in answers]):
            return answers
        (prediction,) = answers
        if prediction.error:
            raise PictureError(f"{prediction.input}: {prediction.error}")
        return prediction
