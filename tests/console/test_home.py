import re
from datetime import timedelta

import pytest
from django.utils import timezone

from agents.llm.endpoint import breaker_subject
from agents.llm.offers import USUAL_PROVIDERS
from agents.reviews import request_publish
from config.accounts.caller import Caller
from config.core.breakers import OPENS_AFTER_FAILURES, count_failure, count_success
from config.core.console.base import page_of
from config.core.models import AuditEntry, Notice
from mcp_servers.models import McpServer
from sessions.admin.home import AGENTS_PER_PAGE
from sessions.outcomes.summaries import summarise_runs
from tests.support import builders
from tests.support.receivers import mail_server
from tests.support.starting import MAIL_PORT
from tests.support.writes import add_run, add_write

CHECKLIST = "Get ready to go live"


def concerns(client):
    """Each one's words, and where it leads."""
    page = client.get("/admin/").text
    links = re.findall(r'(?s)class="cs-concern" href="(.*?)".*?<strong>(.*?)</strong>', page)
    return {words: path for path, words in links}


@pytest.fixture
def mail_settings(settings):
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT, settings.EMAIL_USE_TLS = "127.0.0.1", MAIL_PORT, False


def test_with_no_model_it_says_how_to_add_one(integrator, operator):
    page = integrator.get("/admin/").text
    assert "/admin/agents/languagemodel/add/" in page
    assert all(variable in page for variable in USUAL_PROVIDERS)
    assert "Needs the role “integrators”" in operator.get("/admin/").text


def test_a_draft_leads_to_publishing_and_then_to_the_chat(administrator, operator, draft):
    assert page_of(draft, "publish") in administrator.get("/admin/").text
    builders.publish(draft)
    page = administrator.get("/admin/").text
    assert "/chat/payments/" in page
    assert "5 of 7 done" in page
    assert CHECKLIST not in operator.get("/admin/").text


def test_the_checklist_ends_with_an_email_that_really_leaves(
    integrator, draft, settings, mail_settings
):
    def send():
        return integrator.post("/admin/checklist/test-email/", follow=True).text

    builders.publish(draft)
    settings.PUBLIC_URL = "https://countersign.example"
    assert "You have no e-mail address" in send()
    builders.change(integrator.user, email="integrator@example.com")
    with_no_server = send()
    assert "The mail server did not take it" in with_no_server
    assert CHECKLIST in with_no_server

    with mail_server() as mails:
        page = send()

    assert [mail["To"] for mail in mails] == ["integrator@example.com"]
    assert "https://countersign.example/approvals/" in mails[0].get_content()
    assert "took a test e-mail" in page
    assert CHECKLIST not in page


def test_only_an_integrator_tests_email_or_dismisses_the_checklist(integrator, operator):
    for action in ("dismiss", "test-email"):
        assert operator.post(f"/admin/checklist/{action}/").status_code == 403
        assert integrator.get(f"/admin/checklist/{action}/").status_code == 405
    assert CHECKLIST in operator.get("/admin/").text
    integrator.post("/admin/checklist/dismiss/")
    assert CHECKLIST not in operator.get("/admin/").text
    assert AuditEntry.objects.get(action="installation.checklist_dismissed").actor == "integrator"


def test_approvers_are_led_to_the_inbox_and_owners_get_counts(sign_in, operator, publisher, draft):
    builders.publish(draft)
    now, signers = timezone.now(), [{"group": "treasury", "quorum": 1}]
    for state, expires_at in (("pending", now + timedelta(hours=1)), ("unknown", None)):
        fields = {"state": state, "expires_at": expires_at, "asked_at": now, "signers": signers}
        add_write(add_run(draft), **fields).approver_groups.create(name="treasury", opens_at=now)

    assert concerns(sign_in("approver", "treasury", "auditors")) == {
        "1 write has an unknown outcome": "/approvals/?tab=unknown",
        "1 approval is waiting for you": "/approvals/?tab=waiting",
    }
    assert list(concerns(operator)) == [
        "Payments has 1 write with an unknown outcome",
        "Payments has 1 approval waiting for others",
    ]
    assert "Acme" not in operator.get("/admin/").text
    assert concerns(publisher) == {}


def test_a_server_is_failing_once_its_breaker_opens_or_its_check_fails(operator, draft):
    failing = {"The server “ledger” is failing": page_of(McpServer.objects.get())}
    for _ in range(OPENS_AFTER_FAILURES):
        assert concerns(operator) == {}
        count_failure("server:ledger", "It did not answer.")
    assert concerns(operator) == failing
    count_success("server:ledger")
    assert concerns(operator) == {}
    McpServer.objects.update(discovery_error="It refused the token.")
    assert concerns(operator) == failing


def test_a_model_is_failing_once_its_breaker_opens(operator, draft):
    for _ in range(OPENS_AFTER_FAILURES):
        count_failure(breaker_subject("main"), "It did not answer.")
    assert concerns(operator) == {"The model “main” is failing": page_of(draft.model)}


def test_reviews_changed_tools_and_notices_show_to_those_concerned(
    operator, publisher, integrator, draft
):
    review = request_publish(draft.pk, actor=Caller.of(operator.user))
    definition = {"description": "New.", "input_schema": {}}
    tool = builders.change(builders.tool("ledger.pay"), changed_definition=definition)
    Notice.objects.create(key="k", channel="email", address="a@example.com", state="failed")

    changed = {"ledger.pay has changed on its server": page_of(tool)}
    assert concerns(operator) == changed
    assert concerns(publisher) == {"operator asks for your review": page_of(review), **changed}
    notices = concerns(integrator)["1 notice was not delivered"]
    assert "a@example.com" in integrator.get(notices).text
    assert publisher.get(page_of(review)).status_code == 200


def test_a_weeks_use_leaves_out_rehearsals_and_older_runs(operator, draft):
    builders.publish(draft)
    for requester, status in (("one", "completed"), ("one", "failed"), ("two", "completed")):
        add_run(draft, requester, status=status)
    add_run(draft, "three", rehearsal=True, status="failed")
    add_run(draft, "four", started_at=timezone.now() - timedelta(days=8))
    summarise_runs()

    figures = re.findall(r'<td class="cs-figure.*?">(\d+)', operator.get("/admin/").text)

    assert figures == ["3", "2", "1"]


def test_agents_are_paged_with_ones_own_first(operator, draft):
    for number in range(AGENTS_PER_PAGE):
        last = builders.draft_agent(draft.model, slug=f"a{number:02}")
    first_page = operator.get("/admin/").text
    assert (page_of(draft) in first_page, page_of(last) in first_page) == (True, False)
    assert page_of(last) in operator.get("/admin/?page=2").text
    assert page_of(draft) in operator.get("/admin/?page=nonsense").text


def test_only_someone_without_a_password_is_asked_to_set_one(sign_in, operator):
    assert "Set a password" in operator.get("/admin/").text
    auditor = sign_in("auditor", "auditors", password="a long pass phrase")
    assert "Set a password" not in auditor.get("/admin/").text
