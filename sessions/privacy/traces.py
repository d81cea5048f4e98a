"""Where a person leaves traces without a foreign key: notices and sign-ins."""

import re
from collections.abc import Iterator
from typing import Any

from axes.models import AccessAttempt, AccessFailureLog, AccessLog
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session as BrowserSession
from django.db.models import Q, QuerySet

from config.accounts.models import User
from config.accounts.sign_in_models import CompanyAccount
from config.core.models import Notice
from sessions.models import Run, ToolCall
from sessions.privacy.audit_entries import AuditEraser
from sessions.privacy.names import Names

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def sign_in_attempts(username: str, *other_names: str) -> Iterator[QuerySet[Any]]:
    """People also type their address, or another letter case."""
    typed = Q()
    for identifier in (username, *other_names):
        typed |= Q(username__iexact=identifier)
    others = User.objects.exclude(username=username).values("username")
    for model in (AccessAttempt, AccessFailureLog, AccessLog):
        yield model.objects.filter(typed).exclude(username__in=others)


def erase_sign_ins(person: User, names: Names, eraser: AuditEraser) -> None:
    for waiting in CompanyAccount.objects.filter(user=None):
        if names.in_text(waiting.claimed_name) != waiting.claimed_name:
            eraser.drop_details(CompanyAccount, [waiting.pk])
            waiting.delete()
    for attempts in sign_in_attempts(names.username, *names.addresses):
        attempts.delete()
    theirs = [
        row.pk
        for row in BrowserSession.objects.iterator()
        if row.get_decoded().get(SESSION_KEY) == str(person.pk)
    ]
    BrowserSession.objects.filter(pk__in=theirs).delete()


def erase_notices(person: User, names: Names, eraser: AuditEraser) -> None:
    """Of those that name them, only what is still due to someone else stays, renamed."""
    turns = ToolCall.objects.filter(requester=person).values_list("turn", flat=True)
    runs = Run.objects.filter(user=person).values_list("id", "session")
    their_ids = {*turns, *(str(pk) for pair in runs for pk in pair)}
    gone, renamed = [], {}
    for notice in Notice.objects.defer("secret").iterator():
        texts = {"subject": notice.subject, "body": notice.body, "error": notice.error}
        changed = {name: names.in_text(text, full_name=True) for name, text in texts.items()}
        is_theirs = notice.address.lower() in names.addresses
        is_theirs |= not their_ids.isdisjoint(_UUID.findall(notice.body))
        is_over = notice.state in (Notice.State.DONE, Notice.State.FAILED)
        if is_theirs or (is_over and changed != texts):
            gone.append(notice.pk)
        elif changed != texts:
            renamed[notice.pk] = changed
    eraser.drop_details(Notice, gone)
    for pk in gone:
        Notice.objects.filter(pk=pk).delete()
    for pk, changed in renamed.items():
        Notice.objects.filter(pk=pk).update(**changed)
