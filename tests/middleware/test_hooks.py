import pytest

from agents.code.loading import installed_code
from agents.startup import check_live_agents
from sessions.models import ToolCall, TraceStep
from tests.files.steps import upload
from tests.long_work.test_subagents import hand
from tests.support import builders
from tests.support.api import Api, events_of, pay, text_of
from tests.support.server import Server
from tests.support.starting import shared_database

EXTENSION = "tests.middleware.hooks"
CACHED = 'call balance {"account": "cached"}'


@pytest.fixture(scope="module")
def extended_server(django_db_setup, tmp_path_factory):
    env = shared_database() | {"COUNTERSIGN_EXTENSIONS": EXTENSION}
    server = Server(tmp_path_factory.mktemp("extended") / "serve.log", env=env)
    yield server
    if server.process:
        server.stop()


@pytest.fixture
def publish(transactional_db, agent, settings):
    def with_the_extension():
        settings.EXTENSIONS = [EXTENSION]
        installed_code.cache_clear()
        builders.publish(builders.change(agent, middleware=["logging", "obedient"]))
        settings.EXTENSIONS = []
        installed_code.cache_clear()

    with_the_extension()
    return with_the_extension


@pytest.fixture
def user(publish, extended_server):
    if not extended_server.is_running:
        extended_server.start()
    with Api(extended_server, builders.person("requester")) as client:
        yield client


def test_hooks_answer_in_the_place_of_a_step_a_model_and_a_prompt(user, model):
    for hook in ("step", "model"):
        assert text_of(events_of(user.agui(f"skip {hook}"))) == f"From the {hook}"
    assert model.requests == []

    user.ask("skip prompt")

    assert model.requests[0]["messages"][0]["content"] == "From the prompt"


def test_a_hook_that_raises_fails_the_run_and_keeps_what_was_spent(user, agent, ledger):
    builders.change(agent.model, input_price=2, output_price=10)
    spent = {"on_system_prompt": 0, "on_model_call": 1, "on_step": 1, "on_tool_call": 1}
    for hook, model_calls in {**spent, "on_agent": 2}.items():
        run = user.ask(f"break {hook}\ncall list_accounts")

        assert run["status"] == "failed"
        assert f"“obedient” failed in {hook} (ValueError)" in str(run["error"])
        traces = TraceStep.objects.filter(run=run["id"], kind="model")
        assert [(t.input_tokens, t.cost > 0) for t in traces] == [(11, True)] * model_calls
    assert len(ledger.calls) == 1


def test_a_hook_answers_a_read_but_can_only_refuse_a_write(user, model, ledger):
    user.ask(f"{CACHED}\n{pay(1, 'cached')}")

    read, write = ToolCall.objects.order_by("position")
    assert (read.state, read.sent_at, write.state) == ("succeeded", None, "denied")
    assert "“obedient” answered" in read.reason
    assert model.last_results[0] == "It holds 7"
    assert model.last_results[1].startswith("Not run: the call was denied.")
    assert ledger.calls == []


def test_a_hook_answers_the_rows_of_a_batch_of_reads(user, model, ledger):
    asked = {"tool": "ledger__balance", "sql": "FROM list", "arguments": {"account": "name"}}
    model.will_call(("call_for_each_row", asked))

    user.finished(user.ask("Look", files=[upload(user, "list.csv", b"name,n\nA,1\ncached,2\n")]))

    rows = ToolCall.objects.exclude(batch=None).order_by("position")
    assert [row.result for row in rows] == ["account A holds 1200.50", "It holds 7"]
    assert len(ledger.calls) == 1


@pytest.mark.parametrize("mode", ["deny", "before", "after"])
def test_an_answered_read_does_not_get_around_the_rules(user, model, ledger, mode):
    builders.add_rule(None, mode, key="ledger.balance")

    run = user.ask(CACHED)

    assert (run["calls"][0]["status"], ledger.calls) == ("denied", [])
    assert "holds 7" not in str(model.requests) + str(run)


def test_a_subagent_inherits_the_hooks_and_a_restart_applies_none_twice(
    user, agent, publish, extended_server, ledger
):
    agent.subagents.create(name="payer", description="Pays", prompt="Pay.", tools=["ledger.pay"])
    publish()
    run = user.ask(hand(pay(70)))
    [approval] = run["approvals"]

    extended_server.restart()
    user.approve(approval)

    assert user.finished(run)["status"] == "completed"
    assert ledger.paid == [("Acme", 70)]
    assert ToolCall.objects.get(tool="ledger.pay").arguments["memo"] == "v3 sub=True"
    assert "version=3 event=run resumed=True outcome=answered" in extended_server.output


@pytest.fixture
def without_the_extension(publish, extended_server):
    if extended_server.is_running:
        extended_server.stop()


def test_missing_middleware_is_reported_and_fails_closed(without_the_extension, requester, model):
    [failure] = check_live_agents(installed_code())
    assert "middleware “obedient”" in failure

    run = requester.ask(pay())

    assert (run["status"], run["calls"], model.requests) == ("failed", [], [])
    assert "“obedient” is not installed" in str(run["error"])
