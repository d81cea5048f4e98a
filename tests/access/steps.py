from datetime import timedelta

from django.utils import timezone

from agents.access.requests import grant_access, request_access
from config.accounts.caller import Caller
from tests.support import builders


def in_days(days):
    return timezone.now() + timedelta(days)


def ask(person, topic, name, *codes):
    return request_access(topic, name, codes=codes, reason="Month end", actor=Caller.of(person))


def give(person, topic, name, *codes, by=None):
    """For a week."""
    actor = Caller.of(by) if by else builders.TRUSTED
    return grant_access(ask(person, topic, name, *codes).pk, ends_at=in_days(7), actor=actor)
