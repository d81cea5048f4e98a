"""What an agent gets of its skills, and when."""

import pytest

from agents.bundles.exporting import export_bundle
from agents.bundles.importing import import_bundle
from agents.bundles.reading import read_bundle
from agents.diff import differences
from agents.drafts import snapshot_draft
from agents.restoring import restore_version
from agents.reviews import request_publish
from agents.skills.binding import bind_skill, unbind_skill
from agents.starters.copying import copy_agent
from config.accounts.caller import Caller
from config.core.errors import Forbidden, Problems
from sessions.models import TraceStep
from skills.catalogue import purge_source, set_enabled
from skills.models import Skill
from tests.skills.support import caller, skill_md, upload
from tests.support.builders import TRUSTED, publish

BODY = "Close {{ENTITY}} {% x %} over $1,000.\n\n---\n\nSee ../../CONNECTORS.md.\n"
LOAD = ("load_skill", {"name": "close"})


def close(body=BODY, **files):
    return upload({"SKILL.md": skill_md("close", body, "Close the month."), **files})["close"]


def give(agent, skill):
    bind_skill(agent.pk, skill, actor=TRUSTED)
    return publish(agent)


def test_the_model_sees_a_list_and_loads_the_rest_on_demand(agent, requester, model):
    give(
        agent, close(**{"rules.md": "Accrue.", "scripts/run.py": "print(1)", "a.png": b"\x89\0\0"})
    )
    paths = ["./rules.md", "../../CONNECTORS.md", "a.png"]
    reads = [("read_skill_file", {"name": "close", "path": path}) for path in paths]
    model.will_call(LOAD, *reads, ("load_skill", {"name": "other"}))

    assert requester.ask("Close March")["status"] == "completed"

    first, second = (request["messages"][0]["content"] for request in model.requests)
    assert first == second
    assert first.endswith("- close: Close the month.")
    body, rules, outside, image, other = model.last_results
    assert body.startswith(BODY)
    assert "scripts/run.py" in body
    assert "not run" in body
    assert rules == "Accrue."
    assert "not in the skill" in outside
    assert "not text" in image
    assert "no such skill" in other
    assert TraceStep.objects.filter(name__contains="team/close v1").count() == 2


def test_a_new_version_needs_a_publish_but_disabling_is_live(agent, requester, model):
    give(agent, close("Old."))
    newer = close("New.")
    model.will_call(LOAD)
    requester.ask("Close")
    assert model.last_results == ["Old."]

    set_enabled(newer, enabled=False, actor=TRUSTED)
    model.will_call(LOAD)
    requester.ask("Close")

    assert "disabled" in model.last_results[0]
    assert len({request["messages"][0]["content"] for request in model.requests}) == 1


def test_a_disabled_or_missing_skill_blocks_publishing(draft):
    skill = close()
    set_enabled(skill, enabled=False, actor=TRUSTED)
    with pytest.raises(Problems, match="team/close v2 is disabled"):
        give(draft, close("A new version stays disabled."))
    upload({"SKILL.md": skill_md("other")})
    with pytest.raises(Problems, match="no longer in its source"):
        publish(draft)


def test_an_operator_cannot_reach_anothers_agent(draft):
    author, owner = caller("author", "operators"), Caller.of(draft.owner)
    skill = upload({"SKILL.md": skill_md("close", "Old.")}, actor=author)["close"]
    version = give(draft, skill)
    upload({"SKILL.md": skill_md("close", "New.")}, actor=author)

    assert snapshot_draft(draft).digest == version.digest
    assert purge_source(skill.source_id, actor=author) == 0
    for attempt in (
        lambda: set_enabled(skill, enabled=False, actor=author),
        lambda: unbind_skill(draft.pk, skill, actor=author),
        lambda: upload({"SKILL.md": skill_md("close")}, actor=owner),
    ):
        with pytest.raises(Forbidden):
            attempt()


def test_purging_keeps_what_a_version_or_a_review_needs(draft):
    give(draft, close("Published."))
    bind_skill(draft.pk, close("In review."), actor=TRUSTED)
    request_publish(draft.pk, actor=Caller.of(draft.owner))
    close("Unused.")
    bind_skill(draft.pk, newest := close("Latest."), actor=TRUSTED)

    assert purge_source(newest.source_id, actor=TRUSTED) == 1
    assert sorted(Skill.objects.values_list("version", flat=True)) == [1, 2, 4]


def test_comparing_restoring_and_copying_carry_skills(draft):
    first = give(draft, close("Old."))
    second = give(draft, close("New."))
    label, text = differences(first.snapshot, second.snapshot)
    assert (label.before, label.after) == ("team/close v1", "team/close v2")
    assert (text.before[-4:], text.after[-4:]) == ("Old.", "New.")

    restore_version(draft.pk, first.number, actor=TRUSTED)
    copy = copy_agent(draft.pk, name="Copy", slug="copy", actor=Caller.of(draft.owner))

    assert snapshot_draft(copy).skills == first.snapshot.skills


def test_two_skills_of_one_name_cannot_be_bound(draft):
    bind_skill(draft.pk, close(), actor=TRUSTED)
    upload({"SKILL.md": skill_md("close")}, source="other")
    with pytest.raises(Problems, match="already has a skill named"):
        bind_skill(draft.pk, Skill.objects.get(source__name="other"), actor=TRUSTED)


def test_a_bundle_keeps_every_key_and_file_and_allowed_tools_grants_nothing(agent):
    keys = 'argument-hint: "<period>"\nuser-invocable: false\ntriggers: [close]\n'
    text = f"---\nname: close\ndescription: Close.\n{keys}allowed-tools: Read, Bash\n---\nGo."
    tools = snapshot_draft(agent).tools
    give(agent, upload({"SKILL.md": text, "assets/a.bin": b"\0\xff"})["close"])

    files = export_bundle(agent, actor=TRUSTED)

    assert snapshot_draft(agent).tools == tools
    assert files["skills/close/SKILL.md"] == text.encode()
    assert import_bundle(read_bundle(files), actor=TRUSTED).changes == []
    files["agent.yaml"] = files["agent.yaml"].replace(b"slug: payments", b"slug: twin")
    twin = import_bundle(read_bundle(files), actor=TRUSTED, publish=True)
    assert export_bundle(twin.agent, actor=TRUSTED) == files
    assert twin.after.skills[0].source == "bundle:twin"
    without = {name: data for name, data in files.items() if not name.startswith("skills/")}
    assert import_bundle(read_bundle(without), actor=TRUSTED).after.skills == ()
