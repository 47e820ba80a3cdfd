"""A gate must let faulty parts in, though it has seen only good ones."""

from expertgate.errors import Option, OptionError
from expertgate.experts import Lesson, State
from expertgate.gates import Gate
from expertgate.gates.blanks import blank_features
from expertgate.gates.gaussian import NOVELTY, GaussianGate
from expertgate.gates.threshold import rejection_threshold, with_margin
from expertgate.gaussians.discriminant import Discriminant

REACH = 0.85  # Of the way, in log error. Parts that are faulty all over come nearly that far.


def lenient_gate(gate: type[Gate], lesson: Lesson, previous: State | None) -> State:
    """Its threshold is moved from the task's own pictures towards blank ones, which are as far as other products."""
    if not issubclass(gate, GaussianGate):
        raise OptionError("this type of gate would turn faulty parts away.", t"Leave out {Option('gate')}.")
    state, own = gate.fit(lesson, previous), Discriminant(lesson.statistics, lesson.encoder.layer_groups, NOVELTY)
    blank = float(own.log_distances(blank_features(lesson.encoder)).min())
    return with_margin(state, REACH * max(blank - rejection_threshold(with_margin(state, 0.0)), 0.0))
