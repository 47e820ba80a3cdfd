"""Pictures, clips and games as lessons."""

from expertgate.reading.pictures import Reader, read_lesson

__all__ = ["Reader", "read_lesson"]
