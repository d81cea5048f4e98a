from evolution.models.memory import MemoryExtraction

__all__ = ["MemoryExtraction"]
