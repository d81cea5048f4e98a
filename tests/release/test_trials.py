import pytest
from django.contrib.auth.models import Group
from playwright.sync_api import expect

from agents.drafts import snapshot_draft
from agents.loosening import loosenings
from agents.models import ToolRestriction
from agents.skills.binding import bind_skill
from config.accounts.caller import Caller
from config.core.console.base import page_of
from gray_release.models import Release
from gray_release.trials import ServerTrial
from skills.catalogue import write_skill
from tests.support import builders
from tests.support.api import pay
from tests.support.ledger import Ledger

TRIALS = "/agents/payments/trials"
SWAP = {"server": "bank", "replaces": "ledger", "gray": {"percent": 100}}


@pytest.fixture
def bank(agent):
    with Ledger() as running:
        yield builders.add_server(running.url, name="bank")


@pytest.fixture
def newer_skill(agent):
    author = Caller.of(builders.person("author", is_superuser=True))
    text = "---\nname: month-end\ndescription: Closing the month.\n---\n%s\n"
    first = write_skill(text % "Close it.", actor=author)
    bind_skill(agent.pk, first, actor=author)
    builders.publish(agent)
    return write_skill(text % "Check it, then close it.", actor=author, after=first)


def test_a_swapped_server_inherits_rules_and_caps(agent, bank, api, publisher, requester):
    api("reviewer", "publishers")
    builders.add_rule(agent, "deny", ("amount", "gt", 500))
    builders.add_rule(agent, "none", ("amount", "lt", 10))
    agent.caps.create(tool=builders.tool("ledger.pay"), per_day=3)
    builders.publish(agent)
    before = snapshot_draft(builders.change(agent, prompt="Not ready."))

    assert publisher.post(TRIALS, json=SWAP).json() == {"version": 3}

    tried = Release.objects.get().candidate.snapshot
    assert {pin.server for pin in tried.tools} == {"bank"}
    assert [each.tool for each in (*tried.approval_rules, *tried.caps)] == ["bank.pay"] * 3
    assert (tried.prompt, snapshot_draft(agent)) == ("You pay suppliers.", before)
    assert requester.ask(pay(600))["calls"][0]["status"] == "denied"
    figures = publisher.get("/agents/payments/gray/comparison", params={"version": 3}).json()
    assert (figures["verdict"], figures["figures"]["candidate"]["version"]) == ("too_early", 3)


def test_a_swap_that_sheds_what_the_catalogue_demands_is_reviewed(agent, bank, api, publisher):
    api("reviewer", "publishers")
    builders.add_rule(None, "deny", ("amount", "gt", 500))

    asked = publisher.post(TRIALS, json=SWAP)

    assert asked.status_code == 202
    [sentence] = asked.json()["loosenings"]
    assert sentence.startswith("bank.pay replaces ledger.pay, without this catalogue rule")
    builders.add_rule(None, "deny", ("amount", "gt", 100), key="bank.pay")
    assert publisher.post(TRIALS, json=SWAP).status_code == 200


def test_a_swap_loosens_if_it_loses_a_key_or_a_write_becomes_a_read(agent, bank):
    live = builders.publish(agent).snapshot
    builders.change(builders.tool("ledger.pay"), business_key=["payee"])
    builders.change(builders.tool("bank.pay"), effect="read")

    found = " ".join(loosenings(live, ServerTrial(bank, "ledger")(live), agent))

    assert "without its business key" in found
    assert "without counting as a write" in found
    assert "Where no rule matches bank.pay" in found


def test_a_swap_loosens_unless_the_new_tool_is_as_restricted(agent, bank):
    live = builders.publish(agent).snapshot
    swapped = ServerTrial(bank, "ledger")(live)
    treasury, clerks = (Group.objects.get_or_create(name=n)[0] for n in ("treasury", "clerks"))
    lost = ["bank.pay replaces ledger.pay, without its limit on who may call it."]

    ToolRestriction.objects.create(tool=builders.tool("ledger.pay")).groups.add(treasury)
    assert loosenings(live, swapped, agent) == lost

    restriction = ToolRestriction.objects.create(tool=builders.tool("bank.pay"))
    restriction.groups.add(treasury, clerks)
    assert loosenings(live, swapped, agent) == lost

    restriction.groups.remove(clerks)
    assert loosenings(live, swapped, agent) == []


def test_adding_a_server_and_refusals(agent, bank, newer_skill, publisher, requester):
    builders.change(builders.tool("bank.pay"), enabled=False)
    bad = [{}, SWAP, {"server": "ledger"}, {"server": "none"}, {"skill": "none"}]
    bad += [{"skill": "month-end", "skill_version": number} for number in (1, 9)]
    assert [publisher.post(TRIALS, json=each).status_code for each in bad] == [400] * len(bad)
    assert requester.post(TRIALS, json={"server": "bank"}).status_code == 403

    publisher.post(TRIALS, json={"server": "bank"}).raise_for_status()
    assert {pin.server for pin in Release.objects.get().candidate.snapshot.tools} == {
        "bank",
        "ledger",
    }
    publisher.post(TRIALS, json={"skill": "month-end", "skill_version": 2}).raise_for_status()
    assert Release.objects.first().candidate.snapshot.skills[0].version == 2


def test_a_skill_version_is_tried_from_its_page(agent, newer_skill, server, open_page):
    page = open_page(server, builders.person("publisher", "publishers"))
    page.goto(page_of(newer_skill))
    page.get_by_role("link", name="Try this skill version").click()
    page.get_by_role("link", name="Payments", exact=True).click()
    page.get_by_label("As an A/B test").check()
    page.get_by_role("button", name="Publish", exact=True).click()
    expect(page.get_by_text("A/B test v3, 50%")).to_be_visible()

    page.get_by_text("Change the plan").click()
    page.get_by_label("publishers").check()
    page.get_by_role("button", name="Save the plan").click()
    expect(page.get_by_text("The plan is saved.")).to_be_visible()

    release = Release.objects.get()
    assert (release.plan.groups, release.plan.auto_rollback) == (("publishers",), True)
    [pin] = release.candidate.snapshot.skills
    assert pin.digest == newer_skill.digest
    assert (
        release.stable.snapshot.model_copy(update={"skills": (pin,)}) == release.candidate.snapshot
    )
    assert snapshot_draft(agent) == release.stable.snapshot
