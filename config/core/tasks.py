from typing import Any

from celery import shared_task
from django.apps import apps
from django.core.management import call_command

from config.core.blobs import remove_unused_blobs
from config.core.jobs import job_models

SWEEP_SECONDS = 2
JOBS_PER_SWEEP = 200


@shared_task
def sweep_jobs() -> None:
    for model in job_models():
        for pk in model.due().order_by("due_at").values_list("pk", flat=True)[:JOBS_PER_SWEEP]:
            # What no worker has taken by then, the next sweep queues again.
            run_job.apply_async((model._meta.label, str(pk)), expires=SWEEP_SECONDS * 2)


@shared_task
def run_job(label: str, pk: str) -> None:
    model: Any = apps.get_model(label)
    model.claim_and_perform(pk)


@shared_task
def clear_expired_sign_ins() -> None:
    call_command("clearsessions")


@shared_task
def sweep_blobs() -> None:
    remove_unused_blobs()
