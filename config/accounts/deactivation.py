"""What ends when a person or a service account is deactivated. Reactivating revives none of it.

`User.save` and `User.objects.update` call this, so that no path can leave it out.
"""

from typing import Any

from django.db import transaction
from django.dispatch import Signal
from django.utils import timezone

from config.accounts.models import RunWebhook, User
from config.core import open_streams
from config.core.edits import current_actor, record_edit

access_ending = Signal()
"""Sent with `user` and `actor`, in the transaction. A receiver returns counts of what it ended."""


@transaction.atomic
def end_access(user: User) -> None:
    user.deactivated_at = now = timezone.now()  # It is part of what a sign-in is checked against.
    User.objects.filter(pk=user.pk).update(deactivated_at=now)
    ended = {
        "tokens": user.tokens.filter(revoked_at=None).update(revoked_at=now),
        "links": user.sign_in_links.all().delete()[0],
    }
    answers: list[Any] = access_ending.send(User, user=user, actor=current_actor())
    for _receiver, counts in answers:
        ended |= counts
    # Last, so that it still tells of the runs that were stopped.
    ended["webhooks"] = RunWebhook.objects.filter(user=user).delete()[0]
    record_edit("user.deactivated", user, ended=ended)
    open_streams.end_on_commit(user_id=user.pk)
