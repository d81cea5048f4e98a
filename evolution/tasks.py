from celery import shared_task

from evolution.datasets.sampling import sample_due_agents
from evolution.diagnosis.diagnosing import queue_diagnoses
from evolution.improving.schedules import start_due_proposals
from evolution.memory.queueing import queue_extractions
from evolution.practices.studying import queue_daily_studies


@shared_task
def sweep_memory() -> None:
    queue_extractions()


@shared_task
def sweep_practices() -> None:
    queue_daily_studies()


@shared_task
def sweep_samples() -> None:
    sample_due_agents()


@shared_task
def sweep_diagnoses() -> None:
    queue_diagnoses()


@shared_task
def sweep_proposals() -> None:
    start_due_proposals()
