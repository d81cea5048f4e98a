from celery import shared_task

from gray_release import checking


@shared_task
def check_releases() -> None:
    checking.check_releases()
