"""The training phase of Expert Gate's Algorithm 1. Task Detectors is the same, with other parts."""

from collections.abc import Mapping
from copy import replace

from expertgate.engine.learning.fitted import NewExpert, NewGate, choose_parents, choose_sources
from expertgate.engine.learning.plan import Plan
from expertgate.engine.learning.storing import store_task
from expertgate.experts import Fit
from expertgate.results.tasks import Learned
from expertgate.training.lesson import Lesson


def learn(plan: Plan) -> Learned:
    lesson = plan.encode()
    gate = fit_gate(plan, lesson)
    related = gate.relatedness(plan.gates)
    expert = fit_expert(plan, lesson, related)
    return store_task(plan, gate, expert, related)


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
