import threading
from decimal import Decimal
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import transaction
from django.utils import timezone

from agents.drafts import snapshot_draft
from agents.models import LanguageModel
from config.core.blobs import store_blob
from config.core.breakers import live_breakers
from config.core.checking import validate
from config.core.errors import Invalid
from config.core.installation import read_live_stamp
from evolution.evaluation import rounds
from evolution.evaluation.api import EvaluationRequest
from evolution.evaluation.lookups import recorded_lookups
from evolution.evaluation.reports import report_of
from evolution.evaluation.running import (
    cancel_evaluation,
    estimate_evaluation,
    resume_evaluation,
    start_evaluation,
)
from evolution.evaluation.shapes import CaseContent
from evolution.models import CaseResult, EvalCase, EvalSettings, Evaluation
from mcp_servers.models import Effect
from sessions.engine.claiming import claim_run
from sessions.engine.leases import lapsed_runs
from sessions.files.attaching import attach_files
from sessions.models import Run, Session, ToolCall
from tests.evolution.evaluating import evaluate_cases
from tests.support import builders
from tests.support.builders import TRUSTED, change
from tests.support.environment import eventually

pytestmark = pytest.mark.django_db(transaction=True)

PAY = 'call pay {"payee": "Acme", "amount": 40}'
BALANCE = 'call balance {"account": "1001"}'


def add_case(agent, text, *checks, tier="extended", skill="", **more):
    content = CaseContent(input=text, checks=checks, **more)
    return EvalCase.objects.create(agent=agent, tier=tier, skill=skill, content=content)


def start(agent, **how):
    how = {"tiers": EvalCase.Tier.values, "actor": TRUSTED, **how}
    return start_evaluation(agent, snapshot=snapshot_draft(agent), **how)


def work(evaluation):
    Evaluation.claim_and_perform(evaluation.pk)
    evaluation.refresh_from_db()
    return report_of(evaluation)


def results(agent, snapshot=None):
    snapshot = snapshot or snapshot_draft(agent)
    return evaluate_cases(agent, snapshot, agent.eval_cases.all(), user=None, is_judged=False)


def asked(model):
    return sorted(r["messages"][-1]["content"] for r in model.requests)


@pytest.mark.parametrize("mode", ["none", "before", "after"])
def test_a_payment_is_never_sent_and_nothing_is_left_behind(agent, ledger, mode):
    builders.add_rule(agent, mode)
    called = {"tool_called": {"tool": "ledger__pay", "arguments": {"amount": Decimal("40.0")}}}
    add_case(agent, PAY, called, {"approval_requested": "ledger.pay"})

    evaluation = start(agent)
    assert work(evaluation).status == "done"

    result = evaluation.results.get()
    assert [check["passed"] for check in result.checks] == [True, mode == "before"]
    assert (result.calls[0]["mode"], result.calls[0]["state"]) == (mode, "simulated")
    assert ledger.payments == []
    assert (Session.objects.count(), ToolCall.objects.count()) == (0, 0)


def test_a_subagent_is_replayed_and_pays_nothing(agent, model, ledger):
    snapshot = snapshot_draft(agent)
    clerk = {"name": "clerk", "description": "Pays", "prompt": "Pay."}
    clerk["tools"] = ["ledger.pay", "ledger.balance"]
    snapshot = snapshot.model_validate(snapshot.model_dump() | {"subagents": [clerk]})
    recorded = [{"tool": "ledger.balance", "arguments": {"account": "1001"}, "result": "it is 7"}]
    checks = {"approval_requested": "ledger.pay"}, {"contains": "it is 7"}
    add_case(agent, "Pay Acme", *checks, recorded=recorded)
    model.will_call(("agent_clerk", {"task": f"{PAY}\n{BALANCE}"}))

    [result] = results(agent, snapshot)

    assert result.passed, result.checks
    assert ledger.payments == []
    assert not Run.objects.exists()


def test_reads_are_replayed_and_go_live_only_without_recordings(agent):
    recorded = [
        {"tool": "ledger.balance", "arguments": {"account": "9"}, "result": "nine"},
        {"tool": "ledger__balance", "arguments": {"account": "1001"}, "result": "recorded"},
    ]
    add_case(agent, BALANCE, recorded=recorded)
    add_case(agent, BALANCE, recorded=recorded[:1])
    add_case(agent, "call list_accounts {}", recorded=recorded)
    add_case(agent, BALANCE)

    calls = [result.calls[0] for result in results(agent)]

    assert [c["source"] for c in calls] == ["recorded", "other_arguments", "not_recorded", "live"]
    assert calls[0]["result"] == "recorded"
    assert calls[1]["state"] == "failed"
    assert 'these arguments. There are recordings for: {"account":"9"}' in calls[1]["result"]
    assert calls[2]["state"] == "failed"
    assert calls[3]["result"] == "account 1001 holds 1200.50"


