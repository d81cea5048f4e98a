"""Keeping a kind's values equal to what a read tool lists."""

import uuid
from collections.abc import Iterator

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.arguments import BadArguments, argument_validator, check_arguments
from agents.business import calling
from agents.business.answers import entries_in
from agents.business.rights import require_owner
from agents.business.scope import out_of_scope
from agents.business.values import store_values
from agents.live import LiveAgent, live_tool
from agents.models import ObjectKind, ValueSource, ValueSync
from agents.rules.sign_off import Mode
from config.accounts.caller import Caller, present_caller
from config.core import audit
from config.core.edits import acting_as
from config.core.errors import Conflict, Invalid, Refusal
from config.core.installation import read_live_stamp
from config.core.jobs import JobFailed
from mcp_servers.calls import Outcome

_NO_AGENT = LiveAgent(0, "", None, 0)


@transaction.atomic
def save_source(source: ValueSource, *, actor: Caller) -> None:
    """It runs as the actor from now on, and at once."""
    require_owner(source.kind, actor)
    assert actor.id
    for obstacle in _obstacles(source, actor, read_live_stamp()):
        raise Invalid(obstacle)
    source.runs_as_id = actor.id
    with acting_as(actor.username):
        source.save()
    _queue(source)


@transaction.atomic
def remove_source(source: ValueSource, *, actor: Caller) -> None:
    require_owner(source.kind, actor)
    with acting_as(actor.username):
        source.delete()


@transaction.atomic
def request_sync(kind: ObjectKind, *, actor: Caller) -> ValueSync:
    require_owner(kind, actor)
    source = ValueSource.objects.filter(kind=kind).first()
    if source is None:
        raise Conflict(_("“%s” has no read tool to sync from.") % kind)
    sync = _queue(source)
    audit.record("objectkind.sync_requested", kind, actor=actor.username)
    return sync


def _queue(source: ValueSource) -> ValueSync:
    due = {"state": ValueSync.State.PENDING, "due_at": timezone.now(), "error": ""}
    return ValueSync.objects.update_or_create(source=source, defaults=due)[0]


def _obstacles(source: ValueSource, caller: Caller, stamp: uuid.UUID) -> Iterator[str]:
    """Nobody is there to sign, so only what the gate would let through unasked may be called."""
    tool = live_tool(stamp, source.tool.key)
    if tool.is_write:
        yield _("%s is not classified as a read.") % tool.key
    if not tool.available:
        yield _("%s is offline or disabled.") % tool.key
    if tool.stop_reason is not None:
        yield _("A stop switch is on: %s") % tool.stop_reason
    if tool.definition_hash != tool.accepted_hash:
        yield _("The server has changed %s, and nobody has accepted that yet.") % tool.key
    if any(rule.mode != Mode.NONE for rule in tool.catalogue_rules):
        yield _("Catalogue rules guard %s, so it cannot be called unattended.") % tool.key
    if not isinstance(source.arguments, dict):
        yield _("The arguments must be a JSON object.")
    try:
        check_arguments(argument_validator(tool.input_schema), source.arguments)
    except BadArguments as error:
        yield str(error)
    yield from out_of_scope(_NO_AGENT, tool, caller, source.arguments)


def sync_values(source: ValueSource) -> None:
    """A failed, cut or empty answer changes nothing. Raises JobFailed."""
    try:
        _sync(source)
    except Refusal as refusal:
        raise JobFailed(refusal.message[:4000]) from None


def _sync(source: ValueSource) -> None:
    caller, stamp = present_caller(source.runs_as_id)
    if not source.kind.can_be_edited_by(caller):
        message = _("It runs as %s, who no longer owns the kind. An owner must save it again.")
        raise Invalid(message % caller.username)
    for obstacle in _obstacles(source, caller, stamp):
        raise Invalid(obstacle)
    tool = live_tool(stamp, source.tool.key)
    reply = calling.read(tool, source.arguments, caller, stamp)
    if reply.outcome is not Outcome.SUCCEEDED:
        parts = {"tool": tool.key, "why": reply.text[:500]}
        raise Invalid(_("%(tool)s failed: %(why)s") % parts)
    entries = entries_in(reply.text, source)
    with transaction.atomic():
        # An answer to settings that have since been changed or removed is of no use.
        same = ValueSource.objects.filter(pk=source.pk, revision=source.revision)
        if same.select_for_update(no_key=True).first():
            sync = ValueSync.objects.filter(source=source)
            sync.update(synced_at=timezone.now())  # Its lock comes before the audit log's.
            tally = store_values(
                source.kind, entries, actor=caller, origin=tool.key, retire_others=True
            )
            sync.update(summary=str(tally))
