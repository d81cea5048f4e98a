from celery import shared_task

from evolution.memory.queueing import queue_extractions


@shared_task
def sweep_memory() -> None:
    queue_extractions()
