import pytest
from django.apps import apps
from django.contrib import admin

from agents.models import Embedding, EmbeddingHost, SkillBinding, ToolRestriction
from config.core.console.base import page_of
from config.core.edits import acting_as
from config.core.models import AuditEntry
from config.core.versioned import VersionedModel
from evolution.models import EvalSettings
from sessions.models import Retention
from tests.console.forms import submit
from tests.embedding.host import KEY, public_pem
from tests.skills.support import skill_md, upload
from tests.support import builders
from tests.support.business import add_kind_with_all_parts
from tests.support.knowledge import add_base

FACT = {"name": "balance", "label": "", "path": "", "binding": False}
EDITS = {
    "Agent": ("max_steps", 20, 7),
    "ToolBinding": ("expires_in_minutes", 4320, 7),
    "ApprovalRule": ("reason", "", "Large"),
    "CatalogueRule": ("reason", "", "Large"),
    "Cap": ("field", "", "amount"),
    "Subagent": ("description", "Checks", "Counts"),
    "Budget": ("period", "month", "day"),
    "Webhook": ("enabled", True, False),
    "LanguageModel": ("timeout_seconds", 120, 7),
    "McpServer": ("description", "", "Books"),
    "Tool": ("timeout_seconds", 30, 7),
    "FactLookup": ("facts", [FACT], [{**FACT, "binding": True}]),
    "KnowledgeBase": ("description", "", "Policies"),
    "KnowledgeBinding": ("passages", 5, 7),
    "ObjectKind": ("description", "", "Ours"),
    "Declaration": ("path", "payee", "account"),
    "AgentScope": ("codes", ["DE01"], ["FR01"]),
    "ObjectGrant": ("codes", ["DE01"], ["FR01"]),
    "ValueSource": ("code_field", "code", "id"),
    "EvalSettings": ("online_percent", 5, 7),
    "SkillSource": ("folder", "", "finance"),
    "PageComponent": ("position", 0, 7),
    "EmbeddingHost": ("name", "erp", "portal"),
    "Embedding": ("origins", "https://erp.example", "https://portal.example"),
    "Retention": ("days", 30, 7),
    "ToolRestriction": ("requestable", False, True),
    "Trigger": ("name", "Bills", "Invoices"),
}


@pytest.fixture
def whole(draft):
    """The draft, with a row in every table that belongs to it."""
    builders.add_rule(draft, "deny")
    builders.add_rule(None, "deny")
    draft.caps.create(tool=builders.tool("ledger.pay"), per_day=5)
    builders.add_lookup(builders.tool("ledger.pay"), builders.tool("ledger.balance"))
    draft.webhooks.create(url="https://hooks.invalid/s3cret-path", secret="s3cret-for-signing")
    draft.budgets.create(name="Payments", scope="agent", amount=100)
    draft.subagents.create(name="checker", description="Checks", prompt="Check.")
    draft.knowledge_bindings.create(base=add_base())
    EvalSettings.objects.create(agent=draft)
    Retention.objects.create(agent=draft, days=30)
    ToolRestriction.objects.create(tool=builders.tool("ledger.pay"))
    draft.components.create(name="hello", position=0, settings={"kind": "text"})
    host = EmbeddingHost.objects.create(name="erp", public_keys=public_pem(KEY))
    Embedding.objects.create(agent=draft, host=host, origins="https://erp.example")
    draft.triggers.create(name="Bills", kind="webhook", message="Go", acts_as=draft.owner)
    add_kind_with_all_parts(draft, builders.tool("ledger.pay"))
    draft.skill_bindings.create(skill=upload({"SKILL.md": skill_md("close")})["close"])
    return draft


def edit_of(row):
    if isinstance(row, SkillBinding):
        newer = upload({"SKILL.md": skill_md("close", "Do it well.")})["close"]
        return {"skill": newer}, {"skill": "team/close v1"}, {"skill": "team/close v2"}
    field, before, after = EDITS[type(row).__name__]
    return {field: after}, {field: before}, {field: after}


@pytest.mark.parametrize("table", [m for m in apps.get_models() if issubclass(m, VersionedModel)])
def test_every_edit_is_audited_and_shown_with_who_before_and_after(administrator, whole, table):
    row = table.objects.first()
    values, before, after = edit_of(row)
    with acting_as("editor1"):
        builders.change(row, **values)

    entry = AuditEntry.objects.first()
    assert (entry.actor, entry.subject_id) == ("editor1", str(row.pk))
    assert (entry.payload["before"], entry.payload["after"]) == (before, after)
    # Only the site's own webhooks have a page. An agent's are on its tab.
    pages = [row] if admin.site.is_registered(table) and table.__name__ != "Webhook" else []
    wholes = [getattr(row, name, None) for name in ("agent", "kind")]
    wholes = [each for each in wholes if isinstance(each, VersionedModel)]
    for subject in [*pages, *wholes] if wholes else [row]:
        newest = administrator.get(page_of(subject, "history")).text.split("editor1")[1]
        assert "</del> → " in newest.partition("</tr>")[0]


def test_an_agents_history_keeps_its_deleted_parts_and_no_secret(operator, publisher, whole):
    other = builders.draft_agent(whole.model, slug="refunds")
    builders.add_rule(other, "after")
    builders.change(whole.webhooks.get(), secret="an0ther-s3cret-value")
    for rows in (whole.approval_rules, whole.caps, whole.webhooks):
        rows.all().delete()
    submit(operator.get(page_of(whole)), tools=[], audience_groups=[builders.group("payables").pk])

    page = operator.get(page_of(whole, "history")).text

    for words in (
        "Deleted approval rule: Whenever ledger.pay is called, deny it.",
        "Deleted daily cap: ledger.pay may be called 5 times a day.",
        "Deleted tool: payments: ledger.pay",
        "Deleted webhook: payments → hooks.invalid",
        "replaced (secrets are never shown)",
        "added payables",
    ):
        assert words in page
    assert "s3cret" not in page
    assert "result reviewed" not in page
    assert "hooks.invalid" not in publisher.get(page_of(whole, "history")).text


def test_a_long_text_shows_the_words_that_changed(operator, draft):
    builders.change(draft, prompt="Pay.\nBe quick.")
    assert "<del>careful</del><ins>quick</ins>" in operator.get(page_of(draft, "history")).text


def test_people_and_groups_have_a_history_too(administrator, operator, publisher):
    treasury = builders.group("treasury")
    submit(administrator.get(page_of(treasury)), members=[operator.user.pk])
    submit(administrator.get(page_of(operator.user)), first_name="Payables", groups=[treasury.pk])

    entries = AuditEntry.objects.filter(actor="administrator").order_by("number")
    assert [e.action for e in entries] == [
        "user_groups.added",
        "user.changed",
        "user_groups.removed",
    ]
    assert "added operator" in administrator.get(page_of(treasury, "history")).text
    of_person = administrator.get(page_of(operator.user, "history")).text
    assert "<del>(empty)</del> → Payables" in of_person
    assert "removed operators" in of_person
    assert publisher.get(page_of(operator.user, "history")).status_code == 403