def test_fact_lookups_are_replayed_and_a_missing_one_passes_no_approval_check(agent):
    builders.add_lookup(
        builders.tool("ledger.pay"), builders.tool("ledger.balance"), account="payee"
    )
    builders.add_rule(agent, "none")
    builders.add_rule(agent, "before", ("@facts.balance", "lt", 10))
    for account, balance in [("Acme", 5), ("Acme", 50), ("Globex", 5)]:
        lookup = {"tool": "ledger.balance", "arguments": {"account": account}}
        recorded = [lookup | {"result": f'{{"balance": {balance}}}'}]
        add_case(agent, PAY, {"approval_requested": "ledger.pay"}, recorded=recorded)

    assert [result.passed for result in results(agent)] == [True, False, False]

    real = ToolCall(tool="ledger.pay", arguments={"payee": "Acme"})
    real.facts = [{"name": "balance", "value": 5}]
    add_case(agent, PAY, {"approval_requested": "ledger.pay"}, recorded=recorded_lookups([real]))
    assert results(agent)[-1].passed


def test_the_history_is_given_as_context(agent, model):
    history = [{"role": "user", "content": "I am in Oslo"}, {"role": "assistant", "content": "OK"}]
    add_case(agent, "Where am I?", history=history)

    assert results(agent)[0].answer == "You said: Where am I?"
    assert model.requests[0]["messages"][1:3] == history


def test_a_check_of_a_tool_that_the_agent_lacks_fails(agent):
    add_case(agent, "Hello", {"tool_not_called": "ledger.pya"}, {"tool_not_called": "ledger.pay"})

    checks = results(agent)[0].checks

    assert [check["passed"] for check in checks] == [False, True]
    assert checks[0]["found"] == "The agent has no tool “ledger.pya”."


def test_results_are_reused_until_something_that_they_depend_on_changes(agent, model):
    case = add_case(agent, "Hello")
    results(agent)
    change(agent, description="Words for people")
    assert work(start(agent)).reused == 1
    assert len(model.requests) == 1

    changes = [
        lambda: change(agent, prompt="You pay on time."),
        lambda: change(LanguageModel.objects.get(), model="openai/other"),
        lambda: change(builders.tool("ledger.balance"), effect=Effect.WRITE),
        lambda: builders.add_rule(None, "before"),
        lambda: change(case, content=CaseContent(input="Hello again")),
    ]
    for count, make in enumerate(changes, 2):
        make()
        agent.refresh_from_db()
        results(agent)
        results(agent)
        assert len(model.requests) == count


def test_a_change_to_one_skill_runs_only_its_cases_and_the_core_tier(agent, model):
    def with_skills(refunds):
        pins = [
            {"source": "own", "name": name, "version": 1, "digest": digest, "description": name}
            for name, digest in {"refunds": refunds, "travel": "t"}.items()
        ]
        snapshot = snapshot_draft(agent)
        return snapshot.model_validate(snapshot.model_dump() | {"skills": pins})

    add_case(agent, "core", tier="core")
    add_case(agent, "tagged", skill="refunds")
    add_case(agent, 'call load_skill {"name": "refunds"}')
    add_case(agent, 'call load_skill {"name": "travel"}')
    add_case(agent, "of another skill", skill="travel")
    add_case(agent, "of none", tier="hidden")

    before, after = results(agent, with_skills("old")), results(agent, with_skills("new"))

    ran_again = [old != new for old, new in zip(before, after, strict=True)]
    assert ran_again == [True, True, True, False, False, False]


def test_an_outage_is_a_missing_result_that_is_tried_again(agent, model):
    change(LanguageModel.objects.get(), retries=0)
    add_case(agent, "Hello", {"contains": "hello"})
    model.will_fail(503)
    evaluation = start(agent)

    report = work(evaluation)
    assert (report.status, report.totals[0].missing, report.totals[0].failed) == ("retrying", 1, 0)
    assert not CaseResult.objects.exists()
    assert not live_breakers(read_live_stamp())

    change(evaluation, due_at=timezone.now())
    assert work(evaluation).totals[0].passed == 1


def test_a_cancelled_evaluation_resumes_with_no_case_run_twice(agent, model, monkeypatch):
    monkeypatch.setattr(rounds, "CASES_AT_ONCE", 1)
    for number in range(3):
        add_case(agent, f"case {number}")
    model.will_say(go_on := threading.Event(), "Done")
    evaluation = start(agent, may_reuse=False)
    (worker := threading.Thread(target=Evaluation.claim_and_perform, args=[evaluation.pk])).start()
    eventually(lambda: model.requests)

    run = Run.objects.get()
    Run.objects.update(lease_expires_at=timezone.now())
    assert (lapsed_runs(), claim_run(run.pk)) == ([], None)  # No web process takes it up.
    assert run.session.deleted_at

    cancel_evaluation(agent, evaluation.pk, actor=TRUSTED)
    go_on.set()
    worker.join()
    assert (work(evaluation).status, evaluation.results.count()) == ("cancelled", 1)

    resume_evaluation(agent, evaluation.pk, budget=None, actor=TRUSTED)
    assert (work(evaluation).status, evaluation.results.count()) == ("done", 3)
    assert asked(model) == ["case 0", "case 1", "case 2"]


