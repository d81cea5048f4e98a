"""Stop switches. Each takes effect on the next call, in every process."""

from datetime import datetime

from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from agents.models import Agent, StopSwitch
from config.accounts.caller import Caller
from config.accounts.roles import INTEGRATORS, PUBLISHERS
from config.core import audit
from config.core.errors import Conflict, Forbidden, Invalid
from config.core.installation import renew_live_stamp
from mcp_servers.models import McpServer, Tool

Scope = StopSwitch.Scope

MAX_REASON_LENGTH = 300


def may_stop(scope: str, target: str, actor: Caller) -> bool:
    """Stopping is safe, so more people may stop an agent than may start it again."""
    if may_lift(actor):
        return True
    agent = Agent.objects.filter(slug=target).first() if scope == Scope.AGENT else None
    return agent is not None and agent.can_be_edited_by(actor)


def may_lift(actor: Caller) -> bool:
    return actor.has_role(PUBLISHERS, INTEGRATORS)


@transaction.atomic
def set_stop_switch(scope: str, target: str, *, reason: str, actor: Caller) -> StopSwitch:
    if not may_stop(scope, target, actor):
        raise Forbidden(_("This needs the role publishers or integrators."))
    if not _exists(scope, target):
        raise Invalid(_("There is nothing of this kind named “%s”.") % target, field="target")
    if not reason.strip():
        raise Invalid(_("Say why, for the people whose calls will be denied."), field="reason")
    if len(reason) > MAX_REASON_LENGTH or "\0" in reason:
        raise Invalid(
            _("Use plain text of at most %d characters.") % MAX_REASON_LENGTH, field="reason"
        )
    audit.lock_chain()
    switch, created = StopSwitch.objects.get_or_create(
        scope=scope, target=target, defaults={"reason": reason.strip(), "set_by": actor.username}
    )
    if created:
        audit.record("stop_switch.set", switch, actor=actor.username, details={"reason": reason})
        renew_live_stamp()
    return switch


@transaction.atomic
def stop_writes_after_restore(restored_to: datetime, *, actor: Caller) -> None:
    """It takes over a switch on all writes that is on already, and keeps the earlier time."""
    reason = gettext_noop("The data was restored from a backup, and has yet to be checked.")
    switch = set_stop_switch(Scope.ALL_WRITES, "", reason=reason, actor=actor)
    switch.restored_to = min(restored_to, switch.restored_to or restored_to)
    switch.save(update_fields=["restored_to"])


@transaction.atomic
def lift_stop_switch(switch: StopSwitch, *, actor: Caller, is_checked: bool = False) -> None:
    """`is_checked`: the person has confirmed the checks that follow a restore."""
    actor.require_role(PUBLISHERS, INTEGRATORS)
    if switch.restored_to and not is_checked:
        raise Conflict(_("A restore set this switch. Confirm its checks in the console."))
    audit.lock_chain()
    if StopSwitch.objects.filter(pk=switch.pk).delete()[0]:
        details = {"checked_since": switch.restored_to} if switch.restored_to else {}
        audit.record("stop_switch.lifted", switch, actor=actor.username, details=details)
        renew_live_stamp()


def _exists(scope: str, target: str) -> bool:
    if scope == Scope.AGENT:
        return Agent.objects.filter(slug=target).exists()
    if scope == Scope.SERVER:
        return McpServer.objects.filter(name=target).exists()
    if scope == Scope.TOOL:
        server, _dot, name = target.partition(".")
        return Tool.objects.filter(server__name=server, name=name).exists()
    return scope == Scope.ALL_WRITES and not target
