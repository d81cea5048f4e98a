"""Every address of the console and the API, tried as each role and as a stranger.

The requests are empty, so this shows who is let in. What each then may do has tests of its own.
"""

from fnmatch import fnmatchcase

import pytest
from django.apps import apps
from django.db import connection, transaction
from django.test import Client

from config.accounts.caller import Caller
from config.accounts.tokens import issue_token
from config.core.fields import SecretField
from tests.support import builders
from tests.support.whole_site import add_one_of_everything, routes

ADMIN = {"administrator"}
OWNER, PUBLISHERS = ADMIN | {"owner"}, ADMIN | {"publishers"}
INTEGRATORS, AUDITORS = ADMIN | {"integrators"}, ADMIN | {"auditors"}
OPERATORS = OWNER | {"operators"}
STAFF = OPERATORS | PUBLISHERS | INTEGRATORS | AUDITORS
EVERYONE, NOBODY = STAFF | {"no_role"}, set()
EITHER = PUBLISHERS | INTEGRATORS
OVERSEERS = OWNER | PUBLISHERS | AUDITORS
# On PostgreSQL the point is each page's queries, and these two reach every page.
TRIED = EVERYONE if connection.vendor == "sqlite" else OWNER

# Who may read, and who may send anything else. The first pattern that fits counts.
CONSOLE = [
    ("index topology search jsi18n password_change*", STAFF, STAFF),
    ("access", STAFF, STAFF),
    ("access_of_person", AUDITORS, AUDITORS),
    ("access_of_agent agents_accessrequest_change", OWNER | AUDITORS, OWNER | AUDITORS),
    ("agents_accessrequest_history", OWNER | AUDITORS, NOBODY),
    ("agents_accessrequest_add agents_accessrequest_delete", NOBODY, NOBODY),
    ("agents_toolrestriction_change", STAFF, INTEGRATORS),
    ("agents_toolrestriction_add agents_toolrestriction_delete", INTEGRATORS, INTEGRATORS),
    ("autocomplete", NOBODY, NOBODY),
    ("dashboard agents_agent_dashboard agents_alert_change", STAFF, STAFF),
    ("agents_agent_retention", STAFF, PUBLISHERS),
    ("agents_alert_close", NOBODY, OWNER | EITHER),
    ("agents_webhook_history", INTEGRATORS, NOBODY),
    ("agents_webhook_*", INTEGRATORS, INTEGRATORS),
    ("test_email dismiss_checklist", INTEGRATORS, INTEGRATORS),
    ("*_history", None, NOBODY),
    ("agents_embeddinghost_*", ADMIN, ADMIN),
    ("core_auditentry_changelist", AUDITORS, AUDITORS),
    ("core_auditentry_verify agent_sessions_write_*", AUDITORS, AUDITORS),
    ("core_auditentry_change", AUDITORS, NOBODY),
    ("core_notice_changelist core_notice_retry", INTEGRATORS, INTEGRATORS),
    ("core_notice_change", INTEGRATORS, NOBODY),
    ("core_signingkey_changelist", STAFF, STAFF),
    ("core_signingkey_rotate", INTEGRATORS, INTEGRATORS),
    ("core_* agents_reviewrequest_add agents_reviewrequest_delete", NOBODY, NOBODY),
    ("accounts_user_delete auth_group_delete", NOBODY, NOBODY),  # The group is a role.
    ("accounts_apitoken_delete axes_*_add axes_*_delete", NOBODY, NOBODY),
    ("accounts_serviceaccount_delete", NOBODY, NOBODY),
    ("accounts_apitoken_change axes_*_change", ADMIN, NOBODY),
    ("auth_group_* accounts_* axes_*", ADMIN, ADMIN),
    ("agent_sessions_runsummary_changelist", OPERATORS | OVERSEERS, OPERATORS | OVERSEERS),
    ("agent_sessions_runsummary_change", OVERSEERS, OVERSEERS),
    ("agent_sessions_failedrun_changelist agents_stopswitch_lift", EITHER, EITHER),
    ("agent_sessions_compacttask_changelist agent_sessions_compacttask_retry", EITHER, EITHER),
    ("agent_sessions_compacttask_change", EITHER, NOBODY),
    ("agent_sessions_compacttask_*", NOBODY, NOBODY),
    ("agents_languagemodel_*redirect skills_skill_switch", EITHER, EITHER),
    ("*_changelist", STAFF, STAFF),
    ("agents_budget_add", OPERATORS | INTEGRATORS, OPERATORS | INTEGRATORS),
    ("agents_budget_change", STAFF, INTEGRATORS),
    ("agents_budget_delete", INTEGRATORS, INTEGRATORS),
    ("agents_approvalrule_add agents_cap_add mcp_servers_tool_add", NOBODY, NOBODY),
    ("mcp_servers_factlookup_add", NOBODY, NOBODY),  # It needs a write tool, as `?tool=`.
    ("mcp_servers_tool_delete skills_skill_add skills_skill_delete", NOBODY, NOBODY),
    ("mcp_servers_*_change agents_languagemodel_change", STAFF, INTEGRATORS),
    ("agents_cataloguerule_change", STAFF, INTEGRATORS),
    ("mcp_servers_* agents_languagemodel_* agents_cataloguerule_*", INTEGRATORS, INTEGRATORS),
    ("skills_skill_write skills_skill_upload", OPERATORS | INTEGRATORS, OPERATORS | INTEGRATORS),
    ("skills_skillsource_add", OPERATORS | INTEGRATORS, OPERATORS | INTEGRATORS),
    ("skills_skill_change agents_reviewrequest_change", STAFF, NOBODY),
    ("skills_skill_file", STAFF, STAFF),
    ("skills_skillsource_change", STAFF, OWNER | INTEGRATORS),
    ("skills_*", OWNER | INTEGRATORS, OWNER | INTEGRATORS),
    ("agents_reviewrequest_withdraw", NOBODY, {"owner"}),
    ("agents_reviewrequest_* agents_agent_roll_back", PUBLISHERS, PUBLISHERS),
    ("agents_agent_publish", STAFF, PUBLISHERS),
    ("agents_agent_templates agents_agent_copy agents_agent_describe", OPERATORS, OPERATORS),
    ("agents_*_add agents_agent_import", OPERATORS, OPERATORS),
    ("agents_objectkind_arguments", STAFF, OWNER | INTEGRATORS),
    ("agents_objectkind_values agents_objectkind_grants agents_agent_scope", STAFF, STAFF),
    ("agents_objectkind_sync", STAFF, OWNER),
    ("agents_*_change agents_agent_approvals", STAFF, OWNER),
    ("agents_agent_behaviour", STAFF, OWNER),
    ("agents_agent_subagents", STAFF, STAFF),
    ("agents_agent_export agents_agent_knowledge agents_agent_skills", STAFF, STAFF),
    ("agents_agent_stop agents_agent_topology agents_agent_simulator", STAFF, STAFF),
    ("agents_agent_version* agents_agent_compare agents_agent_playground", STAFF, STAFF),
    ("agents_agent_playground_request", NOBODY, NOBODY),  # The run is another person's.
    ("agents_agent_release agents_agent_try", STAFF, STAFF),
    ("agents_agent_release_of try", NOBODY, NOBODY),  # It has no candidate, and names nothing.
    ("agents_agent_quality agents_agent_findings agents_agent_cases", STAFF, STAFF),
    ("agents_agent_export_cases", STAFF, STAFF),
    ("agents_agent_case", STAFF, OWNER),
    ("agents_agent_calibration", STAFF, STAFF),
    ("agents_agent_eval_settings agents_agent_diagnosis", STAFF, OWNER | PUBLISHERS),
    ("agents_agent_review_answers", OWNER | PUBLISHERS, OWNER | PUBLISHERS),
    ("agents_agent_adopt_weights", OWNER | PUBLISHERS, OWNER | PUBLISHERS),
    ("agents_agent_practices", STAFF, STAFF),
    ("agents_agent_practice_evidence", ADMIN, ADMIN),  # For those who may read conversations.
    ("agents_agent_proposal", STAFF, STAFF),
    ("agents_agent_comparison agents_agent_proposals", STAFF, OWNER | PUBLISHERS),
    ("agents_agent_cancel_proposal", OWNER | PUBLISHERS, OWNER | PUBLISHERS),
    ("agents_agent_unschedule_proposals", OWNER | PUBLISHERS, OWNER | PUBLISHERS),
    ("agents_agent_evaluation*", STAFF, STAFF),
    ("agents_agent_*_evaluation", OWNER | PUBLISHERS, OWNER | PUBLISHERS),
    ("agents_agent_triggers agents_agent_trigger", STAFF, STAFF),
    ("agents_agent_page agents_agent_page_check", STAFF, STAFF),
    ("agents_agent_page_samples", NOBODY, NOBODY),  # It names no tool.
    ("agents_agent_embedding", STAFF, OWNER),
    ("agents_*", OWNER, OWNER),
]
API = [
    ("access-offers access-requests", EVERYONE, EVERYONE),
    ("access-requests/*/withdraw", NOBODY, NOBODY),  # Another person's.
    ("access-requests/*", OWNER | AUDITORS, EVERYONE),  # The body is checked first.
    ("tool-restrictions*", STAFF, INTEGRATORS),
    ("approvals files", EVERYONE, EVERYONE),
    # The body is checked first.
    ("approvals/*/decision approvals/*/outcome batches/*/decision", NOBODY, EVERYONE),
    ("runs/*/trace", OVERSEERS, NOBODY),
    ("approvals/* runs/* files/* calls/* */sessions/*", NOBODY, NOBODY),  # Another person's.
    ("batches/*", NOBODY, NOBODY),
    ("hooks/*", NOBODY, NOBODY),  # It is not signed.
    ("agents/*/memory agents/*/sessions agents/*/components", EVERYONE, EVERYONE),
    ("agents/*/memory/*", NOBODY, {"PATCH": EVERYONE, "DELETE": NOBODY}),  # Body first.
    ("agents", EVERYONE, OPERATORS),
    ("agents/<slug:slug>", EVERYONE, OWNER),
    ("agents/*/publish agents/*/rollback", STAFF, PUBLISHERS),
    ("agents/*/practices/*/accept", STAFF, ADMIN),  # The owner may not read its draft.
    ("agents/*/eval-settings agents/*/diagnosis", STAFF, OWNER | PUBLISHERS),
    ("agents/*/calibration/queue", OWNER | PUBLISHERS, OWNER | PUBLISHERS),
    ("agents/*/proposals/*/accept", STAFF, OWNER),
    ("agents/*/gray*", NOBODY, NOBODY),  # It has no candidate.
    ("agents/*/comparison agents/*/proposals*", STAFF, OWNER | PUBLISHERS),
    ("agents/*/evaluations*", STAFF, OWNER | PUBLISHERS),
    ("agents/*/trials", NOBODY, STAFF),  # The body is checked first.
    ("agents/*/reviews", STAFF, OWNER | PUBLISHERS),
    ("agents/* knowledge-bases/<slug:name>", STAFF, OWNER),
    ("bundles knowledge-bases", STAFF, OPERATORS),
    ("knowledge-bases/*", OWNER, OWNER),
    ("object-kinds", STAFF, OPERATORS),
    ("object-kinds/*/sync", OWNER, OWNER),
    ("object-kinds/*/declarations*", STAFF, OWNER | INTEGRATORS),
    ("object-kinds/*", STAFF, OWNER),
    ("reviews/*/withdraw", STAFF, {"owner"}),
    ("reviews* stop-switches", STAFF, STAFF),  # The body is checked first.
    ("usage", EVERYONE, EVERYONE),
    ("budgets", STAFF, OPERATORS | INTEGRATORS),
    ("budgets/*", STAFF, INTEGRATORS),
    ("alerts", STAFF, STAFF),
    ("alerts/*/close", STAFF, OWNER | EITHER),
    ("stop-switches/* skills/*/switch", STAFF, EITHER),
    ("models/*/redirect", STAFF, {"POST": STAFF, "DELETE": EITHER}),
    ("models* servers* catalogue-rules* fact-lookups*", STAFF, INTEGRATORS),
    ("skills* skill-sources", STAFF, OPERATORS | INTEGRATORS),
    ("skill-sources/*/sync", NOBODY, OWNER | INTEGRATORS),  # It has never been synced.
    ("skill-sources/*", STAFF, OWNER | INTEGRATORS),
]
OPEN_TO_STRANGERS = {"schema", "api-docs", "login", "logout"}


