import pytest
from django.db import transaction

from agents.bundles.exporting import export_bundle
from agents.bundles.importing import import_bundle
from agents.bundles.reading import read_bundle
from agents.drafts import snapshot_draft
from agents.models import Agent, Subagent
from config.core.errors import Problems
from tests.agents.test_bundle_export import AWKWARD
from tests.skills.support import skill_md, upload
from tests.support import builders
from tests.support.builders import TRUSTED

pytestmark = pytest.mark.django_db

SETTINGS = """slug: payments
name: Payments
model: {name: main}
mcp_servers: [{name: ledger, tools: {pay: {}, balance: {}}}]
"""
BOTH = ("ledger.balance", "ledger.pay")


@pytest.fixture
def catalogue(ledger, model):
    return builders.add_model(model.api_base), builders.add_server(ledger.url)


def imported(files, **options):
    return import_bundle(read_bundle(files), actor=TRUSTED, **options)


def bundle(settings="", **subagents):
    files = {f"subagents/{name}.md": text for name, text in subagents.items()}
    files |= {"agent.yaml": SETTINGS + settings, "AGENTS.md": "Pay."}
    return {name: text.encode() for name, text in files.items()}


def declared(lines):
    return f"---\ndescription: Checks bills.\n{lines}\n---\n\nCheck.\n"


def test_tools_are_read_however_they_are_written(catalogue):
    for lines, tools in {
        "": BOTH,
        "tools: '*'": BOTH,
        "tools: []": (),
        "tools: ledger.pay": ("ledger.pay",),
        "tools:\xa0ledger.pay": ("ledger.pay",),
        "Tools: ledger__pay, ledger.balance,": BOTH,
        "tools: [mcp__ledger__pay, balance]": BOTH,
        "tools:\n  - ledger__balance": ("ledger.balance",),
        "tools: [ledger.balance]\nnote: not: YAML": ("ledger.balance",),
        "disallowedTools: ledger.pay": ("ledger.balance",),
    }.items():
        [pin] = imported(bundle(checker=declared(lines))).after.subagents
        assert (pin.name, pin.prompt, pin.tools) == ("checker", "Check.", tools), lines


def test_another_products_keys_and_tools_are_noticed(catalogue):
    text = declared("name: Bill Checker\nmodel: sonnet\ncolor: red\ntools: Read, Bash, ledger.pay")

    result = imported(bundle(checker=text, README="About these."))

    assert [(p.name, p.tools) for p in result.after.subagents] == [("bill-checker", BOTH[1:])]
    notices = "\n".join(result.notices)
    for words in (
        "no effect here: model, color.",
        "left out: Read, Bash.",
        "README.md: This is no",
    ):
        assert words in notices


def test_what_is_wrong_is_named_and_nothing_changes(catalogue):
    builders.draft_agent(catalogue[0], slug="unpublished")
    for text, message in {
        "Check.": "Begin it with a name",
        "---\nname: a\n---\nCheck.": "description: This key is needed.",
        "---\ndescription: a\n---\n": "Write its instructions",
        declared("tools:"): "write [] for none",
        declared("tools: []\ntools: ledger.pay"): "This key is there twice.",
        declared("tools: ledger.refund"): "“ledger.refund” is not one of the agent's tools",
        declared("name: other"): "subagents/checker.md has the same name.",
        declared("agent: absent"): "There is no agent “absent”",
        declared("agent: unpublished"): "“unpublished” is not published yet.",
        declared("agent: payments"): "cannot be its own sub-agent",
        declared("agent: unpublished\ntools: []"): "has its own tools",
    }.items():
        with pytest.raises(Problems) as refusal:
            imported(bundle(checker=text, other=declared("")))
        assert message in refusal.value.message
    assert (Agent.objects.count(), Subagent.objects.count()) == (1, 0)


def test_awkward_text_survives_a_round_trip(catalogue):
    agent = builders.draft_agent(*catalogue)
    for number, text in enumerate([*AWKWARD[-17:], "Bill #12: check"]):
        row = Subagent(agent=agent, name=f"n{number}", description=text, prompt=f"A{text}z")
        row.full_clean()
        row.save()
    agent.subagents.create(name="readme", description="Reads", prompt="---\nRead.")

    assert imported(export_bundle(agent, actor=TRUSTED)).after == snapshot_draft(agent)
    assert imported(export_bundle(agent, actor=TRUSTED)).changes == []


def test_settings_take_their_defaults_and_an_export_leaves_those_out(catalogue):
    files = bundle("compaction: {max_messages: 6}\nmemory: {enabled: false}\nmasking: [card]\n")

    result = imported(files)

    assert result.after.compaction.keep_messages == 2
    assert imported(files).changes == []
    text = export_bundle(result.agent, actor=TRUSTED)["agent.yaml"].decode()
    assert "compaction:\n  max_messages: 6\nmasking:\n- card\n" in text
    assert not any(key in text for key in ("memory", "plan_mode", "middleware"))


def test_an_agent_moves_to_an_installation_whose_row_ids_differ(ledger, model):
    with transaction.atomic():
        main = builders.add_model(model.api_base, api_key="sk-stored")
        server = builders.change(builders.add_server(ledger.url), token="t0ken-x")
        payer, agent = builders.draft_agent(main, server, slug="payer"), builders.draft_agent(main)
        builders.publish(payer)
        agent.tool_bindings.create(tool=builders.tool("ledger.balance"))
        agent.skill_bindings.create(skill=upload({"SKILL.md": skill_md("close")})["close"])
        agent.subagents.create(name="payer", description="Pays", published=payer)
        agent.subagents.create(name="reader", description="Reads", prompt="Read.", tools=[BOTH[0]])
        builders.add_rule(agent, "deny", ("amount", "gt", 100))
        original = snapshot_draft(agent)
        files, payers = (export_bundle(each, actor=TRUSTED) for each in (agent, payer))
        transaction.set_rollback(True)
    spare = builders.add_model(model.api_base, "spare"), builders.add_server(ledger.url, "spare")
    builders.draft_agent(*spare, slug="spare")

    with pytest.raises(Problems, match="There is no agent “payer”"):
        imported(files)
    assert Agent.objects.count() == 1
    imported(payers, publish=True)
    moved = imported(files, publish=True).version.snapshot

    assert imported(files).changes == []
    assert moved.model_copy(update={"skills": original.skills}) == original
    assert [pin.digest for pin in moved.skills] == [pin.digest for pin in original.skills]
    assert not any(secret in data for secret in (b"sk-", b"t0ken") for data in files.values())
