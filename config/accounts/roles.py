"""The four roles are groups. What each may open in the console is fixed here, not in rows."""

from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import Group
from django.db import connection

from config.core.console import ENTER_CONSOLE

OPERATORS = "operators"
PUBLISHERS = "publishers"
INTEGRATORS = "integrators"
AUDITORS = "auditors"

ROLES = (OPERATORS, PUBLISHERS, INTEGRATORS, AUDITORS)
CONVERSATION_READERS = "conversation_readers"
RUN_OVERRIDERS = "run_overriders"
CASE_CURATORS = "case_curators"
BUILT_IN_GROUPS = (*ROLES, CONVERSATION_READERS, RUN_OVERRIDERS, CASE_CURATORS)

_DRAFTS = (
    "agents.agent",
    "agents.toolbinding",
    "agents.approvalrule",
    "agents.cap",
    "agents.subagent",
    "agents.knowledgebase",
    "agents.knowledgebinding",
    "agents.objectkind",
    "agents.objectgrant",
    "agents.agentscope",
    "agents.valuesource",
    "agents.declaration",
)
_CATALOGUE = (
    "agents.languagemodel",
    "agents.cataloguerule",
    "agents.toolrestriction",
    "agents.declaration",
    "mcp_servers.mcpserver",
    "mcp_servers.tool",
    "mcp_servers.factlookup",
)


def _allow(actions: str, *labels: str) -> set[str]:
    return {label.replace(".", f".{action}_") for label in labels for action in actions.split()}


_SHOWN_TO_ALL = (
    *_DRAFTS,
    *_CATALOGUE,
    "agents.skillbinding",
    "skills.skill",
    "skills.skillsource",
    "agents.agentversion",
    "agents.reviewrequest",
    "agents.accessrequest",
    "agents.stopswitch",
    "agents.alert",
    "agents.budget",
    "agent_sessions.trigger",
    "core.signingkey",
)
_EVERY_ROLE = _allow("view", *_SHOWN_TO_ALL) | {ENTER_CONSOLE}
_SKILL_SOURCES = _allow("add change delete", "skills.skillsource")
_BUDGETS = _allow("add change delete", "agents.budget")
_NOTICES = _allow("view retry", "core.notice")
_FAILED_RUNS = _allow("view", "agent_sessions.failedrun")
_RUNS = _allow("view", "agent_sessions.runsummary")
_COMPACTIONS = _allow("view retry", "agent_sessions.compacttask")

PERMISSIONS = {
    OPERATORS: _EVERY_ROLE
    | _RUNS
    | _allow("add change delete", *_DRAFTS, "agents.skillbinding", "agent_sessions.trigger")
    | _BUDGETS
    | _SKILL_SOURCES,
    PUBLISHERS: _EVERY_ROLE | _RUNS | _FAILED_RUNS | _COMPACTIONS,
    INTEGRATORS: _EVERY_ROLE
    | _allow("add change delete", *_CATALOGUE)
    | _BUDGETS
    | _SKILL_SOURCES
    | _NOTICES
    | _allow("view add change delete", "agents.webhook")
    | _FAILED_RUNS
    | _COMPACTIONS,
    AUDITORS: _EVERY_ROLE | _RUNS | _allow("view", "core.auditentry", "agent_sessions.write"),
}


class RoleBackend(ModelBackend):
    def user_can_authenticate(self, user: Any) -> bool:
        return super().user_can_authenticate(user) and not user.is_service_account

    def get_group_permissions(self, user_obj: Any, obj: Any = None) -> set[str]:
        if not user_obj.is_active or obj is not None:
            return set()
        names = user_obj.groups.filter(name__in=ROLES).values_list("name", flat=True)
        return {permission for name in names for permission in PERMISSIONS[name]}


def create_role_groups(**_: Any) -> None:
    if Group._meta.db_table in connection.introspection.table_names():
        groups = [Group(name=name) for name in BUILT_IN_GROUPS]
        Group.objects.bulk_create(groups, ignore_conflicts=True)
