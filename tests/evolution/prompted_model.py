"""A fake model whose answers depend on its instructions, and which can rewrite them.

Asked about an invoice, it names the currency only if its instructions, or a skill that it has
loaded, tell it to: for every invoice, or for that very one.
"""

import re

import pytest

from evolution.evaluation.shapes import CaseContent
from evolution.models import EvalCase
from tests.support import builders
from tests.support.fake_model import FakeModel, call_chunk, chunk, ending

FLAWED = "You answer questions about invoices. Give amounts as bare numbers."
RULE = "Always name the currency."
PRICES = {"input_price": 100, "output_price": 100}


def question(number):
    return f"How much is invoice {number}?"


def mend(text, invoices):
    return text.replace("Give amounts as bare numbers.", RULE)


def memorise(text, invoices):
    return " ".join([text, *(f"Invoice {number} is in EUR." for number in invoices)])


class PromptedModel(FakeModel):
    def __init__(self):
        super().__init__()
        self.rewrite = mend
        self.briefs = []

    def _improvise(self, body):
        messages = body["messages"]
        asked = next(m["content"] for m in reversed(messages) if m["role"] == "user")
        if asked.startswith("You improve a text"):
            self.briefs.append(asked)
            text, invoices = asked.split("```")[1].strip(), re.findall(r"invoice (\d+)\?", asked)
            return [chunk(content=f"```\n{self.rewrite(text, invoices)}\n```"), ending()]
        told = " ".join(m["content"] for m in messages if m["role"] in ("system", "tool"))
        if "- invoices:" in told and messages[-1]["role"] == "user":
            return [call_chunk(0, "load_skill", {"name": "invoices"}), ending("tool_calls")]
        if not (invoice := re.search(r"invoice (\d+)", asked)):
            return super()._improvise(body)
        knows = RULE in told or f"Invoice {invoice[1]} is in EUR." in told
        knows &= f"Never name it for invoice {invoice[1]}." not in told
        return [chunk(content="It comes to 120 EUR." if knows else "It comes to 120."), ending()]


@pytest.fixture
def prompted():
    with PromptedModel() as fake:
        yield fake


@pytest.fixture
def flawed(transactional_db, prompted):
    """The live agent "payments", which leaves the currency out. It belongs to "owner"."""
    owner = builders.person("owner", "operators")
    model = builders.add_model(prompted.api_base, **PRICES)
    agent = builders.draft_agent(model, prompt=FLAWED, owner=owner)
    builders.publish(agent)
    agent.refresh_from_db()
    return agent


def add_cases(agent, tier, numbers, **fields):
    contents = [CaseContent(input=question(n), checks=[{"contains": "EUR"}]) for n in numbers]
    return [EvalCase.objects.create(agent=agent, tier=tier, content=c, **fields) for c in contents]
