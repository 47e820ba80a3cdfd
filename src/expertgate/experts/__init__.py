"""Experts: each does one task. Subclass `Expert` and call `register_expert` to add a type of your own."""

from expertgate.encoders import Encoded, Encoder
from expertgate.experts.protocol import Expert, Fit
from expertgate.experts.registry import expert_needs, expert_type, register_expert
from expertgate.lesson import Lesson

__all__ = ["Encoded", "Encoder", "Expert", "Fit", "Lesson", "expert_needs", "expert_type", "register_expert"]
