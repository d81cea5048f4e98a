from decimal import Decimal

import pytest
from django.core.exceptions import ValidationError

from agents.bundles.exporting import export_bundle
from agents.bundles.importing import import_bundle
from agents.bundles.reading import read_bundle
from agents.drafts import snapshot_draft
from agents.output_schemas import Misfit, fitting_json, validate_output_schema
from config.core import exact_json
from tests.support.api import events_of, text_of
from tests.support.builders import TRUSTED, change, publish
from tests.support.fake_model import chunk, ending

SCHEMA = {
    "type": "object",
    "properties": {"total": {"type": "number", "multipleOf": 0.01}},
    "required": ["total"],
}


def test_an_agents_schema_holds_after_its_tools(agent, requester, model):
    publish(change(agent, output_schema=SCHEMA))
    model.will_call(("ledger__list_accounts", {}))
    model.will_say('```json\n{"total": 12345678901234567.10}\n```')

    run = requester.ask("Total?")

    assert run["output"] == '{"total": 12345678901234567.10}'
    assert run["parsed"] == {"total": Decimal("12345678901234567.10")}
    assert '"multipleOf":0.01' in model.requests[0]["messages"][0]["content"]


def test_a_first_answer_that_does_not_fit_is_repaired_and_shown_to_nobody(agent, requester, model):
    model.will_stream(chunk(reasoning_content="Hm"), chunk(content='{"total": 7.777}'), ending())
    model.will_say('{"total":', " 7.78}")

    response = requester.agui("Total?", forwardedProps={"outputSchema": SCHEMA})

    events, run = list(events_of(response)), {"id": response.headers["X-Run-Id"]}
    assert (text_of(events), events[-1]["result"]) == ('{"total": 7.78}', {"total": 7.78})
    with requester.events(run) as replay:
        assert text_of(events_of(replay)) == '{"total": 7.78}'
    assert requester.messages("t1") == [("user", "Total?"), ("assistant", '{"total": 7.78}')]
    assert "7.777 is not a multiple of 0.01" in model.requests[1]["messages"][-1]["content"]
    assert model.requests[0]["messages"][0]["content"] == "You pay suppliers."


def test_a_second_misfit_fails_the_run_and_a_requests_schema_ends_with_it(agent, requester, model):
    model.will_say("About seven.")
    model.will_say("{}")

    run = requester.ask("Total?", output_schema=SCHEMA, session="s1")

    assert (run["status"], run["output"], run["parsed"]) == ("failed", "", None)
    assert "even after a repair: $: 'total' is a required property" in run["error"]
    assert len(model.requests) == 2
    run = requester.ask("Hi", session="s1")
    assert (run["output"], run["parsed"]) == ("You said: Hi", None)


def test_a_stream_that_breaks_is_retried_since_nothing_was_shown(agent, requester, model):
    model.will_stream(chunk(content='{"total": 1'))
    model.will_say('{"total": 12}')

    assert requester.ask("Total?", output_schema=SCHEMA)["parsed"] == {"total": 12}


def test_a_bad_schema_is_refused_with_the_request(agent, requester):
    body = {"message": "Hi", "output_schema": {"type": "objekt"}}

    answer = requester.post("/agents/payments/runs", json=body)

    assert (answer.status_code, answer.json()["field"]) == (400, "output_schema")


@pytest.mark.parametrize(
    "schema",
    [
        [],
        {"$schema": []},
        {"pattern": "("},
        {"$ref": "#/$defs/missing"},
        {"items": {"$ref": "other.json"}},
        {"patternProperties": {"a": {}}},
        {"description": "x" * 50_000},
    ],
)
def test_schemas_that_cannot_be_used(schema):
    with pytest.raises(ValidationError):
        validate_output_schema(schema)


def test_no_schema_can_keep_the_server_busy(monkeypatch):
    monkeypatch.setattr("agents.output_schemas.CHECK_SECONDS", 0.1)
    doubling = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)}
    for schema in (
        {"pattern": "^(a|aa)+$"},
        {"$ref": "#/$defs/d0", "$defs": {**doubling, "d40": {}}},
    ):
        with pytest.raises(Misfit, match="takes too long"):
            fitting_json(schema, f'"{"a" * 80}!"')


def test_a_schema_and_a_models_options_survive_a_bundle(agent):
    schema = exact_json.loads('{"enum": [0.10, "1", null, true, "", {"no": []}], "minimum": 1e-7}')
    options = {"stall_seconds": 9, "parallel_tool_calls": False, "extra_body": {"seed": None}}
    change(agent.model, **options)
    before = snapshot_draft(change(agent, output_schema=schema))
    files = export_bundle(agent, actor=TRUSTED)
    change(agent, output_schema=None)
    change(agent.model, stall_seconds=None, parallel_tool_calls=True, extra_body=None)

    import_bundle(read_bundle(files), actor=TRUSTED, update_live=True)

    assert snapshot_draft(change(agent)).digest == before.digest
    assert {name: getattr(change(agent.model), name) for name in options} == options
