from agents.pages.components import Card
from agents.pages.editing import set_components
from tests.support import builders
from tests.support.builders import add_rule, person, publish

COLUMNS = [
    {"path": "account", "label": "Account"},
    {"path": "amount", "label": "Amount", "format": "money", "total": True},
]


def card(view="table", **fields):
    defaults = {"name": "bills", "title": "Open bills", "tool": "ledger.bills", "columns": COLUMNS}
    return Card(view=view, **defaults | fields)


def bills(count: int) -> list[dict[str, str]]:
    """Open bills."""
    return [{"account": f"{number:04}", "amount": "10.05"} for number in range(count)]


def agent_with_cards(model, ledger):
    """A published agent whose ledger lists bills. A list of seven is held for review."""
    ledger.stop()
    ledger.more_tools = [bills]
    ledger.start()
    draft = builders.draft_agent(
        builders.add_model(model.api_base), builders.add_server(ledger.url)
    )
    builders.change(builders.tool("ledger.bills"), effect="read")
    add_rule(draft, "after", ("count", "eq", 7), key="ledger.bills", approvers="treasury")
    person("approver", "treasury")
    set_components(draft, [card(path="result")])
    publish(draft)
    return draft
