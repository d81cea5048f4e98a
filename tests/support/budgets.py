"""Budgets, and spending without a model."""

from datetime import datetime

from agents.llm.assembly import Answer
from agents.llm.budgets import periods
from agents.llm.budgets.tabs import Tab
from agents.llm.routes import live_route
from agents.llm.wire import ModelRequest, Usage
from agents.models import Budget
from agents.snapshot import ModelChoice
from config.core.installation import read_live_stamp
from tests.support import builders
from tests.support.builders import person

REQUEST = ModelRequest(
    [{"role": "user", "content": "x" * 272}], None, ModelChoice(name="main", max_tokens=100)
)


def add_budget(name, scope, amount, measure="tokens", period="day", **holder):
    terms = {"amount": amount, "measure": measure, "period": period}
    return Budget.objects.create(name=name, scope=scope, **terms, **holder)


def priced_agent():
    """A published agent of "editor", at $1 and $2 a million tokens."""
    model = builders.add_model("http://model.invalid/v1", input_price=1, output_price=2)
    editor = person("editor", "operators", email="editor@example.com")
    builders.publish(agent := builders.draft_agent(model, owner=editor))
    return agent


def set_clock(monkeypatch, moment):
    monkeypatch.setattr(periods, "now", lambda: datetime.fromisoformat(f"{moment}Z"))


def spend(user, tokens):
    stamp = read_live_stamp()
    tab = Tab.of_person(stamp, user.pk, "payments")
    tab.note(live_route(stamp, "main"), REQUEST, Answer(usage=Usage(tokens, 0)))
    tab.settle()
