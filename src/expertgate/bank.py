"""The one class that users need, and the forms in which it takes input."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from numbers import Real
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, overload

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.utils.data import Dataset

from expertgate.engine.answering import answer, embed, in_batches, live_streams
from expertgate.engine.correcting import Deciding, Review, correct
from expertgate.engine.discovery import discover
from expertgate.engine.drift import Monitor
from expertgate.engine.evaluation import evaluate
from expertgate.engine.learning.algorithm import learn
from expertgate.engine.learning.plan import make_plan
from expertgate.engine.learning.reading import dry_run
from expertgate.engine.learning.request import Choices, Parents, Request, Training, Validating
from expertgate.engine.learning.variations import learn_in_parallel, related
from expertgate.engine.loader import Loader
from expertgate.engine.merging import merge
from expertgate.engine.opening import Opener
from expertgate.engine.question import Question
from expertgate.engine.regrouping import regroup
from expertgate.engine.routing import LIVE_WINDOW, Window
from expertgate.engine.snapshot import Snapshots
from expertgate.errors import OptionError, PictureError
from expertgate.inputs.hints import Label
from expertgate.kinds.protocol import Episodes
from expertgate.results.answers import Drift, Found, Played, Prediction
from expertgate.results.changes import Change, Corrected
from expertgate.results.scores import Evaluation
from expertgate.results.summary import Summary
from expertgate.results.tasks import Checked, Forgotten, Learned, TaskInfo, bank_html
from expertgate.runtime import Progress, silent
from expertgate.store import MEMORY, checking, forgetting, history, renaming
from expertgate.store.copying import copy_tasks
from expertgate.store.folder import Store, afresh

type OneOrMany = str | os.PathLike[str] | NDArray[Any] | Tensor | Mapping[str, Any] | Sequence[Image.Image]
"""What may be one input or several: a file or a folder, an array or a batch, a row or rows, a clip or pictures."""

type Many = Iterable[Any] | Dataset[Any]
"""A collection, an iterator or a data set, of pictures or of folders."""

type Inputs = Image.Image | bytes | OneOrMany | Many
"""What `predict` takes."""

type Data = Inputs | Callable[[], object]
"""What `learn` takes: a folder, a table, pictures, pairs, clips, a data set, or a game's id or function."""


class Asking(TypedDict, total=False):
    """The options of `Bank.predict`."""

    task: str | None
    always: bool
    threshold: float | None
    window: int
    accept: float
    top: int | None
    explain: bool | None


