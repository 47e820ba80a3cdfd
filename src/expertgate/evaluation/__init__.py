"""How well a bank answers pictures whose task and label are known."""

from expertgate.evaluation.scoring import evaluate

__all__ = ["evaluate"]
