"""E-mail about reviews: to those who can decide one, and then to the person who asked."""

from collections.abc import Iterable

from django.template.loader import render_to_string

from agents.models import ReviewRequest
from config.accounts.language import writing_to
from config.accounts.models import User
from config.core.installation import absolute_url
from config.core.notifications.outbox import queue_email


def tell(people: Iterable[User], review: ReviewRequest) -> None:
    """Of the state that the request is in now."""
    link = absolute_url(f"/admin/agents/reviewrequest/{review.pk}/change/")
    context = {"review": review, "link": link}
    for person in people:
        if person.is_active:
            with writing_to(person):
                text = render_to_string("agents/reviews/notice.txt", context)
            subject, _newline, body = text.strip().partition("\n\n")
            key = f"review/{review.pk}/{review.state}"
            queue_email(key, person.email, subject=" ".join(subject.split()), body=body.strip())
