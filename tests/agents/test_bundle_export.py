import io
from decimal import Decimal

import pytest
from django.core.management import CommandError, call_command
from django.db import transaction
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from agents.bundles import sections
from agents.bundles.exporting import export_bundle
from agents.bundles.files import read_archive, read_files
from agents.bundles.importing import import_bundle
from agents.bundles.reading import read_bundle
from agents.drafts import snapshot_draft
from agents.models import Agent, ApprovalRule, Cap, LanguageModel, ToolBinding
from agents.rules.conditions import Condition
from config.core.archives import write_archive
from config.core.errors import Invalid, Problems
from config.core.shapes import Frozen
from mcp_servers.models import McpServer, Tool
from tests.support import builders, rule_strategies
from tests.support.builders import TRUSTED

pytestmark = pytest.mark.django_db

AWKWARD = [
    *("00420", "420", "1.50", "NO", "true", "Null", "~", "1e3", "10,000", "2026-03-01", "<<", "="),
    *("a: b", "- a", "#1", "'\"", "*a", "!tag", "{{x}}", "a  b", "付款 💶", "Ã©Â¿Â", "---\n..."),
    *("\ufeffmark", "a\x85b\u2028c", "\ttab\x1b", " padded ", "a\n\n b\n", "\\n"),
]
texts = st.sampled_from(AWKWARD) | st.text(
    st.characters(codec="utf-8", exclude_characters="\0\r"), min_size=1, max_size=30
)
numbers = st.integers() | st.decimals(-(10**30), 10**30, places=25) | st.just(Decimal("1E+3"))
values = texts | numbers | st.booleans()
conditions = st.one_of(
    rule_strategies.conditions,
    st.tuples(texts, st.sampled_from(["eq", "contains"]), values),
    st.tuples(texts, st.just("in"), st.lists(values, min_size=1, max_size=3)),
)
keys = st.sampled_from(["ledger.pay", "ledger.balance"])
drafts = st.fixed_dictionaries(
    {"name": texts, "prompt": texts.filter(str.strip), "requires_review": st.booleans()},
    optional={
        **dict.fromkeys(("description", "standing_notes", "starter_prompts"), texts),
        "temperature": st.floats(0, 2),
        "top_p": st.floats(0, 1),
        **dict.fromkeys(("max_tokens", "max_steps", "timeout_seconds"), st.integers(1, 200)),
    },
)
rules = st.tuples(keys, rule_strategies.sign_offs, st.lists(conditions, max_size=3), texts)
caps = st.tuples(keys, texts, st.decimals(0, 10**12, places=2))


def sign_off_columns(sign_off):
    groups = {
        key: builders.group(sign_off[key]) for key in sign_off.keys() & {"approvers", "escalate_to"}
    }
    return sign_off | groups


def exported(agent):
    return read_archive(io.BytesIO(write_archive(export_bundle(agent, actor=TRUSTED))))


def imported(files, **options):
    return import_bundle(read_bundle(files), actor=TRUSTED, **options)


def row_counts():
    tables = (Agent, ToolBinding, ApprovalRule, Cap, LanguageModel, McpServer, Tool)
    return [table.objects.count() for table in tables]


@pytest.fixture
def draft(ledger, model):
    main = builders.add_model(model.api_base, api_key="sk-stored", input_price=Decimal("0.000125"))
    return builders.draft_agent(main, builders.add_server(ledger.url))


