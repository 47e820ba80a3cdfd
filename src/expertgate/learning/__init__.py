"""All that gives a bank a new task: learning one, or merging two."""

from expertgate.learning.algorithm import learn, related
from expertgate.learning.merging import merge

__all__ = ["learn", "merge", "related"]
