"""What every kind of bank says about itself. The defaults are those of a bank that only routes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

from PIL import Image
from torch import Tensor

from expertgate.errors import BankError, Option, OptionError, a
from expertgate.experts import EXPERTS, Encoded, Encoder, Expert, Lesson, State
from expertgate.gates import Gate
from expertgate.gaussians.fingerprints import COPY
from expertgate.inputs import Item
from expertgate.inputs.batches import Batch
from expertgate.kinds.reader import DEFAULT_KIND, Reader
from expertgate.results.answers import ACCEPT, Answer, Played
from expertgate.runtime import Progress
from expertgate.store.manifest import TaskRecord


@dataclass(frozen=True)
class Outcome:
    """What the bank answered for one test input of `task`, and what the oracle did, which is told the task."""

    task: str
    item: Item
    answer: Answer
    oracle: Answer
    novelty: float
    gate_input: Tensor
    given: Tensor | None
    wanted: Tensor | None
    """Where the input was decoded whole: that, and its target."""

    @property
    def known(self) -> bool:
        return self.novelty <= ACCEPT

    @property
    def is_right(self) -> bool:
        return (self.answer.task, self.answer.label) == (self.task, self.item.label)


class Scorer:
    """Measures one task's outcomes. Routing and the unknown share are measured for every kind, and not here."""

    def add(self, outcome: Outcome) -> float | None:
        """Count an outcome. If it is a picture that differs from its target, give its PSNR."""
        return None

    def measures(self) -> Mapping[str, float]:
        """By the names of the fields of `Scores`. Any other name goes to `Scores.extra`."""
        return {}


class Parts(NamedTuple):
    """What a bank is given unless other parts are asked for."""

    encoder: str
    gate: str
    expert: str | None = None
    sources: int = 1
    parents: Literal["all"] | int = 2


class Display(NamedTuple):
    """The words in which the command line, the report and the web page speak of a kind."""

    purpose: str
    folder: str | None = "a folder of pictures"
    """What to upload to teach a task. None if that cannot be done."""
    field: str | None = None
    """Where an answer is: "label", "action", "output" for pictures, or a key of `Answer.extra`."""
    example: str = "picture"
    input: str = "picture"
    hint: str = "Or paste them. The gates pick the task, or say that none fits."
    captions: tuple[str, ...] = ()
    """On the page, under an input and its output."""
    thumbnails: tuple[str, ...] = ("input", "output", "target")
    """In a report, under the pictures of a mistake."""
    baseline: str = "the input"
    no_gain: str = ""
    """What a task's gain is measured against, and what follows if it has none."""


type Streams = Callable[[Batch, Sequence[int]], list[tuple[Answer, bool]]]
"""Answers the next input of each of several numbered live streams, and says whether a gate accepted it."""


class Kind:
    """Subclass it, set what differs, and give an instance to `register_kind`."""

    name: ClassVar[str]
    display: ClassVar[Display]
    presets: ClassVar[Mapping[str | None, Parts]]
    """The default parts under None, and the published ones under "paper"."""
    experts: ClassVar[Mapping[str, type[Expert]]] = {}
    reader: ClassVar[Reader] = Reader()
    scorer: ClassVar[type[Scorer]] = Scorer
    portable: ClassVar[bool] = False
    """Whether any experts give class probabilities from the encoder's input alone, as ONNX and Ray need."""
    staged: ClassVar[bool] = False
    """Whether its encoder may have several stages, whose class probabilities are then blended."""
    verdicts: ClassVar[tuple[str, ...]] = ()
    """For a kind that passes or fails pictures: those two labels. Its tasks learn from the first alone, its answers
    have a `heat`, and `accept` is the share that its experts pass, where for other kinds it is that of the gates."""
    extras: ClassVar[tuple[str, ...]] = ()
    """The keys of `Answer.extra` that get a column in a sheet of answers, beside `display.field`."""
    outputs: ClassVar[tuple[str, ...]] = ()
    """The names of what `traced` gives beyond the probabilities."""
    copy_reach: ClassVar[float] = COPY
    """How near a picture must be to a corrected one to share its answer, as a share of the task's variance."""

    def answer(self, expert: Expert, task: TaskRecord, batch: Encoded, wholes: Sequence[Tensor]) -> list[Answer]:
        """The expert's answers, as if the task were certain. `wholes` are the inputs, if the reader keeps them."""
        raise NotImplementedError(f"the kind {self.name!r} has experts, and does not say how they answer")

    def answer_at(
        self, accept: float, expert: Expert, task: TaskRecord, batch: Encoded, wholes: Sequence[Tensor]
    ) -> list[Answer]:
        """In place of `answer`, for a kind with `verdicts`."""
        return self.answer(expert, task, batch, wholes)

    def traced(self, accept: Tensor, expert: Expert, batch: Encoded) -> tuple[Tensor, ...]:
        """For export: the probabilities of the `labels`, and then the `outputs`, each with a row for a picture."""
        return (expert.predict(batch),)

    def labels(self, task: TaskRecord) -> tuple[str, ...]:
        """Those that the task answers with."""
        return task.classes or self.verdicts

    def gate_accept[T](self, accept: T) -> T | float:
        return ACCEPT if self.verdicts else accept

    def ranked(self, expert: Expert, task: TaskRecord, batch: Encoded, count: int) -> list[Answer]:
        """The same from a kind with labels, each with its `count` most probable as `top`."""
        raise OptionError(f"{a(self.name)} bank does not rank its labels.", t"Leave out {Option('top')}.")

    def fit_gate(self, gate: type[Gate], lesson: Lesson, previous: State | None) -> State:
        return gate.fit(lesson, previous)

    def choose_expert(self, name: str, tune: bool, sources: int, encoder: Encoder) -> str:
        """The type to fit in place of `name`, given the user's options. It may refuse them."""
        return name

    def vet(self, expert: Expert, task: TaskRecord, encoder: Encoder) -> None:
        """Raise `ValueError` if an expert that has just been loaded cannot be this task's."""

    def generalist_task(self, generalist: TaskRecord, encoder: Encoder) -> TaskRecord:
        cause = f"the generalist is a classifier, of no use in {a(self.name)} bank."
        raise BankError(cause, t"Leave out {Option('generalist', True)}.")

    def play(self, streams: Streams, size: int, game: object, episodes: Episodes) -> Played:
        cause = f"this is {a(self.name)} bank, which plays no games."
        raise BankError(cause, t"Learn one with {Option('kind', 'play')}.")

    def expert_type(self, name: str) -> type[Expert]:
        """One of its own, or else one that a user has registered for it."""
        if name in self.experts:
            return self.experts[name]
        if ((found := EXPERTS.get(name, beside=self.experts)).kind or DEFAULT_KIND) != self.name:
            raise OptionError(
                f"{a(name)} expert is of no use in {a(self.name)} bank.", t"Leave out {Option('expert')}."
            )
        return found

    def needs(self, experts: Iterable[str | None]) -> frozenset[str]:
        """What these types read. One that is not registered is an error only once its task is asked for."""
        found = set[str]()
        for name in filter(None, set(experts)):
            with suppress(OptionError):
                found.update(self.expert_type(name).needs)
        return frozenset(found)


class Episodes(NamedTuple):
    """The options of `Bank.play`."""

    seeds: range
    steps: int | None
    watch: Callable[[int, Image.Image], None] | None
    progress: Progress
