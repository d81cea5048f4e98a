"""A model's page: what saving refuses, its prices, and the Test and Redirect buttons."""

import subprocess
import sys
from decimal import Decimal

import pytest

from agents.llm.endpoint import Prices
from agents.llm.providers import load_litellm
from agents.llm.wire import PromptDetails, Usage
from agents.models import LanguageModel, ModelRedirect
from config.core.console.base import page_of
from config.core.models import AuditEntry
from tests.console.forms import submit
from tests.support.builders import add_model, change

ADD = "/admin/agents/languagemodel/add/"


@pytest.mark.parametrize(
    ("values", "told"),
    [
        ({"model": "opnai/x"}, "No provider is called “opnai”"),
        ({"model": "openai/"}, "Write PROVIDER/NAME"),
        ({"model": "my-own"}, "Name the provider first"),
        ({"model": "hosted_vllm/x"}, "Enter the address"),
        ({"api_base": "http://127.0.0.1/v1/chat/completions/"}, "it is added for you"),
        ({"api_base": "http://127.0.0.1/v1?key=1"}, "extra query"),
        ({"extra_headers": "X-Key: 1"}, "JSON object of texts"),
        ({"extra_headers": '{"Host": "a"}'}, "name of a header"),
        ({"extra_headers": '{"X-Key": "a\\nb"}'}, "on one line"),
        ({"extra_query": '{"a": "b"}', "model": "groq/x"}, "This provider takes none"),
        ({"extra_body": '{"stream": false, "tools": []}'}, "for each request: stream, tools"),
        ({"extra_body": "{"}, "not valid JSON"),
    ],
)
def test_what_cannot_work_is_not_saved(integrator, values, told):
    page = submit(integrator.get(ADD), {"name": "main", "model": "openai/x", **values})

    assert told in page.text
    assert not LanguageModel.objects.exists()


def test_fallbacks_cannot_lead_in_a_circle(integrator, model):
    first = add_model(model.api_base, "first")
    third = add_model(model.api_base, "third", fallback=add_model("", "second", fallback=first))

    assert "in a circle" in submit(integrator.get(page_of(first)), fallback=third.pk).text


def test_extra_headers_and_query_are_secret_and_stay_with_their_address(integrator, model):
    row = add_model(model.api_base)
    extras = {"extra_headers": '{"X-Key": "planted-1"}', "extra_query": '{"code": "planted-2"}'}
    submit(integrator.get(page_of(row)), extras, extra_body='{"top_k": 0.10}')

    moved = submit(integrator.get(page_of(row)), api_base=f"{model.base_url}/v2")

    assert moved.text.count("Enter it again, or remove it") >= 2
    row.refresh_from_db()
    assert (row.api_base, row.extra_query) == (model.api_base, extras["extra_query"])
    assert str(row.extra_body["top_k"]) == "0.10"
    records = [*AuditEntry.objects.values("payload"), *row.history.values()]
    assert "planted" not in moved.text + str(records)


def test_prices_are_litellms_unless_typed_or_the_address_is_another(db, model):
    listed = load_litellm().get_model_info("anthropic/claude-sonnet-5")
    row = add_model("", model="anthropic/claude-sonnet-5", output_price=Decimal(1))
    row.refresh_from_db()

    per_million = Decimal(str(listed["cache_read_input_token_cost"])) * 1_000_000
    assert (row.figure("cached_input_price"), row.figure("output_price")) == (per_million, 1)
    assert row.figure("context_window") == listed["max_input_tokens"]
    change(row, api_base=model.api_base).refresh_from_db()
    assert (row.figure("input_price"), row.figure("output_price")) == (None, 1)
    assert change(row, api_base="", model="openai/claude-sonnet-5").listing == {}


def test_cost_prices_each_kind_of_token_and_ends_where_the_list_does():
    prices = Prices(*map(Decimal, ("2", "0.2", "2.5", "10")), up_to_tokens=1000)
    details = PromptDetails(cached_tokens=100, cache_creation_tokens=20)

    assert prices.cost(Usage(127, 5, details)) == Decimal("0.000134")
    assert (prices.cost(Usage(1001, 5)), prices.cost(Usage())) == (None, None)


def test_starting_and_checking_usual_models_does_not_import_litellm():
    program = (
        "import sys, config.asgi; from agents.llm import providers as p\n"
        "assert p.is_known('groq', 'openai/gpt-oss-120b') and p.listing_of('openai', 'gpt-5.5')\n"
        "assert 'litellm' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def press_test(client, row):
    return client.post(page_of(row, "test"), follow=True)


def test_the_test_button_checks_streaming_and_a_whole_tool_call(integrator, operator, model):
    row = add_model(model.api_base)
    model.will_say("Hello")
    model.will_call(("get_balance", {"account": "1001"}))

    assert press_test(operator, row).status_code == 403
    page = press_test(integrator, row).text

    assert ("Streaming works." in page, "Tool calling works." in page) == (True, True)
    assert model.last_results == ["12.50"]


def test_a_first_model_leads_to_its_test_and_once_that_passes_to_the_checklist(integrator, model):
    fields = {"name": "main", "model": "openai/fake", "api_base": model.api_base}
    saved, row = submit(integrator.get(ADD), fields), LanguageModel.objects.get()
    assert saved.url == page_of(row)
    model.will_fail(401)
    assert press_test(integrator, row).request["PATH_INFO"] == page_of(row)

    model.will_say("Hello")
    model.will_call(("get_balance", {"account": "1001"}))
    assert press_test(integrator, row).request["PATH_INFO"] == "/admin/"


def test_the_test_button_explains_a_failure(integrator, model):
    row = add_model(model.api_base)
    assert "did not call the tool" in press_test(integrator, row).text
    model.will_fail(401)
    assert "refused the API key (HTTP 401). Check the key" in press_test(integrator, row).text
    model.will_answer("<html></html>", "text/html")
    assert "answers with a web page" in press_test(integrator, row).text


def test_a_redirect_is_set_shown_and_ended(publisher, operator, model):
    row, spare = add_model(model.api_base), add_model(model.api_base, "spare")
    assert operator.get(page_of(row, "redirect")).status_code == 403

    submit(publisher.get(page_of(row, "redirect")), to=spare.pk, reason="Outage")

    assert "main → spare" in operator.get("/admin/").text
    assert operator.post(page_of(row, "end_redirect")).status_code == 403
    publisher.post(page_of(row, "end_redirect"))
    assert not ModelRedirect.objects.exists()


def test_an_output_schema_is_edited_on_the_draft(operator, draft):
    assert (
        "not a valid JSON Schema"
        in submit(operator.get(page_of(draft)), output_schema='{"type": "objekt"}').text
    )

    submit(operator.get(page_of(draft)), output_schema='{"multipleOf": 0.10}')
    submit(operator.get(page_of(draft)))

    assert str(change(draft).output_schema) == "{'multipleOf': 0.10}"
    assert AuditEntry.objects.filter(action="agent.changed").count() == 1
