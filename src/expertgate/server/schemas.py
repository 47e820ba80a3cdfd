"""The shapes of requests and answers, as /openapi.json gives them."""

from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from expertgate.experts import Expert
from expertgate.kinds import Kind
from expertgate.results.answers import Drift, Likely
from expertgate.results.tasks import Learned


class Error(BaseModel):
    error: str = Field(description="The thing, the cause and the way out.")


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

    @classmethod
    def of(cls, kind: Kind) -> Self:
        expert = kind.expert_type(usual) if (usual := kind.presets[None].expert) else Expert
        trains = expert.transfers or expert.lateral
        return cls(name=kind.name, frames=kind.reader.frames, trains=trains, **kind.display._asdict())


class Learning(BaseModel, frozen=True):
    task: str
    state: Literal["running", "learned", "failed", "stopped"] = "running"
    stage: str | None = Field(default=None, description="While it runs: what it is doing, such as encoding.")
    done: int = Field(default=0, description="How much of the stage is done.")
    total: int | None = Field(default=None, description="Out of how much, if that is known.")
    error: str | None = Field(default=None, description="Why it failed.")
    learned: Learned | None = Field(default=None, description="What it learned.")


def refusals(causes: dict[int, str]) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Error, "description": cause} for status, cause in causes.items()}


def body(description: str, *, raw: bool) -> dict[str, Any]:
    """Routes read their own bodies, to hold them to the limits, so FastAPI cannot tell what they take."""
    file = {"type": "string", "format": "binary"}
    files = {"type": "object", "properties": {"file": {"type": "array", "items": file}}}
    content: dict[str, Any] = {"application/octet-stream": {"schema": file}} if raw else {}
    content |= {"multipart/form-data": {"schema": files}}
    return {"requestBody": {"required": True, "description": description, "content": content}}
