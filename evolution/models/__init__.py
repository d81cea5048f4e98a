from evolution.models.memory import MemoryExtraction
from evolution.models.practices import Practice, TrailStudy

__all__ = ["MemoryExtraction", "Practice", "TrailStudy"]
