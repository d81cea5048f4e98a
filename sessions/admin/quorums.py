"""Warns an administrator whose change to a person or a group leaves too few people to sign."""

from typing import Any

from django.contrib import messages
from django.dispatch import receiver
from django.http import HttpRequest
from django.utils.translation import gettext as _

from config.accounts.admin.groups import groups_lost_people
from sessions.approvals.short_quorums import short_quorums


@receiver(groups_lost_people)
def warn_of_short_quorums(request: HttpRequest, groups: set[str], **_signal: Any) -> None:
    if short := short_quorums(groups):
        messages.warning(request, _("Too few people are left to sign. %s") % " ".join(short))
