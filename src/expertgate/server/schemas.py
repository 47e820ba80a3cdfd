"""The shapes of requests and answers, as /openapi.json gives them."""

from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from expertgate.experts import Expert
from expertgate.inputs.names import NOTE_SUFFIXES, PICTURE_SUFFIXES
from expertgate.kinds import Kind
from expertgate.kinds.reader import DEFAULT_KIND
from expertgate.results.answers import ACCEPT, Drift, Likely
from expertgate.results.changes import Corrected
from expertgate.results.summary import LeftOut
from expertgate.results.tasks import Learned


class Advice(BaseModel):
    option: str
    value: str | bool


class Error(BaseModel):
    error: str = Field(description="The thing, the cause and the way out.")
    on_page: str | None = Field(default=None, description="The same, naming the page's controls in place of options.")
    advice: list[Advice] = Field(default=[], description="The options that the way out names, with their values.")


class Answer(BaseModel):
    task: str | None = Field(description="Null for an unknown input.")
    label: str | None = Field(default=None, description="In a classify bank. Always null in a route bank.")
    output: str | list[str] | None = Field(default=None, description="A PNG as a data URL; for a forecast, three.")
    action: int | None = Field(default=None, description="In a play bank.")
    confidence: float = Field(description="The probability that the task and the label are right.")
    top: list[Likely] = Field(default=[], description="If they were asked for: the most probable labels.")


class Prediction(Answer):
    input: str = Field(description="The uploaded name, or 'body'.")
    novelty: float | None = Field(description="The share of the task's own unseen pictures that look more familiar.")
    tasks: dict[str, float] = Field(description="Each gate's probability.")
    also: list[Answer] = Field(default=[], description="With a threshold: the other experts' answers.")
    error: str | None = Field(default=None, description="Only for an input that could not be read: why.")


class About(BaseModel):
    name: str = Field(description="The name of the bank's folder.")
    kind: str | None = Field(description="Null until the first task is learned.")
    learning: bool = Field(description="Whether the server was started with --allow-learning.")
    drift: list[Drift] = Field(description="The tasks just outside which many of the latest inputs fell.")


class KindInfo(BaseModel):
    name: str
    purpose: str
    folder: str | None = Field(description="What to upload to teach a task. Null if that cannot be done.")
    example: str = Field(description="What a task counts, such as picture or frame.")
    input: str = Field(description="What one question is, such as picture or clip.")
    frames: int = Field(description="How many pictures make one input.")
    hint: str
    captions: list[str] = Field(description="For an input and its output, if answers are pictures.")
    trains: bool = Field(description="Whether its usual expert trains by steps.")
    usual: bool = Field(description="Whether it is the kind of a bank that names none.")
    field: str | None = Field(description="Where an answer is, such as label or output.")
    labelled: bool = Field(description="Whether it learns from labels.")
    verdicts: list[str] = Field(description="If it passes or fails its inputs: those two labels.")
    corrects: bool = Field(description="Whether its answers can be corrected, and its unknown inputs grouped.")
    baseline: str = Field(description="What a task's gain is measured against.")
    no_gain: str = Field(description="What follows if a task has no gain.")

    @classmethod
    def of(cls, kind: Kind) -> Self:
        expert = kind.expert_type(usual) if (usual := kind.presets[None].expert) else Expert
        trains = expert.transfers or expert.lateral
        reads: Any = {"frames": kind.reader.frames, "labelled": kind.reader.labelled, "corrects": kind.portable}
        reads["verdicts"] = kind.verdicts
        return cls(name=kind.name, trains=trains, usual=kind.name == DEFAULT_KIND, **reads, **kind.display._asdict())


class Reading(BaseModel):
    accept: float = Field(default=ACCEPT, description="An input with more novelty than this is unknown, or a guess.")
    pictures: tuple[str, ...] = Field(default=PICTURE_SUFFIXES, description="How the names of pictures end.")
    notes: tuple[str, ...] = Field(default=NOTE_SUFFIXES, description="How those of texts, tables and sidecars end.")


class Summary(BaseModel, from_attributes=True):
    examples: int | None
    unit: str = Field(description="What an example is, such as picture or pair.")
    classes: dict[str, int] = Field(description="How many examples each has.")
    labels: str | None = Field(description="Where the labels were found.")
    split: str | None = Field(description="The part that is read, if the data has splits.")
    validation: Summary | None
    groups: int = Field(description="How many groups are named, by a column or a pattern.")
    subfolders: int = Field(description="How many folders the other examples lie in, if a class has several.")
    left_out: list[LeftOut]


class Preview(BaseModel):
    summary: Summary | None = Field(default=None, description="What would be learned. Null while files are wanted.")
    notes: list[str] = Field(default=[], description="What to look out for, in the page's words.")
    wanted: list[str] = Field(default=[], description="Files that were sent empty, and whose content is needed.")


class Taught(BaseModel):
    task: str
    label: str | None
    pictures: int
    new: Literal["task", "class"] | None = Field(description="Which of the two the bank does not have yet.")
    nearly: str | None = Field(description="A name that the bank has, and that the new one is much like.")


class Step(BaseModel):
    task: str
    change: str = Field(description="As in the history, or 'learn' for a new task.")
    time: str | None = Field(description="As in the history. Null for a new task, which is taken back by forgetting.")


class Learning(BaseModel, frozen=True):
    id: str = Field(description="It differs from run to run.")
    task: str = Field(description="Of corrections, the first one's, once they have arrived.")
    state: Literal["running", "learned", "failed", "stopped"] = "running"
    stage: str | None = Field(default=None, description="While it runs: what it is doing, such as encoding.")
    done: int = Field(default=0, description="How much of the stage is done.")
    total: int | None = Field(default=None, description="Out of how much, if that is known.")
    stopping: bool = Field(default=False, description="While it runs: whether it was told to stop.")
    error: str | None = Field(default=None, description="Why it failed.")
    on_page: str | None = Field(default=None, description="The same, naming the page's controls in place of options.")
    learned: Learned | None = Field(default=None, description="What it learned from a folder.")
    corrected: Corrected | None = Field(default=None, description="What it learned from corrections.")
    steps: list[Step] = Field(default=[], description="The changes that it made, in order.")


def refusals(causes: dict[int, str]) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Error, "description": cause} for status, cause in causes.items()}


def body(description: str, *, raw: bool = False, texts: tuple[str, ...] = ()) -> dict[str, Any]:
    """Routes read their own bodies, to hold them to the limits, so FastAPI cannot tell what they take."""
    file = {"type": "string", "format": "binary"}
    fields = {"file": {"type": "array", "items": file}} | {name: {"type": "string"} for name in texts}
    files = {"type": "object", "properties": fields}
    content: dict[str, Any] = {"application/octet-stream": {"schema": file}} if raw else {}
    content |= {"multipart/form-data": {"schema": files}}
    return {"requestBody": {"required": True, "description": description, "content": content}}
