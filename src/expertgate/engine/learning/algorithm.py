"""The training phase of Expert Gate's Algorithm 1. Task Detectors is the same, with other parts."""

from collections.abc import Mapping
from copy import replace

from expertgate.engine.learning.fitted import NewExpert, NewGate, choose_parents, choose_sources
from expertgate.engine.learning.plan import Plan
from expertgate.engine.learning.storing import packed, store_task
from expertgate.experts import Fit
from expertgate.results.tasks import Learned
from expertgate.store.manifest import Packed
from expertgate.training.lesson import Lesson


def learn(plan: Plan) -> Learned:
    glances, lesson = encode(plan)
    gate = fit_gate(plan, lesson)
    related = gate.relatedness(plan.gates)
    expert = fit_expert(plan, lesson, related)
    return store_task(plan, gate, expert, related, glances)


def encode(plan: Plan) -> tuple[list[Packed], Lesson]:
    """The last stage's lesson. Each earlier stage learns the whole task on the way, and relates it to no other."""
    plan.gates  # noqa: B018 (a damaged one should show before the long work)
    glances, groups = [], None
    for stage in plan.glances:
        groups = (lesson := stage.encode(groups)).folds.groups
        fit = stage.kind.expert_type(stage.expert).fit(lesson, stage.previous("expert")) if stage.expert else Fit({})
        glances.append(packed(stage, fit_gate(stage, lesson), NewExpert(fit)))
    return glances, plan.encode(groups)


def fit_gate(plan: Plan, lesson: Lesson) -> NewGate:
    """From this task's data alone."""
    return NewGate.fit(plan.kind, plan.setup.gate, lesson, plan.previous("gate"))


def fit_expert(plan: Plan, lesson: Lesson, related: Mapping[str, float]) -> NewExpert:
    """It starts from the most related expert, by LwF or by fine-tuning. A column reads from the most related."""
    if plan.expert is None:
        return NewExpert(Fit({}))
    sources, parents = choose_sources(plan, lesson, related), choose_parents(plan, related)
    lesson = replace(lesson, sources=sources, reads=plan.loader.reads(plan.before, parents))
    return NewExpert(plan.kind.expert_type(plan.expert).fit(lesson, plan.previous("expert")), sources, parents)
