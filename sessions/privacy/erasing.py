"""Erasing one person.

It is many short transactions, so that nobody else waits for it. Each step can be made again, and
the account gets its pseudonym last: an erasure that was interrupted is finished by repeating it.
"""

from dataclasses import dataclass, replace

from django.db import transaction
from django.db.models import CharField, Q, QuerySet
from django.db.models.functions import Cast
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.models import Agent, Alert, Budget
from config.accounts.caller import Caller
from config.accounts.models import User
from config.core import audit
from config.core.blobs import remove_blobs_now
from config.core.console.base import page_of
from config.core.edits import acting_as, record_edit
from config.core.errors import Conflict, Forbidden
from config.core.models import Notice
from config.core.stored_text import in_english
from sessions.approvals.short_quorums import short_quorums
from sessions.deleting import empty_session
from sessions.engine.ending import cancel_run
from sessions.models import Run, Session, Signature, ToolCall, Trigger, UserFile, UserMemory
from sessions.privacy import calls, traces
from sessions.privacy.audit_entries import AuditEraser
from sessions.privacy.holdings import HOLDINGS, Fate, Holding, erasing_person, history_of
from sessions.privacy.names import Names, is_erased, pseudonym_of

State = ToolCall.State

_STANDING = ("is_active", "deactivated_at", "is_service_account")


@dataclass(frozen=True)
class Preview:
    removed: list[tuple[str, int]]
    kept: list[tuple[str, int]]
    agents_owned: list[str]
    short_quorums: list[str]
    obstacle: str
    """Why it would be refused now. Empty if it would not."""


def require_administrator(actor: Caller) -> None:
    if not (actor.is_superuser and actor.is_active):
        raise Forbidden(_("Only an administrator can do this."))


def preview_erasure(person: User, *, actor: Caller) -> Preview:
    require_administrator(actor)
    writes = ToolCall.objects.filter(requester=person, is_write=True, rehearsal=False)
    removed: list[tuple[str, QuerySet]] = [
        (_("Conversations"), _conversations(person)),
        (_("Runs that are under way or waiting"), _active_runs(person)),
        (_("Files"), UserFile.objects.filter(owner=person)),
        (_("Memory entries"), UserMemory.objects.filter(profile__user=person)),
        (_("Triggers"), Trigger.objects.filter(acts_as=person)),
        (_("API tokens"), person.tokens.all()),
    ]
    kept: list[tuple[str, QuerySet]] = [
        (_("Writes, without their arguments and results"), writes),
        (_("Signatures"), Signature.objects.filter(user=person)),
        (_("Audit entries"), audit.with_payload_text().filter(actor=person.username)),
    ]
    return Preview(
        [(label, rows.count()) for label, rows in removed],
        [(label, rows.count()) for label, rows in kept],
        list(Agent.objects.filter(owner=person).values_list("name", flat=True)),
        short_quorums(set(person.groups.values_list("name", flat=True)), without=person.pk),
        _why_not_at_all(person, actor) or _why_not_yet(person),
    )


def erase_person(person: User, *, actor: Caller) -> str:
    """Gives the pseudonym. If it is refused for a write in doubt, the person stays deactivated."""
    require_administrator(actor)
    with acting_as(actor.username):
        person = _deactivate(person.pk, actor)
        _refuse_while_in_doubt(person)
        with in_english():
            for run in _active_runs(person):
                as_owner = replace(Caller.of(person), username=actor.username)
                cancel_run(run.pk, actor=as_owner, rehearsal=run.rehearsal)
            _refuse_while_in_doubt(person)
            _erase(person, actor)
    return pseudonym_of(person)


def _why_not_at_all(person: User, actor: Caller) -> str:
    if is_erased(person):
        return _("This person has been erased already.")
    if person.pk == actor.id:
        return _("You cannot erase yourself. Ask another administrator.")
    others = User.objects.filter(is_superuser=True, is_active=True).exclude(pk=person.pk)
    if person.is_superuser and person.is_active and not others.exists():
        return _("This is the last administrator. Make another one first.")
    return ""


def _why_not_yet(person: User) -> str:
    # Until its deadline, the server's answer may come after a person has recorded the outcome.
    answer_may_come = Q(recorded_by__isnull=False, send_deadline__gt=timezone.now())
    in_doubt = Q(state__in=[State.SENDING, State.UNKNOWN]) | answer_may_come
    writes = ToolCall.objects.filter(in_doubt, requester=person, is_write=True)
    if not (ids := [str(pk) for pk in writes.values_list("pk", flat=True)[:5]]):
        return ""
    why = _(
        "A write of theirs is being sent, or its outcome is unknown: %s. "
        "Wait for its answer or record its outcome under Approvals, then erase them."
    )
    return why % ", ".join(ids)


