"""Algorithm 1's steps in other orders."""

from copy import replace
from functools import partial

from expertgate.engine.generalists import required_generalist
from expertgate.engine.learning.algorithm import encode, fit_expert, fit_gate
from expertgate.engine.learning.fitted import NewGate
from expertgate.engine.learning.plan import Plan
from expertgate.engine.learning.setup import bank_context
from expertgate.engine.learning.storing import store_task
from expertgate.engine.snapshot import Snapshot
from expertgate.inputs.labels import Labels
from expertgate.results.tasks import Learned
from expertgate.runtime import Progress, silent
from expertgate.runtime.threads import side_by_side


def learn_in_parallel(plan: Plan) -> Learned:
    """Gate and expert at once, as Task Detectors trains them. The expert then cannot borrow by relatedness."""
    glances, lesson = encode(plan)
    quiet = replace(lesson, context=replace(lesson.context, progress=silent))
    gate, expert = side_by_side(partial(fit_gate, plan, quiet), partial(fit_expert, plan, lesson, {}))
    return store_task(plan, gate, expert, gate.relatedness(plan.gates), glances)


def related(bank: Snapshot, data: object, labels: Labels, generalist: bool, progress: Progress) -> dict[str, float]:
    """How related new data is to each task: the first three steps, with nothing stored."""
    tasks = [required_generalist(bank.setup), *bank.tasks] if generalist else bank.tasks
    data = bank.kind.reader.read_loosely(data, labels)
    gates = {task.name: bank.loader.gate(bank.setup, task) for task in tasks}
    lesson = bank.kind.reader.encode(data, bank_context(bank.loader, bank.setup, progress))
    progress("fitting", 0, None)
    return NewGate.fit(bank.kind, bank.setup.gate, lesson).relatedness(gates)
