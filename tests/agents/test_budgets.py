"""Who is bound by which budget, what is counted, and who may change it. No model is called."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.test import Client

from agents.llm.assembly import Answer
from agents.llm.budgets import periods
from agents.llm.budgets.limits import limits_on_run
from agents.llm.budgets.pricing import use_of
from agents.llm.budgets.telling import watch_budgets
from agents.llm.budgets.wording import OverBudget
from agents.llm.routes import live_route
from agents.llm.wire import PromptDetails, Usage
from agents.models import Alert, Budget
from config.accounts.caller import present_caller
from config.core.console.base import page_of
from config.core.installation import read_live_stamp
from config.core.models import AuditEntry, Notice
from sessions.engine.starting import NewMessage, start_run
from sessions.models import Block, Run, Session
from sessions.triggers.sweeping import sweep
from tests.support import builders
from tests.support.budgets import REQUEST, add_budget, priced_agent, set_clock, spend
from tests.support.builders import change, group, person
from tests.support.rest import RestClient
from tests.triggers.conftest import add_trigger, deliver


@pytest.fixture
def priced(db, settings):
    settings.EMAIL_HOST = "mail.invalid"
    return priced_agent()


def start(user, *keys):
    caller, stamp = present_caller(user.pk)
    return start_run("payments", NewMessage("Hi", *keys), caller=caller, stamp=stamp)


def refusal_of(user, *keys):
    with pytest.raises(OverBudget) as refused:
        start(user, *keys)
    return refused.value


def signed_in(user):
    (client := Client()).force_login(user, "config.accounts.roles.RoleBackend")
    return client


def test_the_nearest_budget_replaces_a_default_and_shared_ones_add_to_it(priced):
    clerk, analyst = person("clerk"), person("analyst", "staff", "analysts")
    head, other = person("head", "staff"), builders.draft_agent(priced.model, slug="other")
    add_budget("Default", "everyone", 100)
    add_budget("Default in money", "everyone", 5, "dollars")
    add_budget("Staff", "members", 200, group=group("staff"))
    add_budget("Analysts", "members", 300, group=group("analysts"))
    add_budget("Head", "user", 50, user=head)
    add_budget("Pool", "group", 1000, group=group("staff"))
    add_budget("Other", "agent", 1, agent=other)
    add_budget("Each, with other", "everyone", 1, agent=other)

    def names(user, *agents):
        return {each.name for each in limits_on_run(read_live_stamp(), user.pk, agents)}

    assert names(clerk, "payments") == {"Default", "Default in money"}
    assert names(analyst) == {"Analysts", "Pool", "Default in money"}
    assert names(head, "other") == {"Head", "Pool", "Default in money", "Other", "Each, with other"}
    clerk.groups.add(group("staff"))
    assert names(clerk) == {"Staff", "Pool", "Default in money"}


def test_a_refusal_names_the_budget_stores_nothing_and_ends_at_the_sites_midnight(
    priced, settings, monkeypatch
):
    settings.TIME_ZONE = "America/New_York"
    set_clock(monkeypatch, "2027-03-14T05:30:00")  # The day has 23 hours.
    first, second = person("first", "staff"), person("second", "staff")
    add_budget("Pool", "group", Decimal("0.30"), "dollars", group=group("staff"))
    accepted = start(first, "s1", "m1")
    for user in (first, second, first):
        spend(user, 100_000)  # As floats, three of these are not 0.30.

    refusal = refusal_of(second, "s2", "m2")

    assert refusal.message == (
        "The budget “Pool” ($0.30 a day) is used up. It resets at 2027-03-15 00:00 EDT."
    )
    assert (refusal.status, refusal.retry_after_seconds) == (429, 22.5 * 3600)
    assert [table.objects.count() for table in (Session, Run, Block)] == [1, 1, 1]
    assert start(first, "s1", "m1").run_id == accepted.run_id
    assert start(person("outsider")).budget_warning == ""
    set_clock(monkeypatch, "2027-03-15T04:00:00")
    spend(first, 240_000)
    assert "percent=80; resets=2027-03-16T00:00:00-04:00" in start(second).budget_warning


def test_a_rate_counts_only_accepted_runs_and_the_longest_wait_is_named(priced, monkeypatch):
    set_clock(monkeypatch, "2027-12-31T23:57:15")
    clerk = person("clerk")
    add_budget("Pace", "everyone", 2, "runs", "minute")
    add_budget("Monthly", "agent", 4, "runs", "month", agent=priced)
    for key in ("a", "a", "b"):
        start(clerk, key, key)

    refusals = [refusal_of(clerk) for _ in range(3)]

    assert {(each.code, each.retry_after_seconds) for each in refusals} == {("rate_limited", 45)}
    set_clock(monkeypatch, "2027-12-31T23:58:00")
    start(clerk), start(clerk)
    assert "(4 runs a month) is used up. It resets at 2028-01-01" in refusal_of(clerk).message


def test_what_a_provider_leaves_unsaid_is_estimated_and_no_price_is_no_way_round(priced):
    model = live_route(read_live_stamp(), "main")
    cached = Usage(1000, 10, PromptDetails(cached_tokens=900))  # Their price is unknown.
    assert use_of(model, REQUEST, Answer(usage=cached)) == (0, 1010, 1_020_000)
    for unsaid in (Usage(), Usage(0, 0)):
        assert use_of(model, REQUEST, Answer(["y" * 30], usage=unsaid)) == (0, 110, 120_000)

    change(priced.model, input_price=None, output_price=None)
    add_budget("Money", "site", 5, "dollars")
    watch_budgets()

    assert refusal_of(person("clerk")).code == "budget_needs_price"
    assert "the model “main” has no price" in Alert.objects.get(closed_at=None).evidence[0]
    change(priced.model, input_price=0, output_price=0)
    watch_budgets()
    assert start(person("clerk"))
    assert not Alert.objects.filter(closed_at=None)


def test_the_person_and_the_managers_are_warned_once_in_a_period(priced, monkeypatch):
    set_clock(monkeypatch, "2027-05-01T10:00:00")
    clerk = person("clerk")
    person("integrator", "integrators", email="integrator@example.com")
    add_budget("Each", "everyone", 100, agent=priced)

    def is_warned():
        watch_budgets()
        return bool(Run.objects.get(pk=start(clerk).run_id).budget_warning)

    spend(clerk, 79)
    assert (is_warned(), Alert.objects.count()) == (False, 0)
    spend(clerk, 1), spend(person("second"), 80)
    assert [is_warned(), is_warned()] == [True, False]
    assert sorted(Notice.objects.values_list("address", "subject")) == [
        (f"{name}@example.com", "The budget “Each” is nearly used up")
        for name in ("editor", "integrator")
    ]
    spend(clerk, 20), watch_budgets()
    assert Alert.objects.get(closed_at=None).title == "The budget “Each” is used up"
    set_clock(monkeypatch, "2027-05-02T10:00:00")
    assert (is_warned(), Alert.objects.filter(closed_at=None).count()) == (False, 0)
    spend(clerk, 90)
    assert (is_warned(), Alert.objects.count()) == (True, 3)


def test_a_tick_is_recorded_as_refused_and_a_delivery_can_be_sent_again(priced):
    editor = RestClient(priced.owner)
    hook, schedule = add_trigger(editor), add_trigger(editor, "* * * * *", name="Often")
    budget = add_budget("Agent", "agent", 10, period="month", agent=priced)
    spend(priced.owner, 10)
    priced.triggers.filter(pk=schedule["id"]).update(next_at=periods.now() - timedelta(minutes=2))

    sweep()
    refused = deliver(hook, "d1")

    assert priced.triggers.get(pk=schedule["id"]).firings.get().reason == "over_budget"
    assert (refused.status_code, refused.has_header("Retry-After")) == (429, True)
    assert not Run.objects.exists()
    change(budget, amount=20)
    assert deliver(hook, "d1").status_code == 202


def test_editors_add_limits_to_their_agent_and_lift_none_that_others_set(priced):
    editor, integrator = RestClient(priced.owner), RestClient(person("boss", "integrators"))
    builders.draft_agent(priced.model, slug="other")
    terms = {"scope": "agent", "agent": "payments", "amount": 10}
    set_for_them = f"/budgets/{integrator.post('/budgets', name='Set', **terms).body['id']}"
    own = f"/budgets/{editor.post('/budgets', name='Own', **terms).body['id']}"

    refused = [
        editor.patch(set_for_them, amount=99),
        editor.delete(set_for_them),
        editor.patch(own, agent="other"),
        editor.post("/budgets", **terms | {"name": "Me", "scope": "user", "user": "editor"}),
        editor.post("/budgets", name="All", scope="everyone", amount=1),
        RestClient(person("clerk")).get(f"{own}/use"),
    ]

    assert [each.status_code for each in refused] == [403] * 6
    assert editor.patch(set_for_them, editors_may_change=True).status_code == 403
    assert editor.patch(own, amount=20).status_code == 200
    entry = AuditEntry.objects.first()
    assert (entry.action, entry.actor) == ("budget.changed", "editor")
    assert integrator.patch(own, amount=5).body["editors_may_change"] is False
    assert editor.patch(own, amount=20).status_code == 403
    page = page_of(Budget.objects.get(name="Own"))
    assert signed_in(priced.owner).post(page, {"amount": 20}).status_code == 403
    for field, wrong in [
        ("amount", {"amount": 0}),
        ("amount", {"amount": Decimal("1.5"), "measure": "runs"}),
        ("group", {"scope": "group"}),
        ("agent", {"scope": "site"}),
        ("name", {"name": "Set"}),
    ]:
        assert (
            integrator.post("/budgets", **{"name": "New", **terms, **wrong}).body["field"] == field
        )


def test_use_is_shown_to_managers_and_to_each_person_only_their_own(priced):
    clerk, head, boss = person("clerk", "staff"), person("head"), person("boss", "integrators")
    default = add_budget("Default", "everyone", 1000)
    add_budget("Pool", "group", 2, "dollars", "month", group=group("staff"))
    add_budget("Agent", "agent", 10_000, agent=priced)
    spend(clerk, 850), spend(head, 900)
    add_budget("Head", "user", 5000, user=head)

    def listed(user, path):
        return [
            (r["name"], r["user"], r["used"]) for r in RestClient(user).get(path).body["results"]
        ]

    assert listed(clerk, "/usage") == [
        ("Default", "clerk", 850),
        ("Pool", None, Decimal("0.00085")),
    ]
    assert listed(head, "/usage") == [("Head", "head", 900)]
    assert listed(boss, f"/budgets/{default.pk}/use") == [("Default", "clerk", 850)]
    profile = signed_in(clerk).get("/accounts/profile/").text
    assert "850 of 1,000 tokens a day" in profile
    assert "Nearly used up" in profile
    console = signed_in(boss)
    assert "85%" in console.get(page_of(default)).text
    assert "1,750" in console.get("/admin/agents/budget/").text
    assert "1,750" in console.get(page_of(priced, "dashboard")).text
    typed = {"name": "Mine", "scope": "everyone", "amount": 3, "measure": "runs", "period": "day"}
    added = signed_in(priced.owner).post("/admin/agents/budget/add/", typed | {"agent": priced.pk})
    assert added.status_code == 302
    assert Budget.objects.get(name="Mine").editors_may_change
