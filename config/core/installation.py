import uuid

from django.conf import settings

from config.core.models import Installation


def read_live_stamp() -> uuid.UUID:
    return Installation.objects.values_list("live_stamp", flat=True).get()


def renew_live_stamp() -> None:
    """Make every process read configuration afresh, once this transaction commits."""
    Installation.objects.update(live_stamp=uuid.uuid4())


def absolute_url(path: str) -> str:
    """A link for use outside a request: in an e-mail, a webhook or a terminal."""
    base = settings.PUBLIC_URL or Installation.objects.get().served_at or "http://127.0.0.1:8000"
    return base + path
