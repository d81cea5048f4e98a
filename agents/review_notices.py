"""E-mail about reviews: to those who can decide one, and then to the person who asked."""

from collections.abc import Iterable

from django.template.loader import render_to_string

from agents.models import ReviewRequest
from config.accounts.models import User
from config.core.installation import absolute_url
from config.core.notifications.outbox import queue_email


def tell(people: Iterable[User], review: ReviewRequest) -> None:
    """Of the state that the request is in now."""
    link = absolute_url(f"/admin/agents/reviewrequest/{review.pk}/change/")
    text = render_to_string("agents/reviews/notice.txt", {"review": review, "link": link})
    subject, _newline, body = text.strip().partition("\n\n")
    for person in people:
        if person.is_active:
            key = f"review/{review.pk}/{review.state}"
            queue_email(key, person.email, subject=" ".join(subject.split()), body=body.strip())
