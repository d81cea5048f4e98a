import json

import pytest

from agents.drafts import snapshot_draft
from agents.models import Agent
from agents.starters.templates import TEMPLATES
from config.core.models import AuditEntry
from tests.console.forms import fields_of, submit
from tests.support import builders

ADD = "/admin/agents/agent/add/"
PROPOSAL = {"name": "Payments", "instructions": "Pay.", "suggested_questions": ["What is due?"]}


@pytest.fixture
def describe(operator, draft, model):
    builders.change(draft.model, api_base=model.api_base)

    def post(text="It pays our suppliers."):
        return submit(operator.get(f"{ADD}description/"), description=text, model=draft.model.pk)

    return post


@pytest.mark.parametrize("template", TEMPLATES, ids=lambda template: template.key)
def test_a_template_gives_a_draft_that_can_be_published(operator, draft, template):
    assert f"?start={template.key}" in operator.get(f"{ADD}template/").text
    submit(operator.get(ADD, {"start": template.key}))

    version = builders.publish(Agent.objects.get(slug=template.key, owner=operator.user))

    assert version.snapshot.prompt == template.proposal().instructions
    assert len(version.snapshot.starter_prompts) == 2


def test_a_copy_has_the_same_draft_and_none_of_the_access(sign_in, draft):
    builders.person("approver", "treasury")
    builders.add_rule(draft, "before", approvers="treasury")
    draft.caps.create(tool=builders.tool("ledger.pay"), per_day=5)
    builders.change(draft.tool_bindings.first(), mode="after")
    builders.change(draft, requires_review=True, owner_group=builders.group("payables"))
    draft.audience_groups.add(builders.group("treasury"))
    draft.webhooks.create(url="https://hooks.invalid/a")
    builders.publish(draft)
    colleague = sign_in("colleague", "operators")

    submit(colleague.get(f"{ADD}copy/"), original=draft.pk, name=draft.name)

    copy = Agent.objects.get(slug="payments-2")
    assert snapshot_draft(copy) == snapshot_draft(draft)
    assert (copy.owner, copy.owner_group, copy.open_to_everyone) == (colleague.user, None, False)
    assert [*copy.audience_groups.all(), *copy.webhooks.all(), *copy.versions.all()] == []
    assert AuditEntry.objects.get(action="agent.copied").actor == "colleague"


@pytest.mark.parametrize(("slug", "why"), [("payments", "already exists"), ("a b", "valid")])
def test_a_copy_with_a_bad_short_name_keeps_the_form(operator, draft, slug, why):
    refused = submit(operator.get(f"{ADD}copy/"), original=draft.pk, name="Second", slug=slug)
    assert why in refused.text
    assert (fields_of(refused)["name"], Agent.objects.count()) == (["Second"], 1)


def test_a_description_fills_the_form_and_can_grant_nothing(operator, describe, model):
    overreach = {"open_to_everyone": True, "approval_rules": [{"mode": "none"}], "publish": True}
    answer = PROPOSAL | overreach | {"tools": ["ledger.pay", "bank.wire"]}
    model.will_say(f"Here it is:\n```json\n{json.dumps(answer)}\n```")

    form = operator.get(describe().url)

    assert "ledger.balance" in model.requests[0]["messages"][0]["content"]
    assert "no such tool: bank.wire" in form.text
    assert Agent.objects.count() == 1
    submit(form)
    agent = Agent.objects.get(slug="payments-2")
    snapshot = snapshot_draft(agent)
    assert [(pin.key, pin.approval) for pin in snapshot.tools] == [("ledger.pay", None)]
    assert (snapshot.prompt, snapshot.starter_prompts) == ("Pay.", ("What is due?",))
    assert (agent.open_to_everyone, agent.current_version) == (False, None)
    assert snapshot.approval_rules == ()


@pytest.mark.parametrize(
    "answer", ["I cannot.", "{}", '{"name": "A', json.dumps(PROPOSAL | {"name": "x" * 101}), None]
)
def test_a_model_that_fails_or_talks_nonsense_loses_nothing(describe, model, answer):
    if answer:
        model.will_say(answer)
    else:
        model.will_fail(401)

    page = describe("It chases <late> invoices.")

    assert ("not a usable draft" if answer else "refused the API key") in page.text
    assert fields_of(page)["description"] == ["It chases <late> invoices."]


def test_a_description_past_the_limit_never_reaches_the_model(describe, model):
    assert "at most 5000" in describe("x" * 5001).text
    assert model.requests == []


@pytest.mark.parametrize("way", ["", "template/", "description/", "copy/"])
def test_it_takes_an_operator_who_is_told_whom_to_ask_for_a_model(operator, publisher, way):
    assert "Ask an administrator" in operator.get(ADD + way).text
    assert publisher.get(ADD + way).status_code == 403
    assert publisher.post(ADD + way).status_code == 403


def test_the_choice_of_an_original_shows_names_as_text_and_is_kept(operator, draft):
    builders.change(draft, name="<b>Pay</b>")
    refused = submit(operator.get(f"{ADD}copy/"), original=draft.pk)
    assert f'<option value="{draft.pk}" selected>&lt;b&gt;Pay&lt;/b&gt;</option>' in refused.text
