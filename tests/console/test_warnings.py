"""What would fail only later, and for someone else, is said beforehand."""

from agents.models import CatalogueRule
from config.core.console.base import page_of
from tests.console.forms import submit
from tests.support import builders
from tests.support.knowledge import add_base


def test_a_knowledge_base_that_the_agents_users_may_not_read(operator, draft):
    base, clerks = add_base(open_to_everyone=False), builders.group("clerks")
    draft.knowledge_bindings.create(base=base)

    def warned():
        pages = (operator.get(page_of(draft, name)) for name in ("knowledge", "publish"))
        return {"the agent finds nothing in it" in page.text for page in pages}

    builders.change(draft, open_to_everyone=False)
    assert warned() == {False}
    draft.audience_groups.add(clerks)
    assert warned() == {True}
    base.reader_groups.add(clerks)
    assert warned() == {False}
    builders.change(draft, open_to_everyone=True)
    assert warned() == {True}
    builders.change(base, open_to_everyone=True)
    assert warned() == {False}
    assert "policies. The agent searches" in operator.get(page_of(draft, "publish")).text


def test_an_erasure_that_leaves_too_few_to_sign(administrator, draft):
    leaving = builders.person("leaving", "treasury", "compliance")
    builders.person("staying", "treasury")
    builders.add_rule(draft, "before", approvers="treasury")
    builders.add_rule(draft, "before", approvers="treasury", quorum=2)
    builders.publish(draft)
    CatalogueRule.objects.create(
        tool=builders.tool("ledger.pay"), mode="before", approvers=builders.group("compliance")
    )
    page = f"/admin/accounts/user/{leaving.pk}/data/"

    shown = administrator.get(page).text

    assert f"{draft.name}: ledger.pay needs 2 of treasury." in shown
    assert "Catalogue rules: ledger.pay needs 1 of compliance." in shown
    assert "needs 1 of treasury" not in shown
    builders.person("joining", "treasury", "compliance")
    assert "Too few people" not in administrator.get(page).text


def test_a_change_to_people_that_leaves_too_few_to_sign(administrator, draft):
    first, second, third = (builders.person(name, "treasury") for name in ("a", "b", "c"))
    builders.add_rule(draft, "before", approvers="treasury", quorum=2)
    builders.publish(draft)

    def warns(row, **changes):
        saved = administrator.get(submit(administrator.get(page_of(row)), changes).url).text
        assert "was changed successfully" in saved
        return "ledger.pay needs 2 of treasury" in saved

    assert not warns(first, groups=[])
    assert warns(second, is_active=None)
    assert warns(builders.group("treasury"), members=[third.pk])


def test_an_empty_list_tells_nothing_yet_from_nothing_found(operator):
    agents = "/admin/agents/agent/"

    assert "There is nothing here yet." in operator.get(agents).text
    assert "Nothing matches." in operator.get(agents, {"q": "refunds"}).text
