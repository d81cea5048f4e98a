import json

from django.utils import timezone

from config.core.logs import JsonFormatter
from sessions.engine.active import RunFailure
from sessions.engine.ending import end_in_failure
from sessions.models import Feedback
from tests.console.conftest import draft, operator, sign_in  # noqa: F401
from tests.monitoring.runs import changed, ran
from tests.support import builders
from tests.support.rest import RestClient
from tests.support.writes import add_run
from tests.tracing.steps import RUNS


def test_thumb_and_rating_are_shown_and_the_reason_needs_the_permission(draft, sign_in):  # noqa: F811
    builders.publish(draft)
    run = ran(draft)
    auditor, reader = (
        sign_in("auditor", "auditors"),
        sign_in("reader", "auditors", "conversation_readers"),
    )
    path, page = f"/runs/{run.pk}/trace", f"{RUNS}{run.pk}/"
    assert RestClient(auditor.user).get(path).body["feedback"] is None
    Feedback.objects.create(run=run, liked=False, rating=2, reason="<b>Wrong payee")
    changed(run)

    figures = {"liked": False, "rating": 2, "has_reason": True}
    answer = RestClient(reader.user).get(path)
    assert answer.body["feedback"] == figures | {"reason": ""}
    assert (answer["X-Agent-Version"], answer["X-Gray-Hit"]) == ("1", "false")
    assert RestClient(auditor.user).get(f"{path}?content=true").status_code == 403
    read = RestClient(reader.user).get(f"{path}?content=true")
    assert read.body["feedback"] == figures | {"reason": "<b>Wrong payee"}
    hidden = auditor.get(page).text
    assert all(shown in hidden for shown in ("<dd>Down</dd>", "2 of 5", "$0.0100"))
    assert "Wrong payee" not in hidden
    assert "&lt;b&gt;Wrong payee" in reader.get(page, {"content": "true"}).text
    assert "$0.0100" in auditor.get(RUNS).text


def test_a_failed_run_logs_one_line_without_content(
    draft,  # noqa: F811
    caplog,
    django_capture_on_commit_callbacks,
):
    builders.publish(draft)
    run = add_run(draft, status="running", started_at=timezone.now())

    with django_capture_on_commit_callbacks(execute=True):
        end_in_failure(run.pk, run.session_id, RunFailure("It could not pay Acme."))

    [line] = [json.loads(JsonFormatter().format(record)) for record in caplog.records]
    del line["time"], line["logger"]
    assert line == {
        "level": "WARNING",
        "message": f"Run {run.pk} of payments v1 failed",
        "run": str(run.pk),
        "user": "requester",
        "agent": "payments",
        "version": 1,
    }
