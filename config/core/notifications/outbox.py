"""Notices are rows, delivered by a worker. One that is queued twice under a key goes out once."""

import hashlib
from collections.abc import Mapping

from django.conf import settings
from django.utils import timezone

from config.core import exact_json
from config.core.models import Notice


def queue_email(key: str, address: str, *, subject: str, body: str) -> None:
    if address and settings.EMAIL_HOST:
        _queue(key, Notice.Channel.EMAIL, address, subject=subject[:200], body=body)


def queue_webhook(
    key: str, url: str, secret: str, *, event: str, data: Mapping[str, object]
) -> None:
    body = exact_json.dumps({"event": event, "at": timezone.now(), **data})
    _queue(key, Notice.Channel.WEBHOOK, url, subject=event, body=body, secret=secret)


def _queue(key: str, channel: str, address: str, **content: str) -> None:
    unique = hashlib.sha256(exact_json.encode([key, channel, address])).hexdigest()
    notice = Notice(key=unique, channel=channel, address=address, **content)
    Notice.objects.bulk_create([notice], ignore_conflicts=True)
