import pytest

from tests.support.api import pay
from tests.support.builders import add_model, change, publish

ALL = {
    "X-Temperature": "0.1",
    "X-Top-P": "0.5",
    "X-Max-Tokens": "77",
    "X-Max-Iters": "2",
    "X-Model-Name": "other",
    "X-Enable-Plan": "false",
}


def send(client, headers, message="Hi"):
    return client.post("/agents/payments/runs", json={"message": message}, headers=headers)


def settings_sent(model):
    return [model.requests[-1].get(key) for key in ("model", "temperature", "top_p", "max_tokens")]


def test_a_header_beats_the_agents_setting_for_its_whole_run_and_no_other(agent, api, model):
    add_model(model.api_base, "other", model="openai/other")
    publish(change(agent, temperature=0.9))
    developer = api("developer", "run_overriders")
    run = send(developer, ALL, pay()).json()
    model.will_call(("ledger__list_accounts", {}))

    developer.approve(run["approvals"][0])

    assert developer.finished(run)["error"].startswith("The agent reached its limit of 2 steps.")
    assert settings_sent(model) == ["other", 0.1, 0.5, 77]
    developer.ask("Hi")
    assert settings_sent(model) == ["fake", 0.9, None, 8192]


def test_each_header_needs_the_permission(agent, requester, model):
    for name, value in ALL.items():
        assert send(requester, {name: value}).status_code == 403
    requester.headers["X-Top-P"] = "1"
    assert requester.agui("Hi").status_code == 403
    assert model.requests == []


@pytest.mark.parametrize(
    "header",
    [
        ("X-Temperature", "NaN"),
        ("X-Temperature", "2.1"),
        ("X-Max-Iters", "0"),
        ("X-Model-Name", "openai/gpt-5"),
        ("X-Model-Name", "unregistered"),
    ],
)
def test_a_bad_value_names_its_header(agent, api, header):
    response = send(api("operator", "operators"), dict([header]))

    assert (response.status_code, response.json()["field"]) == (400, header[0])
