"""Who may change kinds, declarations, grants and scopes, and the functions that change them."""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from agents.models import Agent, AgentScope, Declaration, ObjectGrant, ObjectKind, PinnedTool
from config.accounts.caller import Caller
from config.accounts.roles import INTEGRATORS
from config.core.edits import acting_as
from config.core.errors import Forbidden
from mcp_servers.models import Tool


def require_owner(kind: ObjectKind, actor: Caller) -> None:
    if not kind.can_be_edited_by(actor):
        raise Forbidden(_("Only its owners can change the kind “%s”.") % kind)


def require_declarer(kind: ObjectKind, tools: Iterable[Tool], actor: Caller) -> None:
    """A declaration binds every agent that has the tool. Adding one can stop them, and lifting
    one can open them, so a kind's owners may do either only among their own agents."""
    if actor.has_role(INTEGRATORS):
        return
    require_owner(kind, actor)
    for tool in tools:
        pinned = PinnedTool.objects.filter(tool=tool).values("version__agent")
        users = Agent.objects.filter(Q(pk__in=tool.bindings.values("agent")) | Q(pk__in=pinned))
        users = users.select_related("owner_group").defer("prompt", "standing_notes")
        if not all(agent.can_be_edited_by(actor) for agent in users):
            message = _("Other people's agents use %s, so this needs the role integrators.")
            raise Forbidden(message % tool)


def require_right_to_open(kind: ObjectKind, actor: Caller) -> None:
    """Ending a kind's restriction opens as much as lifting all of its declarations."""
    stored = ObjectKind.objects.filter(pk=kind.pk, restricted=True).first()
    if stored and not kind.restricted:
        tools = Tool.objects.filter(declarations__kind=stored).select_related("server")
        require_declarer(stored, tools.distinct(), actor)


def _save(row: Declaration | ObjectGrant | AgentScope, actor: Caller) -> None:
    with acting_as(actor.username):
        row.save()


def _delete(row: Declaration | ObjectGrant | AgentScope, actor: Caller) -> None:
    with acting_as(actor.username):
        row.delete()


@transaction.atomic
def declare(declaration: Declaration, *, actor: Caller) -> None:
    require_declarer(declaration.kind, [declaration.tool], actor)
    _save(declaration, actor)


@transaction.atomic
def lift_declaration(declaration: Declaration, *, actor: Caller) -> None:
    require_declarer(declaration.kind, [declaration.tool], actor)
    _delete(declaration, actor)


@transaction.atomic
def save_grant(grant: ObjectGrant, *, actor: Caller) -> None:
    require_owner(grant.kind, actor)
    is_own = grant.group.name in actor.groups if grant.group else grant.user_id == actor.id
    if is_own and not actor.is_superuser and not _only_narrows(grant):
        raise Forbidden(
            _(
                "You cannot grant values to yourself or to a group that you are in. "
                "Ask another owner, or an administrator."
            )
        )
    _save(grant, actor)


def _only_narrows(grant: ObjectGrant) -> bool:
    stored = ObjectGrant.objects.filter(pk=grant.pk, user=grant.user, group=grant.group).first()
    if stored is None:
        return False
    return stored.all_values or (not grant.all_values and {*grant.codes} <= {*stored.codes})


@transaction.atomic
def revoke_grant(grant: ObjectGrant, *, actor: Caller) -> None:
    require_owner(grant.kind, actor)
    _delete(grant, actor)


@transaction.atomic
def save_scope(scope: AgentScope, *, actor: Caller) -> None:
    """It gives nobody anything: each call needs its caller's grants too."""
    scope.agent.require_editor(actor)
    _save(scope, actor)


@transaction.atomic
def lift_scope(scope: AgentScope, *, actor: Caller) -> None:
    scope.agent.require_editor(actor)
    _delete(scope, actor)
