from config.core.console.base import page_of
from tests.support import builders


def test_history_holds_the_agents_own_parts_and_no_others(administrator, draft):
    # Edits make the ids of the history's rows run ahead of those of the parts.
    agents = {"ours": draft, "theirs": builders.draft_agent(draft.model, slug="other")}
    for name, agent in agents.items():
        builders.change(builders.add_rule(agent, "deny"), reason=f"Rule of {name}")
        hook = agent.webhooks.create(url=f"https://{name}.invalid/", secret="s3cret-for-signing")
        builders.change(hook, enabled=False)

    for name, agent in agents.items():
        page = administrator.get(page_of(agent, "history")).text
        assert [each for each in agents if f"Rule of {each}" in page] == [name]
        assert [each for each in agents if f"{each}.invalid" in page] == [name]
