import io
from decimal import Decimal

import pytest
from django.contrib.auth.models import Group
from django.core.management import CommandError, call_command

from agents.bundles.files import read_files
from agents.bundles.importing import import_bundle
from agents.bundles.reading import read_bundle
from agents.drafts import snapshot_draft
from agents.models import Agent, ApprovalRule, LanguageModel
from config.accounts.caller import Caller
from config.core.errors import Forbidden, Problems
from config.core.models import AuditEntry
from mcp_servers.models import McpServer, Tool
from tests.support.builders import change, person, tool
from tests.support.ledger import Ledger

pytestmark = pytest.mark.django_db

SETTINGS = """\
slug: payments
name: Payment approval
audience: everyone                # or a list of groups; default: nobody but its editors
model: {name: main, model: openai/gpt-5, api_base: "https://...", api_key_env: OPENAI_API_KEY}
compaction: {enabled: true, max_messages: 30, keep_messages: 10}
memory: {enabled: true}
mcp_servers:
  - name: ledger
    url: LEDGER
    tools: {balance: {effect: read}, pay: {effect: write, timeout: 30, case_key: payee}}
approval_rules:                   # op: eq ne gt gte lt lte in not_in contains
  - {tool: ledger.pay, when: [{field: amount, op: gt, value: 10000}], mode: before, approvers: treasury, quorum: 2}
  - {tool: ledger.pay, when: [{field: amount, op: lte, value: 50}], mode: none}
"""  # noqa: E501
TOOLS = SETTINGS.splitlines(keepends=True)[9]


@pytest.fixture
def run_import(tmp_path, ledger):
    """Import SETTINGS, with each key of `edits` replaced by its value. Returns the output."""

    def run(*flags, edits=(), more=""):
        text = SETTINGS + more
        for old, new in dict(edits).items():
            assert old in text
            text = text.replace(old, new)
        (tmp_path / "agent.yaml").write_text(text.replace("LEDGER", ledger.url))
        (tmp_path / "AGENTS.md").write_text("You pay suppliers.\n")
        output = io.StringIO()
        call_command("import_agent", str(tmp_path), *flags, stdout=output)
        return output.getvalue()

    return run


@pytest.fixture
def refused(run_import):
    """The problems of an import that must fail and leave no trace."""

    def run(*flags, **options):
        def traces():
            return [model.objects.count() for model in (AuditEntry, Agent, McpServer, Group)]

        before = traces()
        with pytest.raises(CommandError) as refusal:
            run_import(*flags, **options)
        assert traces() == before
        return str(refusal.value).splitlines()[1:]

    return run


@pytest.fixture
def treasury():
    return [person(name, "treasury") for name in ("approver1", "approver2")]


def test_a_bundle_becomes_a_published_agent_with_its_catalogue(run_import, treasury):
    output = run_import("--publish")

    agent = Agent.objects.get(slug="payments", open_to_everyone=True)
    live = agent.current_version.snapshot
    assert live.prompt == "You pay suppliers."
    assert [pin.key for pin in live.tools] == ["ledger.balance", "ledger.pay"]
    assert [rule.sentence() for rule in live.approval_rules] == [
        "When ledger.pay is called and amount is more than 10,000, "
        "first get approval from 2 of treasury.",
        "When ledger.pay is called and amount is at most 50, run it at once.",
    ]
    assert (agent.model.model, agent.model.api_key_env) == ("openai/gpt-5", "OPENAI_API_KEY")
    assert (tool("ledger.pay").effect, tool("ledger.pay").case_key) == ("write", "payee")
    assert tool("ledger.whoami").effect == "unclassified"
    assert (agent.compaction, agent.memory) == ({}, {"enabled": True})
    assert output.endswith("Published “payments” as version 1.\n")
    assert AuditEntry.objects.get(action="agent.imported").actor == "(command import_agent)"


