from celery import shared_task

from agents.models import LanguageModel


@shared_task
def copy_listings() -> None:
    """A newer LiteLLM brings newer prices."""
    for model in LanguageModel.objects.all():
        model.copy_listing()
