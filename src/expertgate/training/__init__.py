"""What parts learn from, and the one loop in which they train."""

from expertgate.training.encoding import Encoding, encode_examples
from expertgate.training.lesson import Context, Lesson, Source
from expertgate.training.loop import steps_for, train
from expertgate.training.tally import Tally