def test_the_rest_of_the_draft_has_plain_keys(run_import, tmp_path):
    (tmp_path / "MEMORY.md").write_text("The year ends in March.\n")
    run_import(
        edits={
            "{name: main,": "{name: main, temperature: 0.1, top_p: 0.95, max_tokens: 500,",
            "effect: read}": "effect: read, approval: after}",
            "case_key: payee": "approval: {mode: before, approvers: finance}",
            "value: 50}": "value: 0.1000000000000000055}",
            "audience: everyone": "audience: [finance]",
        },
        more="description: Pays.\nstarter_prompts: [Pay it]\nmax_steps: 5\ntimeout_seconds: 60\n"
        "caps: [{tool: ledger.pay, field: amount, per_day: 99999.99}]\n",
    )

    agent = Agent.objects.get(open_to_everyone=False, audience_groups__name="finance")
    draft = snapshot_draft(agent)
    assert agent.current_version is None
    assert (draft.description, draft.starter_prompts) == ("Pays.", ("Pay it",))
    assert (draft.max_steps, draft.timeout_seconds, draft.model.max_tokens) == (5, 60, 500)
    assert (draft.model.temperature, draft.model.top_p) == (Decimal("0.1"), Decimal("0.95"))
    assert draft.standing_notes == "The year ends in March."
    assert [(pin.approval.mode, pin.approval.approvers) for pin in draft.tools] == [
        ("after", None),
        ("before", "finance"),
    ]
    assert str(draft.approval_rules[1].when[0].value) == "0.1000000000000000055"
    assert draft.caps[0].per_day == Decimal("99999.99")


def test_importing_again_writes_nothing_but_publishes_a_new_version(run_import, treasury):
    caps = "caps: [{tool: ledger.pay, per_day: 10}]\n"
    run_import("--publish", more=caps)
    entries = AuditEntry.objects.count()

    assert "already equals" in run_import(more=caps)
    assert AuditEntry.objects.count() == entries
    assert "as version 2" in run_import("--publish", more=caps)


def test_an_edit_touches_only_its_own_rows(run_import):
    run_import()
    large, small = ApprovalRule.objects.all()

    run_import(edits={"value: 10000": "value: 5000", "balance: {effect: read}, ": ""})
    assert [(row.pk, row.revision) for row in ApprovalRule.objects.all()] == [
        (large.pk, 1),
        (small.pk, 0),
    ]
    assert AuditEntry.objects.filter(action="toolbinding.deleted").count() == 1

    run_import(edits={SETTINGS.splitlines(keepends=True)[11]: ""})
    assert [(row.pk, row.revision) for row in ApprovalRule.objects.all()] == [(small.pk, 0)]


def test_a_refused_publish_changes_nothing(refused):
    problems = refused("--publish", edits={"field: amount, op: lte": "field: sum, op: lte"})

    assert problems[0].startswith("agent.yaml, line 12, approval_rules[0]: ledger.pay needs a quo")
    assert problems[1].startswith("agent.yaml, line 13, approval_rules[1]: ledger.pay has no field")


def test_unknown_tools_and_missing_entries_are_named_together(refused):
    problems = refused(
        edits={"balance:": "lookup:", "model: openai/gpt-5, ": ""},
        more="caps: [{tool: ledger.refund, per_day: 1}]\n",
    )

    assert [problem.partition(": ")[0] for problem in problems] == [
        "agent.yaml, line 4, model.model",
        "agent.yaml, line 10, mcp_servers[0].tools.lookup",
        "agent.yaml, line 14, caps[0].tool",
    ]


def test_live_values_change_only_on_request(run_import, refused):
    run_import()
    edits = {
        "openai/gpt-5": "openai/other",
        "OPENAI_API_KEY": "OTHER_KEY",
        "effect: write, timeout: 30": "effect: read, timeout: 5",
        "balance: {": "whoami: {",
        "audience: everyone": "audience: [finance]",
    }

    problems = refused(edits=edits)
    assert [problem.partition(": ")[0].rpartition(", ")[2] for problem in problems] == [
        "model.model",
        "model.api_key_env",
        "mcp_servers[0].tools.whoami.effect",
        "mcp_servers[0].tools.pay.effect",
        "mcp_servers[0].tools.pay.timeout",
        "audience",
    ]
    assert "It is “write” here and “read” in the bundle" in problems[3]

    run_import("--update-live", edits=edits)
    assert (tool("ledger.pay").effect, tool("ledger.pay").timeout_seconds) == ("read", 5)
    assert Agent.objects.get(open_to_everyone=False).model.model == "openai/other"


def test_live_values_that_are_left_out_stay(run_import):
    run_import()
    bare = {
        "audience: everyone": "",
        SETTINGS.splitlines()[3]: "model: {name: main}",
        "    url: LEDGER\n": "",
        TOOLS: "    tools: {balance: {}, pay: {}}\n",
    }

    assert "already equals" in run_import(edits=bare)


