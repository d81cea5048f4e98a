"""Finding one's way around an agent."""

import re

from agents.admin.tabs import TABS
from config.core.console.base import page_of


def links_in(page):
    """The links of the agent's navigation, and the titles of those that are marked as current."""
    navigation = page.text.partition('aria-label="Pages of this agent"')[2].partition("</nav>")[0]
    links = re.findall(r'<a href="(.+?)"( aria-current="\w+")?>(.+?)</a>', navigation)
    return [path for path, _, _ in links], [title for _, is_current, title in links if is_current]


def test_few_tabs_show_at_a_time_and_each_is_two_clicks_away(operator, draft):
    first, current = links_in(operator.get(page_of(draft)))
    assert current == ["Build", "Draft"]

    shown = [links_in(operator.get(path))[0] for path in dict.fromkeys(first)]

    assert {path for paths in shown for path in paths} == {page_of(draft, name) for name in TABS}
    assert max(map(len, shown)) <= 14
    assert links_in(operator.get(page_of(draft, "new_case")))[1] == ["Test", "Test cases"]


def test_the_sidebar_does_not_take_an_agents_rules_for_the_inbox(operator, draft):
    groups = operator.get(page_of(draft, "approvals")).context["sidebar_navigation"]

    assert [i["title"] for group in groups for i in group["items"] if i["active"]] == ["Agents"]