@seed(4)
@settings(max_examples=40, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(
    drafts, rule_strategies.tool_settings, st.lists(rules, max_size=3), st.lists(caps, max_size=2)
)
def test_a_round_trip_loses_and_duplicates_nothing(draft, fields, setting, its_rules, its_caps):
    with transaction.atomic():
        agent = builders.change(Agent.objects.get(), **fields)
        binding = agent.tool_bindings.get(tool__name="pay")
        builders.change(binding, **sign_off_columns(setting or {}))
        for key, sign_off, when, reason in its_rules:
            named = (dict(zip(Condition.model_fields, each, strict=False)) for each in when)
            agent.approval_rules.create(
                tool=builders.tool(key),
                conditions=[Condition(**each).model_dump() for each in named],
                reason=reason,
                **sign_off_columns(sign_off),
            )
        for key, field, per_day in its_caps:
            agent.caps.create(tool=builders.tool(key), field=field, per_day=per_day)
        digest, files, counts = snapshot_draft(agent).digest, exported(agent), row_counts()
        for table in (Agent, McpServer, LanguageModel):  # Their ids are never used again.
            table.objects.all().delete()

        first, second = imported(files), imported(files)

        assert first.agent.pk != agent.pk
        assert snapshot_draft(Agent.objects.get()).digest == digest
        assert (second.changes, row_counts()) == ([], counts)
        assert exported(Agent.objects.get()) == files
        transaction.set_rollback(True)


def test_live_values_travel_and_secrets_do_not(draft):
    builders.change(draft, open_to_everyone=False, owner_group=builders.group("payables"))
    draft.audience_groups.add(builders.group("finance"))
    builders.change(builders.tool("ledger.pay"), timeout_seconds=5, case_key="payee")
    builders.change(McpServer.objects.get(), token="t0ken-x", token_header="X-Key")
    files = exported(draft)
    for table in (Agent, McpServer, LanguageModel):
        table.objects.all().delete()
    imported(files)

    agent = Agent.objects.get(owner_group__name="payables", audience_groups__name="finance")
    pay = Tool.objects.get(name="pay", effect="write", timeout_seconds=5, case_key="payee")
    assert (agent.model.input_price, agent.model.api_key) == (Decimal("0.000125"), "")
    assert (pay.server.token_header, pay.server.token) == ("X-Key", "")


def test_rules_take_the_bundles_order(draft):
    first, _second = (builders.add_rule(draft, mode) for mode in ("deny", "before"))
    digest, files = snapshot_draft(draft).digest, exported(draft)
    first.delete()
    assert imported(files).after.digest == digest


def test_python_tools_come_from_the_catalogue_and_are_never_added(draft):
    code = McpServer.objects.create(name="fx", transport="python")
    draft.tool_bindings.create(tool=code.tools.create(name="rate", input_schema={"type": "object"}))
    digest, files = snapshot_draft(draft).digest, exported(draft)
    draft.delete()
    assert imported(files).after.digest == digest

    Agent.objects.get().delete()
    code.delete()
    with pytest.raises(Problems, match=r"mcp_servers\[0\].transport: No installed package"):
        imported(files)


def export_to(folder, *flags, slug="payments"):
    call_command("export_agent", slug, str(folder), *flags, stdout=io.StringIO())


def test_the_command_replaces_its_own_bundle_and_nothing_else(draft, tmp_path):
    builders.publish(draft)
    builders.change(draft, standing_notes="The year ends in March.")
    (tmp_path / "notes.txt").write_text("Mine")
    export_to(tmp_path)
    assert imported(read_files(tmp_path)).changes == []

    export_to(tmp_path, "--from-version", "1")
    assert read_files(tmp_path).keys() == {"agent.yaml", "AGENTS.md", "notes.txt"}


@pytest.mark.parametrize("name", ["AGENTS.md", "MEMORY.md", "agent.yaml"])
def test_the_command_writes_over_nothing_of_another_origin(draft, tmp_path, name):
    (tmp_path / name).write_text("slug: other")
    with pytest.raises(CommandError, match="Choose another folder"):
        export_to(tmp_path)
    assert read_files(tmp_path) == {name: b"slug: other"}


def test_the_command_refuses_links_files_and_unknown_agents(draft, tmp_path):
    export_to(folder := tmp_path / "new" / "bundle")
    (outside := tmp_path / "outside.md").write_text("Mine")
    (folder / "AGENTS.md").unlink()
    (folder / "AGENTS.md").symlink_to(outside)
    for target, slug, why in (
        (folder, "payments", "A link"),
        (outside, "payments", "outside.md"),
        (tmp_path, "other", "There is no agent"),
    ):
        with pytest.raises(CommandError, match=why):
            export_to(target, slug=slug)
    assert outside.read_text() == "Mine"


@pytest.fixture
def glossary():
    class Settings(Frozen):
        language: str

    @sections.register
    class Glossary(sections.Section):
        key, shape, folder = "glossary", Settings, "glossary/"
        applied = []

        def read(self, part, place):
            if b"" in part.files.values():
                raise Invalid(place.says("A term is empty."))
            return part

        def apply(self, agent, content, place, changes):
            self.applied.append(content)

        def export(self, agent, snapshot):
            return sections.Part(Settings(language="NO"), {"glossary/ap.md": b"Payables"})

    yield sections.SECTIONS[-1]
    sections.SECTIONS.pop()


def test_another_feature_adds_a_section(draft, glossary):
    files = exported(draft)
    assert imported(files).notices == []
    assert glossary.applied == [glossary.export(draft, None)]

    with pytest.raises(Problems, match=r"agent.yaml, line \d+, glossary: A term is empty"):
        imported(files | {"glossary/ap.md": b""})
    with pytest.raises(Problems, match=r"glossary\.lang: There is no such key"):
        imported(files | {"agent.yaml": files["agent.yaml"].replace(b"language", b"lang")})