def _refuse_while_in_doubt(person: User) -> None:
    if why := _why_not_yet(person):
        outcome = _("The account is deactivated, but nothing was erased.")
        raise Conflict(f"{outcome} {why}")


@transaction.atomic
def _deactivate(person_id: int, actor: Caller) -> User:
    person = User.objects.select_for_update(no_key=True).get(pk=person_id)
    if why := _why_not_at_all(person, actor):
        raise Conflict(why)
    if person.is_active:
        person.is_active = False
        person.save(update_fields=["is_active"])
        record_edit("user.changed", person, before={"is_active": True}, after={"is_active": False})
    return person


def _conversations(person: User) -> QuerySet[Session]:
    return Session.objects.filter(user=person, parent=None, deleted_at=None)


def _active_runs(person: User) -> QuerySet[Run]:
    return Run.objects.filter(user=person, parent=None, status__in=Run.ACTIVE)


def _erase(person: User, actor: Caller) -> None:
    began, names = timezone.now(), Names(person)
    nameless = User(pk=person.pk, username=names.pseudonym)
    eraser = AuditEraser(names, audit.begin_erasure(nameless, actor=actor.username))
    erasing_person.send(User, person=person)
    files = UserFile.objects.filter(owner=person)
    blobs = {
        pk for row in files.values_list("content", "for_model", "tables__content") for pk in row
    }
    _empty_conversations(person, actor)
    traces.erase_notices(person, names, eraser)
    calls.empty_calls(person, eraser)
    calls.rename_in_runs_of_others(person, names)
    watched: list[Trigger | Budget] = [
        *Trigger.objects.filter(acts_as=person),
        *Budget.objects.filter(user=person),
    ]
    _remove_alerts(watched, eraser)
    with transaction.atomic():  # Through the relation, which audits what they had.
        person.groups.remove(*person.groups.all())
    for holding in HOLDINGS:
        if holding.fate != Fate.KEPT:
            _remove(holding, person, eraser)
    remove_blobs_now(blobs - {None}, stored_before=began)
    traces.erase_sign_ins(person, names, eraser)
    names.replace_everywhere()
    eraser.replace_names(person)
    _remove_alerts(watched, eraser)  # A sweep may have raised one again while its cause remained.
    _blank_account(nameless, actor)


def _empty_conversations(person: User, actor: Caller) -> None:
    for pk in list(_conversations(person).values_list("pk", flat=True)):
        with transaction.atomic():
            for session in _conversations(person).select_for_update(no_key=True).filter(pk=pk):
                empty_session(session, "session.erased", actor=actor.username)
    # Their client chose these. Nobody can repeat a request under this account any more.
    runs = Run.objects.filter(user=person, parent=None)
    runs.update(message_id=Cast("id", CharField()), idempotency_key="", traceparent="")


@transaction.atomic
def _remove_alerts(watched: list[Trigger | Budget], eraser: AuditEraser) -> None:
    """They quote the names of a person's triggers and budgets."""
    for row in watched:
        alerts = Alert.objects.filter(incident__startswith=f"{row._meta.model_name}/{row.pk}/")
        for alert in alerts:
            Notice.objects.filter(body__contains=page_of(alert)).delete()
        eraser.drop_details(Alert, alerts.values_list("pk", flat=True))
        alerts.delete()


@transaction.atomic
def _remove(holding: Holding, person: User, eraser: AuditEraser) -> None:
    rows = holding.rows_of(person)
    ids = set(rows.select_for_update(of=["self"]).values_list("pk", flat=True))
    rows.delete()
    if history := history_of(holding.model):
        theirs = history.objects.filter(**{holding.link: person.pk})
        taken_over = holding.model._base_manager.values("pk")
        ids |= set(theirs.exclude(id__in=taken_over).values_list("id", flat=True))
        (theirs | history.objects.filter(id__in=ids)).delete()
    drop = eraser.drop_details if holding.fate == Fate.REMOVED else eraser.drop_remarks
    drop(holding.model, ids)


@transaction.atomic
def _blank_account(nameless: User, actor: Caller) -> None:
    """Every column goes back to its default, so that a new one cannot be forgotten."""
    nameless.set_unusable_password()
    columns = [field.attname for field in User._meta.concrete_fields if not field.primary_key]
    blank = {name: getattr(nameless, name) for name in columns if name not in _STANDING}
    User.objects.filter(pk=nameless.pk).update(**blank)
    record_edit("person.erased", nameless)