if TYPE_CHECKING:

    class Predictions(Prediction, list[Prediction]):
        """Only the caller knows whether a path is a file or a folder, so a type checker is told to allow either use."""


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
            raise OptionError(f"memory is a number of megabytes, not {memory!r}.", f"Give one, such as {MEMORY}.")
        self._store = Store(path)
        self._store.read()
        self._monitor = Monitor()
        self._open, self._progress = Opener(self._store, device, memory * 10**6, exact), progress
        self.path = self._store.path
        self._reopen = partial(type(self), self.path, device=device, memory=memory, exact=exact)

    @property
    def _latest(self) -> Snapshots:
        return self._open()

    @property
    def _loader(self) -> Loader:
        return self._open().loader

    def __reduce__(self) -> tuple[Callable[[], Bank], tuple[()]]:
        """It travels to another process as its path and options. `progress` stays behind, with whoever watches it."""
        return self._reopen, ()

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
        data: Data,
        labels: Iterable[object] | None = None,
        *,
        label: Label | None = None,
        on_read: Callable[[Summary], object] | None = None,
        kind: str | None = None,
        gate: str | None = None,
        encoder: str | os.PathLike[str] | None = None,
        expert: str | None = None,
        tune: bool = False,
        preset: str | None = None,
        reference: Inputs | None = None,
        generalist: bool = False,
        add: bool = False,
        replace: bool = False,
        sources: int | None = None,
        steps: int | None = None,
        seed: int = 0,
        parents: Parents | None = None,
        parallel: bool = False,
        groups: Iterable[object] | None = None,
        group: str | re.Pattern[str] | None = None,
        validation: Data | None = None,
    ) -> Learned:
        """Learn a task from its own data alone. No other task changes, and on an error nothing does.

        `data` is a folder with a folder for each class, an archive, a table of path and label, a torch Dataset,
        (picture, label) pairs, or pictures with `labels`. `label` names the labels' column, or is a pattern that finds
        them in the files' names. `on_read` is given what `dry_run` returns, before the work starts.

        `kind`, `gate` and `encoder` are fixed by the bank's first task. `add` teaches a known task more examples or
        classes; `replace` starts it again.

        Shots of one object are validated together. They are found from the pictures, unless `groups` names each
        example's, or the pattern `group` finds its name in the path. `validation` is a set to validate on instead.

        `tune` also trains a network for `steps`, starting from the `sources` most related experts.
        `preset="paper"` gives the published parts. `reference` is a folder of general photos, for an encoder whose
        ImageNet statistics do not ship. `generalist` adds the ImageNet classifier as a task.

        With `kind="restore"`, `data` is a folder with input/ and target/, or (input, target) pairs. With "forecast",
        it is clips: video files, folders of frames, or lists of pictures. With "play", it is a Gymnasium id, or a
        function that makes the environment. With "anomaly", it is pictures of good parts. A column reads from its
        `parents`: "all", a list of tasks, or this many of the most related. `parallel` fits gate and expert at once.
        """
        training = Training(expert, tune, sources, parents, steps, seed, parallel)
        choices, validating = Choices(kind, gate, encoder, preset, reference), Validating(groups, group, validation)
        request = Request(task, choices, training, validating, add, replace, generalist, label, on_read)
        run = learn_in_parallel if parallel else learn
        plan = partial(make_plan, self._loader, request, data, labels, self._progress)
        return afresh(lambda: run(plan()), data, labels, groups, validation)

    def dry_run(self, task: str, data: Data, labels: Iterable[object] | None = None, **options: Any) -> Summary:
        """What `learn` would read, given the same options: the classes, the split, the groups and what is left out.

        It refuses the data that `learn` would refuse by its layout. No encoder runs, and nothing is written.
        """
        return dry_run(self._store, Request.of(task, **options), data, labels)

    @overload
    def predict(self, inputs: Image.Image | bytes, **options: Unpack[Asking]) -> Prediction: ...
    @overload
    def predict(self, inputs: OneOrMany, **options: Unpack[Asking]) -> Predictions: ...
    @overload
    def predict(self, inputs: Many, **options: Unpack[Asking]) -> list[Prediction]: ...
    def predict(self, inputs: Inputs, **options: Unpack[Asking]) -> Prediction | list[Prediction]:
        """A `Prediction` for one picture or clip, or a list of them for a folder or a collection.

        A picture that fits no task gets `task=None`, unless `always`. `accept` is the share of a task's own pictures
        to let through: 0.98 by default. `top` also gives that many labels. `task` skips the gates and asks that expert.
        `threshold` also asks every expert whose gate is above it. `window` smooths the gates over that many inputs,
        for inputs that come in runs of one task. An unreadable picture raises `PictureError` when it is alone; among
        others, its prediction has `error` set.

        `explain` draws, as `output`, which regions spoke for the label. An anomaly bank draws its faults unless
        `explain` is False, and its `accept` is the share of good parts to call good.
        """
        return self._collect(inputs, self.stream(inputs, **options))

    def stream(self, inputs: Inputs, *, experts: bool = True, **options: Unpack[Asking]) -> Iterator[Prediction]:
        """As `predict`, one by one and in order, in constant memory. Without `experts`, as `route`."""
        return self._answer(inputs, Question(experts=experts, **options))

    def follow(self, frames: Inputs, **options: Unpack[Asking]) -> Iterator[Prediction]:
        """Answer each frame of a live stream before the next is asked for, with the gates smoothed over `window`.

        A forecast bank answers from the third frame on, and also takes a video file or a folder of frames.
        """
        return self._answer(frames, Question(**Asking(window=LIVE_WINDOW) | options), live=True)

    @overload
    def route(self, inputs: Image.Image | bytes, **options: Unpack[Asking]) -> Prediction: ...
    @overload
    def route(self, inputs: OneOrMany, **options: Unpack[Asking]) -> Predictions: ...
    @overload
    def route(self, inputs: Many, **options: Unpack[Asking]) -> list[Prediction]: ...
    def route(self, inputs: Inputs, **options: Unpack[Asking]) -> Prediction | list[Prediction]:
        """As `predict`, with the gates' decision alone: no expert is loaded, and `label` is None."""
        return self._collect(inputs, self.stream(inputs, experts=False, **options))

    def play(
        self,
        game: str | Callable[[], object],
        *,
        episodes: int = 1,
        steps: int | None = None,
        seed: int = 0,
        watch: Callable[[int, Image.Image], None] | None = None,
    ) -> Played:
        """Play episodes of at most `steps` steps; the gates choose the expert. `watch` gets each episode's frames."""
        options = Episodes(range(seed, seed + episodes), steps, watch, self._progress)
        # Frames that were watched cannot be taken back, so the experts are loaded before the first of them.
        bank = afresh(lambda: self._latest().preloaded())
        return bank.kind.play(live_streams(bank), bank.setup.encoder.size, game, options)

    def evaluate(
        self,
        data: Mapping[str, Data],
        *,
        details: bool = False,
        strangers: Inputs | None = None,
        label: Label | None = None,
    ) -> Evaluation:
        """Answer each task's test data with no task label, and score the answers.

        `details` also gathers what `expertgate.report` shows, such as relatedness and the worst mistakes.
        `strangers` are inputs that fit no task, to measure how well they are turned away.
        `label` is as for `learn`, and holds for every task's data.
        """
        work = partial(evaluate, self._latest, data, self._progress, details, strangers, label)
        return afresh(work, *data.values(), strangers) if isinstance(data, Mapping) else work()

    def embed(self, inputs: Inputs) -> NDArray[np.float32]:
        """The features that gates and experts read, with a row for each picture. An unreadable one is an error."""
        return embed(self._latest, inputs, self._progress).numpy()

    def discover(self, inputs: Inputs) -> list[Found]:
        """For each input, in order: the likely new class that it falls into, if the bank does not know it."""
        return discover(self._latest, inputs, self._progress)

    def drift(self) -> list[Drift]:
        """The tasks just outside which many of the latest inputs fell. Only this object's own answers count."""
        return [found for task in self._store.read().tasks if (found := self._monitor.drift(task))]

    def related(
        self, data: Data, labels: Iterable[object] | None = None, *, generalist: bool = False
    ) -> dict[str, float]:
        """How related `data`, as `learn` takes it, is to each task, most related first. About 1 is the same task."""
        return afresh(lambda: related(self._latest(), data, labels, generalist, self._progress), data, labels)

    def merge(self, first: str, second: str, name: str) -> TaskInfo:
        """Replace two tasks with one, without their data. Classes of the same name become one class."""
        return afresh(lambda: merge(self._latest(), first, second, name))

    def copy(self, *tasks: str, to: Bank | str | os.PathLike[str]) -> list[TaskInfo]:
        """Copy tasks into another bank, which is made if it does not exist."""
        return copy_tasks(self._store, tasks, to._store if isinstance(to, Bank) else Store(to))

    def tasks(self) -> list[TaskInfo]:
        """The tasks, in the order in which they were learned."""
        return self._store.read().infos()

    def correct(self, review: Review, *, new: Deciding = False) -> Corrected:
        """Learn from a sheet of answers that a person has edited, or from (path, task, label) rows.

        A label that its task does not have is refused, unless `new`. That may also be a function, which is given a
        `NewLabel` and returns the label that is meant.
        """
        return correct(self._latest, review, new, self._progress)

    def rename(self, task: str, *, to: str, label: str | None = None, join: bool = False) -> TaskInfo:
        """Rename a task, or its class `label`. With `join`, `to` may be another class, and the two become one."""
        if label is None:
            return renaming.rename_task(self._store, task, to)
        if join and renaming.class_spelling(to) in self._store.read_existing().task(task).classes:
            return afresh(lambda: regroup(self._latest(), task, label, into=to))
        return renaming.rename_class(self._store, task, label, to)

    def undo(self, task: str) -> Change:
        """Take back the task's last change, exactly."""
        return history.undo(self._store, task)

    def history(self, task: str | None = None) -> list[Change]:
        """The changes that `undo` can take back: task by task, the latest first."""
        return history.changes(self._store.read(), task)

    def clear_history(self, task: str | None = None) -> None:
        """Delete what `undo` needs, for one task or for all. No answer changes."""
        history.clear(self._store, task)

    def forget(self, task: str, *, label: str | None = None, cascade: bool = False) -> Forgotten:
        """Delete a task and, with `cascade`, those that read from it. The bank then answers as if it never had it.

        With `label`, only that class is dropped, and `undo` can bring it back.
        """
        if label is not None:
            return Forgotten(afresh(lambda: regroup(self._latest(), task, label)).name, (), label=str(label))
        return forgetting.forget(self._store, forgetting.doomed(self._store, task, cascade))

    def preload(self) -> None:
        """Load the encoder and the gates now, so that the first answer is quick, and a fault in them shows."""
        afresh(lambda: [stage.router for stage in self._latest().stages])

    def check(self) -> Checked:
        """Read every file of the bank, and say what is damaged and how to mend it. Nothing is changed."""
        return checking.check(self._store)

    def _answer(self, inputs: object, question: Question, live: bool = False) -> Iterator[Prediction]:
        bank = self._latest()
        question.check_against(bank)
        total = None if self._progress is silent else bank.kind.reader.count(inputs)
        items = bank.kind.reader.questions(inputs, live)
        work = partial(answer, question=question, window=Window(question.window))
        batches = in_batches(self._latest, items, lambda n: self._progress("answering", n, total), work, int(live))
        return self._monitor.watching(bank.tasks, chain.from_iterable(batches))

    def _collect(self, inputs: object, predictions: Iterator[Prediction]) -> Prediction | list[Prediction]:
        answers = list(predictions)
        if not self._latest().kind.reader.is_one(inputs, [one.input for one in answers]):
            return answers
        (prediction,) = answers
        if prediction.error:
            raise PictureError(f"{prediction.input}: {prediction.error}")
        return prediction
