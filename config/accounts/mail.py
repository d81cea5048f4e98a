"""E-mail to one person, in their language."""

from collections.abc import Mapping

from django.template.loader import render_to_string

from config.accounts.language import writing_to
from config.accounts.models import User
from config.core.notifications.outbox import queue_email
from config.core.text import one_line


def email_person(key: str, person: User, template: str, context: Mapping[str, object]) -> None:
    """The template's first paragraph is the subject. A deactivated person is sent nothing."""
    if person.is_active:
        with writing_to(person):
            text = render_to_string(template, context)
        subject, _gap, body = text.strip().partition("\n\n")
        queue_email(key, person.email, subject=one_line(subject), body=body.strip())
