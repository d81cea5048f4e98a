from evolution.models.dataset import EvalCase
from evolution.models.evaluation import CaseResult, EvalSettings, Evaluation
from evolution.models.findings import Finding, SampledTraffic
from evolution.models.judging import BlindReview, Diagnosis, LiveScore
from evolution.models.memory import MemoryExtraction
from evolution.models.practices import Practice, TrailStudy
from evolution.models.proposals import ImprovementSchedule, Proposal

__all__ = [
    "BlindReview",
    "CaseResult",
    "Diagnosis",
    "EvalCase",
    "EvalSettings",
    "Evaluation",
    "Finding",
    "ImprovementSchedule",
    "LiveScore",
    "MemoryExtraction",
    "Practice",
    "Proposal",
    "SampledTraffic",
    "TrailStudy",
]