@pytest.fixture
def people(db, model):
    """Each role's client. Every secret of the site holds "planted"."""
    add_one_of_everything(builders.person("owner", "operators"), address=model.api_base)
    plant_secrets(model)
    clients = {}
    for role in sorted(TRIED):
        groups = [role] if role in ("operators", "publishers", "integrators", "auditors") else []
        user = builders.person(role, *groups, is_superuser=role in ADMIN)
        token = issue_token(user, actor=Caller.of(user))
        clients[role] = Client(headers={"Authorization": f"Bearer {token}", "If-Match": "*"})
        clients[role].force_login(user, "config.accounts.roles.RoleBackend")
    return clients


def plant_secrets(model):
    shaped = {"url": f"{model.api_base}/planted", "address": f"{model.api_base}/planted"}
    shaped |= dict.fromkeys(["extra_headers", "extra_query"], '{"key": "planted"}')
    for table in apps.get_models():
        fields = [f.name for f in table._meta.fields if isinstance(f, SecretField) and f.editable]
        # Keys that the product makes itself are never typed in, shown or replaced.
        if fields and table.__name__ not in ("SigningKey", "AuditHead", "OAuthRecord"):
            secrets = {name: shaped.get(name, "planted-secret-value") for name in fields}
            builders.change(table.objects.order_by("pk")[0], **secrets)


