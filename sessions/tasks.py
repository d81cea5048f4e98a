from celery import shared_task

from sessions.approvals.decisions import sign_off_completed_calls
from sessions.approvals.expiring import expire_overdue_calls
from sessions.files.uploads import remove_unsent_files
from sessions.monitoring.watching import watch
from sessions.outcomes.summaries import summarise_runs
from sessions.privacy.retention import remove_idle_sessions
from sessions.rehearsals import forget_old_rehearsals
from sessions.triggers.sweeping import sweep


@shared_task
def sweep_approvals() -> None:
    expire_overdue_calls()
    sign_off_completed_calls()


@shared_task
def sweep_rehearsals() -> None:
    forget_old_rehearsals()


@shared_task
def sweep_files() -> None:
    remove_unsent_files()


@shared_task
def sweep_summaries() -> None:
    summarise_runs()


@shared_task
def watch_for_trouble() -> None:
    watch()


@shared_task
def sweep_triggers() -> None:
    sweep()


@shared_task
def sweep_retention() -> None:
    remove_idle_sessions()
