"""Knowledge in bundles, versions and copies."""

import pytest

from agents.bundles.exporting import export_bundle
from agents.bundles.importing import import_bundle
from agents.bundles.reading import read_bundle
from agents.diff import differences
from agents.drafts import snapshot_draft
from agents.models import KnowledgeBase
from agents.restoring import restore_version
from agents.starters.copying import copy_agent
from config.accounts.caller import Caller
from config.core.console.uses import uses_of
from config.core.errors import Problems
from tests.support.builders import TRUSTED, add_model, person, publish
from tests.support.knowledge import add_base, found, index_all

FILES = {
    "agent.yaml": b"slug: help\nname: Help\naudience: [finance]\nmodel: {name: main}\n",
    "AGENTS.md": b"Answer.",
    "knowledge/policy.md": b"limit 500",
    "knowledge/2026-03-01/rates.csv": b"Lane,Rate\nMilan,11\n",
    "knowledge/2026-04-01/rates.csv": b"Lane,Rate\nMilan,12\n",
}


@pytest.fixture(autouse=True)
def _model(db):
    add_model("http://model.invalid/v1")


def imported(files=FILES, **options):
    done = import_bundle(read_bundle(files), actor=TRUSTED, **options)
    index_all()
    return done


def test_a_bundles_base_follows_its_agents_audience():
    agent, base = imported().agent, KnowledgeBase.objects.get()
    member, stranger = Caller.of(person("member", "finance")), Caller.of(person("op", "operators"))

    assert (found(base, "limit", member), found(base, "limit", stranger)) == (["limit 500"], [])
    assert set(export_bundle(agent, actor=stranger)) == {"agent.yaml", "AGENTS.md"}
    agent.audience_groups.clear()
    assert found(base, "limit", member) == []


def test_an_export_imports_as_no_change():
    exported = export_bundle(imported().agent, actor=TRUSTED)

    assert set(exported) == set(FILES)
    assert imported(exported).changes == []


def test_replacing_a_document_is_a_live_change():
    imported()
    changed = FILES | {"knowledge/policy.md": b"limit 800"}

    with pytest.raises(Problems, match="--update-live"):
        imported(changed)
    imported(changed, update_live=True)

    assert found(KnowledgeBase.objects.get(), "limit") == ["limit 800"]


def test_other_line_endings_are_no_change():
    files = FILES | {"knowledge/policy.md": b"# Policy\n\nlimit 500\n"}
    imported(files)
    converted = {path: data.replace(b"\n", b"\r\n") for path, data in files.items()}

    assert imported(converted).changes == []
    assert imported(converted, update_live=True).changes == []


def test_the_advice_on_a_changed_document_names_no_key():
    imported()
    changed = read_bundle(FILES | {"knowledge/policy.md": b"limit 800"})

    with pytest.raises(Problems, match="To replace it, choose"):
        import_bundle(changed, actor=Caller.of(person("administrator", is_superuser=True)))


def test_a_bundle_cannot_take_over_a_base():
    add_base("help")

    with pytest.raises(Problems, match="not this agent's own"):
        imported()


def test_bindings_are_versioned_and_copied():
    agent = imported().agent
    version = publish(agent)
    agent.knowledge_bindings.get().delete()

    [difference] = differences(version.snapshot, snapshot_draft(agent))
    assert (difference.section, difference.after) == ("Knowledge", None)
    assert "published version" in uses_of(KnowledgeBase.objects.get())[0]

    restore_version(agent.pk, 1, actor=TRUSTED)
    operator = Caller.of(person("operator", "operators"))
    copy = copy_agent(agent.pk, name="Mine", slug="mine", actor=operator)
    assert snapshot_draft(copy).knowledge == version.snapshot.knowledge
    assert found(KnowledgeBase.objects.get(), "limit", operator) == []
