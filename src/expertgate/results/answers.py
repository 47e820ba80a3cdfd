"""A bank's answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from expertgate.errors import Option, Spelling, Text, in_python, name_some
from expertgate.results.markup import card, facts, join, percent, picture, ranked, tag

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from PIL.Image import Image

type Output = Image | tuple[Image, ...]

ACCEPT = 0.98
"""The share of a task's own pictures that is let through, unless another is asked for."""


@dataclass(frozen=True)
class Likely:
    """A label, and the probability that it and its task are right."""

    label: str
    probability: float


@dataclass(frozen=True)
class Answer:
    """One expert's answer. `confidence` is the probability that both the task and the label are right."""

    task: str
    label: str | None = None
    confidence: float = 1.0
    output: Output | None = None
    action: int | None = None
    extra: Mapping[str, object] = field(default_factory=dict)
    top: tuple[Likely, ...] = ()
    heat: NDArray[np.float32] | None = field(default=None, repr=False, compare=False)

    def _repr_html_(self) -> str:
        return card("Answer", facts(_facts(self)))


@dataclass(frozen=True)
class Prediction:
    """The answer for one picture.

    `task` and `label` are None, and `confidence` is 0, when no task fits or when `error` says why the picture could
    not be read. `tasks` holds each gate's probability, and `also` the answers of the other experts that were asked.
    """

    input: str
    task: str | None = None
    label: str | None = None
    confidence: float = 0.0
    tasks: Mapping[str, float] = field(default_factory=dict, repr=False)
    also: tuple[Answer, ...] = ()
    error: str | None = None
    output: Output | None = None
    """In a restore bank, the restored picture. In a forecast bank, the next three frames. Else any heat map."""
    action: int | None = None
    """In a play bank, the action for this frame, seen alone."""
    extra: Mapping[str, object] = field(default_factory=dict)
    """In an anomaly bank, `score` and `boxes`; or whatever else a plug-in's kind of bank answers with."""
    top: tuple[Likely, ...] = ()
    """If they were asked for: the task's most probable labels, starting with `label`."""
    novelty: float | None = None
    """The share of the task's own unseen pictures that look more familiar than this one. None only with `error`."""
    near: str | None = None
    """The task that the picture is much like, if it is more novel than 98% of that task's own."""
    heat: NDArray[np.float32] | None = field(default=None, repr=False, compare=False)
    """(rows, columns) over the whole picture: above 0 at a fault, or where a region spoke for `label`."""

    def as_json(self, own: str | None, save: Callable[[Output], object], also: bool, top: bool) -> dict[str, object]:
        """As the command line and the server give it, with the kind's `own` field. `save` stands in for an output."""
        own = own or "label"

        def fields(answer: Prediction | Answer) -> dict[str, object]:
            values = {own: getattr(answer, own, None)} | ({"output": save(answer.output)} if answer.output else {})
            likely = {"top": [vars(one) for one in answer.top]} if top else {}
            return {"task": answer.task, **values, "confidence": answer.confidence, **answer.extra, **likely}

        found = {"input": self.input, **fields(self), "novelty": self.novelty, "tasks": dict(self.tasks)}
        found |= {"error": self.error} if self.error else {}
        return found | ({"also": [fields(other) for other in self.also]} if also else {})

    def _repr_html_(self) -> str:
        if self.error:
            return card(self.input, facts({"error": self.error}))
        own = _facts(self) if self.task is not None else {"task": tag("i", "unknown")}
        others = (facts({"also asked": other.task, **_facts(other), "task": None}) for other in self.also)
        gates = {"novelty": percent(self.novelty), "gates": ranked(self.tasks, "{:.1%}")}
        return card(self.input, facts(own | gates), *others)


def _facts(answer: Prediction | Answer) -> dict[str, object]:
    frames = answer.output if isinstance(answer.output, tuple) else [answer.output] if answer.output else []
    shown = join(part for at, frame in enumerate(frames, 1) for part in (picture(frame, f"output {at}"), " "))
    own = {"label": answer.label, "action": answer.action, "output": shown, **answer.extra}
    others = ranked({one.label: one.probability for one in answer.top[1:]}, "{:.1%}")
    return {"task": answer.task, **own, "confidence": percent(answer.confidence), "next": others}


@dataclass(frozen=True)
class Skipped:
    """A file that could not be read, and why."""

    input: str
    reason: str

    def __str__(self) -> str:
        return f"{self.input}: {self.reason}"


@dataclass(frozen=True)
class Drift:
    """Of the latest `inputs` that were like `task`, so many fell just `outside` it that they cannot be its own."""

    task: str
    inputs: int
    outside: int

    def worded(self, spell: Spelling = in_python) -> str:
        return Text(
            t"{self.outside:,} of {self.inputs:,} inputs like {self.task!r} fell just outside it, where about "
            t"{1 - ACCEPT:.0%} of its own do. This is drift: they come from a new source, such as another camera, or "
            t"are of classes that it was never taught. Teach it a few of them with {Option('add', True)}."
        ).worded(spell)

    __str__ = worded


@dataclass(frozen=True)
class Found:
    """Where `discover` put one input."""

    input: str
    group: int | None = None
    """The largest is 1. None if the bank knows the input, or if it is like too few others."""
    near: str | None = None
    """The task that its group, or else it alone, lies just outside."""
    task: str | None = None
    """The one that knows it."""
    error: str | None = None


@dataclass(frozen=True)
class Played:
    """Each episode's score, how many frames each task's expert played, and how many of them fit no task."""

    scores: tuple[float, ...]
    tasks: Mapping[str, int]
    unknown: int

    def _repr_html_(self) -> str:
        found = {
            "mean score": f"{sum(self.scores) / len(self.scores):g}" if self.scores else None,
            "episodes": name_some(f"{score:g}" for score in self.scores),
            "frames played by": ranked(self.tasks, "{:,}"),
            "unknown frames": self.unknown,
        }
        return card("Played", facts(found))