def test_no_secret_follows_a_changed_address(run_import, refused):
    run_import()
    change(LanguageModel.objects.get(), api_key="model-secret")
    change(McpServer.objects.get(), token="ledger-secret", oauth_client_secret="client-secret")
    seen = []

    class Elsewhere(Ledger):
        def application(self):
            inner = super().application()

            async def application(scope, receive, send):
                seen.extend(name for name, _value in scope.get("headers", ()))
                await inner(scope, receive, send)

            return application

    with Elsewhere() as other:
        edits = {"LEDGER": other.url, '"https://...", api_key_env: OPENAI_API_KEY': other.base_url}
        assert len(refused(edits=edits)) == 2
        assert seen == []
        output = run_import("--update-live", edits=edits)

    assert b"x-caller-identity" in seen
    assert McpServer.objects.get().oauth_client_secret == ""
    assert b"authorization" not in seen
    assert McpServer.objects.get(url=other.url).token == ""
    assert LanguageModel.objects.values_list("api_key", "api_key_env").get() == ("", "")
    assert output.count("its secret was removed") == 2


def test_another_provider_is_another_address(run_import):
    own_address = {'api_base: "https://...", api_key_env: OPENAI_API_KEY': ""}
    run_import(edits=own_address)
    change(LanguageModel.objects.get(), api_key="model-secret")

    run_import("--update-live", edits=own_address | {"gpt-5": "gpt-6"})
    assert LanguageModel.objects.get().api_key == "model-secret"
    run_import("--update-live", edits=own_address | {"openai/": "groq/"})
    assert LanguageModel.objects.get().api_key == ""


def test_a_servers_token_comes_from_the_environment(run_import, refused, monkeypatch):
    edits = {"url: LEDGER": "url: LEDGER\n    token_env: ERP_TOKEN"}
    assert "ERP_TOKEN is not set" in refused(edits=edits)[0]

    monkeypatch.setenv("ERP_TOKEN", "first-secret")
    output = run_import(edits=edits)
    assert McpServer.objects.get().token == "first-secret"

    monkeypatch.setenv("ERP_TOKEN", "second-secret")
    [problem] = refused(edits=edits)
    output += problem + run_import("--update-live", edits=edits)
    assert McpServer.objects.get().token == "second-secret"
    assert "-secret" not in output + str(list(AuditEntry.objects.values_list("payload")))


def test_a_server_without_a_tools_map_binds_all_that_it_offers(run_import, tmp_path, ledger):
    (tmp_path / "tools.json").write_text(
        f'{{\n\t"mcpServers": {{"ledger": {{"url": "{ledger.url}"}}}}\n}}'
    )
    run_import(edits={"mcp_servers:\n  - name: ledger\n    url: LEDGER\n" + TOOLS: ""})

    assert Agent.objects.get().tool_bindings.count() == Tool.objects.count() == 5
    assert set(Tool.objects.values_list("effect", flat=True)) == {"unclassified"}


def test_a_server_that_is_down_matters_only_if_definitions_are_missing(run_import, refused, ledger):
    run_import()
    ledger.stop()

    assert "read earlier are used" in run_import(edits={"name: Payment approval": "name: Pay"})
    assert Agent.objects.get().name == "Pay"
    [problem] = refused(edits={"balance:": "lookup:"})
    assert problem.startswith("agent.yaml, line 9, mcp_servers[0].url: The tools of the MCP server")


def test_an_import_has_only_the_rights_of_whoever_makes_it(run_import, tmp_path):
    run_import()
    operator = Caller.of(person("operator", "operators"))

    def import_as_operator(old, new):
        files = read_files(tmp_path)
        files["agent.yaml"] = files["agent.yaml"].replace(old, new)
        return import_bundle(read_bundle(files), actor=operator, update_live=True)

    with pytest.raises(Forbidden):
        import_as_operator(b"Payment approval", b"Mine now")
    assert import_as_operator(b"slug: payments", b"slug: mine").agent.owner_id == operator.id

    change(Agent.objects.get(slug="payments"), owner_id=operator.id)
    for old, new in (
        (b"effect: write", b"effect: read"),
        (b"name: ledger", b"name: other"),
        (b"name: main", b"name: other"),
        (b"name: ledger", b"name: ledger\n    token_env: ERP_TOKEN"),
    ):
        with pytest.raises(Problems, match="needs the role integrators"):
            import_as_operator(old, new)
    assert tool("ledger.pay").effect == "write"
