"""Training a network on a task, by fine-tuning or by learning without forgetting (LwF). Usable without a bank."""

from expertgate.tuning.adapter import Adapter
from expertgate.tuning.body import Body
from expertgate.tuning.classifier import Classifier, Teacher
from expertgate.tuning.whole import WholeNetwork

__all__ = ["Adapter", "Body", "Classifier", "Teacher", "WholeNetwork"]