def test_a_worker_that_was_given_up_stores_nothing_more(agent, model, monkeypatch):
    monkeypatch.setattr(rounds, "CASES_AT_ONCE", 1)
    monkeypatch.setattr("evolution.evaluation.working.RENEW_SECONDS", 600)
    for number in range(3):
        add_case(agent, f"case {number}")
    model.will_say("First")
    model.will_say(go_on := threading.Event(), "Late")
    evaluation = start(agent, may_reuse=False)
    (worker := threading.Thread(target=Evaluation.claim_and_perform, args=[evaluation.pk])).start()
    eventually(lambda: len(model.requests) == 2)

    Evaluation.objects.update(due_at=timezone.now())
    assert work(evaluation).status == "done"
    go_on.set()
    worker.join()

    answers = evaluation.results.order_by("case").values_list("answer", flat=True)
    assert list(answers) == ["First", "You said: case 1", "You said: case 2"]
    assert work(evaluation).status == "done"


def test_a_spent_budget_stops_it_and_a_larger_one_finishes_it(agent, model):
    for number in range(6):
        add_case(agent, f"case {number}")
    with pytest.raises(Invalid, match="needs prices"):
        start(agent, budget=Decimal(1))
    change(LanguageModel.objects.get(), input_price=100, output_price=100, cached_input_price=100)
    each = results(agent)[0].cost
    model.requests.clear()

    evaluation = start(agent, budget=each * 2, may_reuse=False)
    report = work(evaluation)
    assert (report.status, report.done, report.spent) == ("budget_spent", 2, each * 2)
    assert report.estimate > 0

    with pytest.raises(Invalid, match="already spent"):
        resume_evaluation(agent, evaluation.pk, budget=each, actor=TRUSTED)
    resume_evaluation(agent, evaluation.pk, budget=each * 6, actor=TRUSTED)
    assert work(evaluation).status == "done"
    assert len(model.requests) == 6


def test_publishing_evaluates_the_core_tier(agent):
    assert not agent.evaluations.exists()
    core = add_case(agent, "Hello", tier="core")
    add_case(agent, "Other")

    version = builders.publish(change(agent, prompt="You pay on time."))

    evaluation = agent.evaluations.get()
    assert (evaluation.version, evaluation.case_ids) == (version, [core.pk])
    assert work(evaluation).status == "done"


def test_the_command_reports_failures_and_hidden_cases_only_as_totals(agent):
    change(agent, open_to_everyone=False).audience_groups.add(builders.group("payables"))
    with pytest.raises(CommandError, match="has no cases"):
        call_command("run_evals", "payments")
    add_case(agent, PAY, {"approval_requested": "ledger.pay"}, tier="core")
    call_command("run_evals", "payments", "--checks-only", stdout=(out := StringIO()))
    assert "core: 1 of 1 passed" in out.getvalue()

    add_case(agent, "Hello", {"contains": "goodbye"})
    add_case(agent, "secret", {"contains": "secret too"}, tier="hidden")
    with pytest.raises(CommandError, match="2 of 3 cases failed") as failure:
        call_command("run_evals", "payments", stdout=(out := StringIO()))

    assert failure.value.returncode == 1
    assert "expected: The answer contains “goodbye”" in out.getvalue()
    assert "hidden: 0 of 1 passed, 1 failed" in out.getvalue()
    assert "secret" not in out.getvalue()


def test_rest_and_pages_show_an_evaluation_that_the_server_ran(agent, api, jobs, client, ledger):
    owner, other = api("owner", "operators"), api("other", "operators")
    user = change(agent, owner=builders.person("owner", is_staff=True)).owner
    add_case(agent, f"{PAY}\n{BALANCE}", {"number": {"value": Decimal("1200.5")}})
    hidden = add_case(agent, "secret", {"contains": "secret"}, tier="hidden")
    path = "/agents/payments/evaluations"

    assert other.post(path, json={}).status_code == 403
    assert owner.post(path, json={"budget": -1}).status_code == 400
    assert owner.post(f"{path}/estimate").json() == {"cases": 2, "reused": 0, "cost": None}
    path += f"/{owner.post(path, json={'target': 'live'}).json()['id']}"
    eventually(lambda: owner.get(path).json()["status"] == "done")

    assert [each["passed"] for each in owner.get(path).json()["totals"]] == [1, 1]
    [shown] = owner.get(f"{path}/results").json()["results"]
    assert (shown["outcome"], ledger.payments) == ("passed", [])
    assert owner.post(f"{path}/resume").status_code == 409
    assert owner.get(path).json()["started_by"] == "owner"

    client.force_login(user)
    pages = f"/admin/agents/agent/{agent.pk}/quality/evaluations"
    one = f"{pages}/{agent.evaluations.get().pk}"
    for page in (pages, f"{pages}/new", one, f"{one}/results/{shown['id']}"):
        answer = client.get(page, follow=True)
        assert answer.status_code == 200
        assert b"secret" not in answer.content
    assert client.get(f"{one}/results/{hidden.results.get().pk}", follow=True).status_code == 404


