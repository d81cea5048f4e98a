import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents import reviews
from agents.drafts import snapshot_draft
from agents.models import Agent
from config.accounts.caller import Caller
from config.core.console.base import page_of
from tests.console.forms import submit
from tests.support import builders


def restore_path(agent, number):
    return f"{page_of(agent, 'versions')}{number}/restore/"


def draft_digest(agent):
    return snapshot_draft(Agent.objects.get(pk=agent.pk)).digest


def test_any_two_versions_and_the_draft_can_be_compared(operator, draft):
    for word in ("Mondays", "Tuesdays", "Fridays"):
        builders.publish(builders.change(draft, prompt=f"Pay on {word}."))
    builders.change(draft, prompt="Pay on Sundays.")

    def compared(**sides):
        return operator.get(page_of(draft, "compare"), sides)

    assert "<del>Fridays</del><ins>Mondays</ins>" in compared(old=3, new=1).text
    assert "<del>Fridays</del><ins>Sundays</ins>" in compared().text
    assert "no differences" in compared(old=2, new=2).text
    assert {compared(old=bad).status_code for bad in (4, "x", "9" * 30, "\0")} == {404}


def test_restoring_makes_the_draft_equal_to_the_version(operator, draft):
    builders.person("approver1", "treasury")
    pay, model = builders.tool("ledger.pay"), draft.model
    builders.change(draft, temperature=0.2, starter_prompts="Due?\nPaid?", standing_notes="Notes.")
    builders.change(draft.tool_bindings.get(tool=pay), mode="after")
    builders.add_rule(draft, "before", approvers="treasury")
    draft.caps.create(tool=pay, per_day=5)
    first = builders.publish(draft)
    for rows in (draft.approval_rules, draft.caps, draft.tool_bindings.filter(tool=pay)):
        rows.all().delete()
    builders.add_rule(draft, "deny", key="ledger.balance")
    other = builders.add_model("", name="second")
    builders.change(draft, model=other, temperature=None, requires_review=True, starter_prompts="")
    second = builders.publish(draft)
    builders.change(draft, prompt="Unsaved idea.", open_to_everyone=False)

    page = operator.get(restore_path(draft, 1))
    assert "Unsaved idea" in page.text
    assert "changes that no version holds" in page.text
    submit(page)

    draft.refresh_from_db()
    assert (draft_digest(draft), draft.model) == (first.digest, model)
    assert (draft.current_version, draft.open_to_everyone) == (second, False)


def test_restoring_overwrites_only_the_draft_that_was_shown(operator, draft):
    builders.publish(draft)
    builders.change(draft, prompt="Pay on Fridays.")
    page = operator.get(restore_path(draft, 1))
    builders.add_rule(draft, "deny")

    assert "The draft changed" in operator.get(submit(page).url).text
    assert draft.approval_rules.exists()


def test_only_editors_restore(publisher, draft):
    builders.publish(draft)
    posted = publisher.post(restore_path(draft, 1), {"draft_digest": draft_digest(draft)})
    assert posted.status_code == 403


@pytest.mark.parametrize("page", ["versions", "history", "reviews"])
def test_lists_take_the_same_queries_however_long(operator, draft, page):
    path = "/admin/agents/reviewrequest/" if page == "reviews" else page_of(draft, page)

    def queries_after(count):
        for number in range(count):
            builders.publish(builders.change(draft, prompt=f"Pay {count} {number}."))
            reviews.request_publish(draft.pk, actor=Caller.of(operator.user))
        operator.get(path)
        with CaptureQueriesContext(connection) as queries:
            assert operator.get(path).status_code == 200
        return len(queries)

    assert queries_after(2) == queries_after(30)
