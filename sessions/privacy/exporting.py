"""One person's data as a zip. It holds one conversation or file in memory at a time."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import IO, Any

from django.db import transaction
from django.db.models import Q
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.translation import gettext as _

from config.accounts.caller import Caller
from config.accounts.models import User
from config.core import audit, exact_json
from config.core.blobs import read_blob
from config.core.errors import Conflict
from config.core.models import AuditEntry, Notice
from sessions.exports.transcript import transcript_of
from sessions.models import Block, Session, ToolCall, UserFile
from sessions.privacy.erasing import require_administrator
from sessions.privacy.holdings import HOLDINGS
from sessions.privacy.names import Names
from sessions.privacy.traces import sign_in_attempts

EXPORTED = "person.exported"
OWN_EXPORTS_PER_HOUR = 3
ROWS_PER_FETCH = 100

_ACCOUNT = (
    *("username", "first_name", "last_name", "email", "language", "time_zone"),
    *("is_active", "is_superuser", "date_joined", "last_login"),
)
_UNFIT_FOR_A_PATH = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|]|[. ]+$')


def export_person(person: User, file: IO[bytes], *, actor: Caller) -> None:
    """For the person themselves, or an administrator."""
    _record_export(person, actor)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        context = {"person": person, "now": timezone.now()}
        archive.writestr("README.txt", render_to_string("privacy/readme.txt", context))
        account = {name: getattr(person, name) for name in _ACCOUNT}
        archive.writestr("account.json", exact_json.dumps(account, indent=2))
        for name, rows in _records(person):
            _write_list(archive, f"records/{name}.json", rows)
        _write_conversations(archive, person)
        _write_files(archive, person)


@transaction.atomic
def _record_export(person: User, actor: Caller) -> None:
    """Before anything is read, so that no export goes unrecorded."""
    if actor.id != person.pk:
        require_administrator(actor)
    else:
        audit.lock_chain()
        recent = AuditEntry.objects.filter(
            _about(person),
            action=EXPORTED,
            actor=actor.username,
            at__gt=timezone.now() - timedelta(hours=1),
        )
        if recent.count() >= OWN_EXPORTS_PER_HOUR:
            why = _("You can download your data %d times an hour. Try again later.")
            raise Conflict(why % OWN_EXPORTS_PER_HOUR)
    audit.record(EXPORTED, person, actor=actor.username)


def _about(person: User) -> Q:
    return Q(subject_type=User._meta.label_lower, subject_id=str(person.pk))


def _records(person: User) -> Iterator[tuple[str, Iterable[Any]]]:
    for holding in HOLDINGS:
        if holding.exported:
            rows = holding.rows_of(person).order_by("pk").values(*holding.exported)
            yield holding.name, rows.iterator(ROWS_PER_FETCH)
    yield "calls", _calls(person)
    summaries = Block.objects.filter(session__user=person, kind=Block.Kind.SUMMARY).order_by("pk")
    yield "summaries", summaries.values("session", "created_at", "text").iterator(ROWS_PER_FETCH)
    yield "history-sent-by-clients", _earlier_messages(person)
    yield "sign-ins", _sign_ins(person)
    yield "e-mails", _emails(person)
    # Not the details of what they did: those can hold other people's requests and results.
    entries = AuditEntry.objects.order_by("number").values("number", "at", "actor", "action")
    done = entries.filter(actor=person.username).values(
        "number", "at", "action", "subject_type", "subject_id"
    )
    yield "actions", done.iterator(ROWS_PER_FETCH)
    changes = entries.filter(_about(person)).values("number", "at", "actor", "action", "payload")
    yield "account-history", changes.iterator(ROWS_PER_FETCH)


def _calls(person: User) -> Iterator[dict[str, Any]]:
    """Also those whose conversation has been deleted."""
    calls = ToolCall.objects.filter(requester=person).order_by("created_at", "position")
    shown = ("id", "run_id", "tool", "arguments", "state", "review", "created_at", "sent_at")
    for call in calls.iterator(ROWS_PER_FETCH):
        yield {name: getattr(call, name) for name in shown} | {"result": call.released_result}


def _earlier_messages(person: User) -> Iterator[dict[str, Any]]:
    said = Block.objects.filter(session__user=person, kind=Block.Kind.USER, data__isnull=False)
    for session, data in (
        said.order_by("pk").values_list("session", "data").iterator(ROWS_PER_FETCH)
    ):
        if data and data.get("earlier"):
            yield {"session": session, "messages": data["earlier"]}


def _sign_ins(person: User) -> Iterator[dict[str, Any]]:
    """Not by address: anybody can put another person's into their own profile."""
    for attempts in sign_in_attempts(person.username):
        for row in attempts.values("attempt_time", "ip_address", "user_agent").iterator():
            yield {"kind": attempts.model._meta.model_name, **row}


def _emails(person: User) -> Iterator[dict[str, Any]]:
    """Not their text: anybody can put another person's address into their own profile."""
    if person.email.lower() not in Names(person).addresses:
        return
    emails = Notice.objects.filter(channel=Notice.Channel.EMAIL).order_by("pk")
    for address, at, state in emails.values_list("address", "created_at", "state").iterator():
        if address == person.email:
            yield {"to": address, "at": at, "state": state}


def _write_list(archive: zipfile.ZipFile, path: str, rows: Iterable[Any]) -> None:
    """Nothing for an empty list."""
    rows = iter(rows)
    if (first := next(rows, None)) is None:
        return
    with archive.open(path, "w", force_zip64=True) as file:
        file.write(b"[\n" + exact_json.dumps(first, indent=2).encode())
        for row in rows:
            file.write(b",\n" + exact_json.dumps(row, indent=2).encode())
        file.write(b"\n]\n")


def _write_conversations(archive: zipfile.ZipFile, person: User) -> None:
    """As they see them, whoever exports, so that what is held for review stays held."""
    viewer = Caller.of(person)
    sessions = Session.objects.filter(user=person, parent=None, deleted_at=None)
    for session in sessions.select_related("agent").order_by("created_at").iterator(ROWS_PER_FETCH):
        folder = "playground" if session.rehearsal else "conversations"
        path = f"{folder}/{session.agent.slug}/{session.created_at:%Y-%m-%d}-{session.pk}.json"
        transcript = transcript_of(session, viewer).model_dump()
        archive.writestr(path, exact_json.dumps(transcript, indent=2))


def _write_files(archive: zipfile.ZipFile, person: User) -> None:
    files = UserFile.objects.filter(owner=person).values_list("pk", "name", "content")
    for pk, name, digest in files.iterator(ROWS_PER_FETCH):
        archive.writestr(f"files/{pk}/{_UNFIT_FOR_A_PATH.sub('_', name)}", read_blob(digest))