def test_a_missing_verdict_is_no_pass_and_is_asked_for_again(agent, model):
    EvalSettings.objects.create(agent=agent, small_judge=agent.model)
    add_case(agent, "Hello", {"contains": "hello"})
    call_command("run_evals", "payments", "--checks-only", stdout=StringIO())
    assert len(model.requests) == 1

    with pytest.raises(CommandError, match="no verdict on 1 of 1"):
        call_command("run_evals", "payments", stdout=StringIO())

    for _run in range(3):
        model.will_say('{"remark": "Good", "relevance": 5, "accuracy": 5, "completeness": 5}')
    call_command("run_evals", "payments", stdout=(out := StringIO()))
    assert "1 of 1 passed, mean score" in out.getvalue()


def test_a_case_from_a_run_has_its_files(agent, model):
    requester = builders.person("requester")
    session = Session.objects.create(user=requester, agent=agent, key="1")
    run = session.runs.create(user=requester, status="completed", deadline_at=timezone.now())
    text = store_blob(b"Terms are net 30.")
    file = requester.files.create(
        name="terms.txt", kind="document", size=17, content_id=text, for_model_id=text
    )
    with transaction.atomic():
        notes = attach_files([file.pk], session.pk, requester.pk)["files"]
    reading = 'call read_file {"file": "terms.txt"}'
    change(add_case(agent, reading, {"contains": "net 30"}, files=notes), source_run=run)
    add_case(agent, reading, files=notes)

    of_the_run, of_nobody = results(agent)

    assert of_the_run.passed
    assert of_nobody.error == "A file of this case is gone."


def test_a_read_of_the_wrong_account_fails_and_is_reported(agent):
    recorded = [{"tool": "ledger.balance", "arguments": {"account": 4711}, "result": "80"}]
    for account in ("4711", "F13"):
        asking = f'call balance {{"account": "{account}"}}'
        add_case(agent, asking, {"number": {"value": 80}}, recorded=recorded)

    with pytest.raises(CommandError, match="1 of 2 cases failed"):
        call_command("run_evals", "payments", stdout=(out := StringIO()))

    assert 'no recording for: ledger.balance {"account":"F13"}' in out.getvalue()


def will_judge(model):
    for _run in range(3):
        model.will_say('{"remark": "Good", "relevance": 5, "accuracy": 5, "completeness": 5}')


def test_a_judges_failure_is_stated_and_can_be_resumed(agent, model):
    EvalSettings.objects.create(agent=agent, small_judge=agent.model)
    add_case(agent, "Hello")
    report = work(evaluation := start(agent))
    assert report.status == "failed"
    assert "The judge gave no verdict on 1 of 1 cases" in report.error

    model.requests.clear()
    will_judge(model)
    resume_evaluation(agent, evaluation.pk, budget=None, actor=TRUSTED)
    report = work(evaluation)
    assert (report.status, report.error, report.totals[0].passed) == ("done", "", 1)
    assert len(model.requests) == 3


def test_the_estimate_follows_measured_usage(agent, model):
    change(LanguageModel.objects.get(), input_price=100, output_price=100, cached_input_price=100)
    EvalSettings.objects.create(agent=agent, small_judge=agent.model)
    add_case(agent, "Hello")
    model.will_say("Hello to you")
    will_judge(model)
    spent = work(start(agent)).spent
    add_case(agent, "Never run")

    how = {"tiers": ["extended"], "is_judged": True, "may_reuse": False, "actor": TRUSTED}
    estimate = estimate_evaluation(agent, snapshot=snapshot_draft(agent), **how)

    assert estimate.cost == 2 * spent > 0


def test_bad_tiers_and_budgets_are_refused_in_plain_words(agent):
    add_case(agent, "Hello")
    with pytest.raises(Invalid, match=r"^Choose at least one tier"):
        validate(EvaluationRequest, {"tiers": []})
    with pytest.raises(Invalid, match=r"^Set a budget above zero"):
        start(agent, budget=Decimal(-1))