def send(client, method, path):
    is_api = path.startswith("/api/")
    kind = "application/json" if is_api else "application/x-www-form-urlencoded"
    with transaction.atomic():
        response = client.generic(method, path, b"{}" if is_api else b"", content_type=kind)
        transaction.set_rollback(True)
    assert response.streaming or b"planted" not in response.content, path
    return response


def is_turned_away(response):
    to_sign_in = response.status_code == 302 and "/login/" in response.url
    return to_sign_in or response.status_code in (401, 403, 404)


def expected(table, name):
    for patterns, *who in table:
        if any(fnmatchcase(name, pattern) for pattern in patterns.split()):
            return who
    pytest.fail(f"{name} is not in the table")


@pytest.mark.long
@pytest.mark.timeout(1500)
@pytest.mark.parametrize(
    ("prefix", "table", "methods"),
    [("admin/", CONSOLE, ["POST"]), ("api/v1/", API, ["POST", "PUT", "PATCH", "DELETE"])],
)
def test_each_role_is_let_in_only_where_it_belongs(people, prefix, table, methods, caplog):
    differences = []
    for route in (route for route in routes(prefix) if route.name not in OPEN_TO_STRANGERS):
        name = route.name.removeprefix(prefix)
        readers, changers = expected(table, name)
        if readers is None:  # A row's history is for those who may see the row.
            readers = expected(table, name.replace("_history", "_changelist"))[0]
        for method, who in [("GET", readers), *((method, changers) for method in methods)]:
            assert is_turned_away(send(Client(), method, route.path)), (method, name)
            answers = {role: send(client, method, route.path) for role, client in people.items()}
            let_in = {role for role, answer in answers.items() if not is_turned_away(answer)}
            is_offered = answers["administrator"].status_code != 405
            if is_offered and let_in != TRIED & (who[method] if isinstance(who, dict) else who):
                differences.append(f"{method} {name} lets in {sorted(let_in)}")

    assert differences == []
    assert "planted" not in caplog.text


def test_no_table_holds_a_secret_in_the_clear(people):
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            assert "planted" not in str(cursor.fetchall()), table
