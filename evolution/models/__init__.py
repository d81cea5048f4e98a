from evolution.models.dataset import EvalCase
from evolution.models.evaluation import CaseResult, EvalSettings, Evaluation
from evolution.models.findings import Finding, SampledTraffic
from evolution.models.memory import MemoryExtraction
from evolution.models.practices import Practice, TrailStudy

__all__ = [
    "CaseResult",
    "EvalCase",
    "EvalSettings",
    "Evaluation",
    "Finding",
    "MemoryExtraction",
    "Practice",
    "SampledTraffic",
    "TrailStudy",
]
