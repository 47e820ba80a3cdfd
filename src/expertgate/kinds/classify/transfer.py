"""Lines 3 to 7 of the paper's Algorithm 1: start from the most related expert, by LwF or by fine-tuning."""

from collections.abc import Sequence

import torch
from torch import Tensor

from expertgate.kinds.classify.body import Body
from expertgate.kinds.classify.classifier import KEEPING, Classifier, Teacher, linear_head
from expertgate.runtime.state import State, section
from expertgate.training.lesson import Lesson, Source

# The validation examples join for a last, gentler stretch of training, once they have judged the expert.
FINISH = 0.25
FINISH_PACE = 0.3


class Transfer:
    """Trains on all but one fold's validation examples when it is made, and on every example in `finish`."""

    def __init__(self, body_type: type[Body], lesson: Lesson, teachers: Sequence[Teacher] = (), fold: int = 0) -> None:
        """`teachers` join those of the sources."""
        self._lesson = lesson
        self._inputs = getattr(lesson, body_type.reads)
        self._random = torch.Generator().manual_seed(lesson.context.seed)
        lesson.context.progress("warming up", 0, None)
        body = body_type(lesson.encoder, start := _starting_state(body_type, lesson))
        self._teachers = [_teacher(body_type, start, lesson, one) for one in lesson.sources if one.transfer == "lwf"]
        self._teachers += teachers
        validation, rest, _ = lesson.folds.each[fold]
        self.classifier = Classifier.warm_up(body, self._inputs, lesson.labels, rest, len(lesson.classes), self._random)
        self._steps = lesson.context.steps or self.classifier.default_steps(len(lesson.labels))
        self._fit("tuning", rest, self._steps - int(FINISH * self._steps), 1)
        self.validation_logits = self.classifier.logits(getattr(lesson.held, body_type.reads), validation)

    def finish(self) -> Classifier:
        if steps := int(FINISH * self._steps):
            self._fit("finishing", self._lesson.folds.order, steps, FINISH_PACE)
        return self.classifier

    def _fit(self, stage: str, rows: Tensor, steps: int, pace: float) -> None:
        data, done = (self._inputs, self._lesson.labels, rows), self._lesson.context.reporter(stage, steps)
        self.classifier.fit(*data, self._teachers, steps=steps, random=self._random, pace=pace, done=done)


def _teacher(body_type: type[Body], start: State | None, lesson: Lesson, source: Source) -> Teacher:
    if section(source.state, body_type.prefix):
        own = Classifier.from_state(body_type, lesson.encoder, source.state)
        return Teacher(own.body, [own.head], KEEPING * source.weight)
    if source.predict is None:
        head = lesson.encoder.imagenet_head() if body_type.is_the_encoder else None
        heads, weight = ([linear_head(*head)], KEEPING) if head else ([], 1)
        return Teacher(body_type(lesson.encoder), heads, weight * source.weight)
    # Any other expert has no head on this body, so one is fitted to its answers by ridge regression.
    body, rows = body_type(lesson.encoder, start), torch.arange(len(lesson.labels))
    logits = torch.cat([source.predict(lesson.encoded(some)) for some in torch.split(rows, 32)]).float()
    head = _ridge(body.outputs(getattr(lesson, body.reads), rows), logits.clamp(min=1e-12).log())
    return Teacher(body, [linear_head(*head)], source.weight)


def _starting_state(body_type: type[Body], lesson: Lesson) -> State | None:
    """The sources' bodies, averaged by weight. A source with no tuned body of this type has the pretrained one."""
    states = [section(source.state, body_type.prefix) for source in lesson.sources]
    if not any(states):
        return None
    if not all(states):
        pretrained = body_type(lesson.encoder).state()
        states = [state or pretrained for state in states]
    weighted = [(source.weight, state) for source, state in zip(lesson.sources, states, strict=True)]
    return {name: torch.stack([w * state[name].cpu().float() for w, state in weighted]).sum(0) for name in states[0]}


def _ridge(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    centred = x - x.mean(dim=0)
    gram = centred.T @ centred
    gram.diagonal().add_(0.01 * gram.diagonal().mean() + 1e-6)
    weight = torch.linalg.solve(gram, centred.T @ y).T
    return weight, y.mean(dim=0) - weight @ x.mean(dim=0)
