from playwright.sync_api import expect

from config.core.models import AuditEntry
from sessions.models import Feedback, Run, RunSummary
from sessions.outcomes.summaries import summarise_runs
from tests.chat.test_browser import button, finished, say
from tests.release.conftest import publish_candidate
from tests.support import builders
from tests.support.api import pay
from tests.support.environment import eventually


def tell(person, run, **opinion):
    return person.post(f"/runs/{run['id']}/feedback", json=opinion)


def labelled(run, outcome):
    rows = RunSummary.objects.filter(pk=run["id"], outcome=outcome)
    return eventually(lambda: summarise_runs() or rows.exists())


def test_a_thumb_labels_the_run_and_can_be_changed(agent, requester):
    run = requester.ask("Hello")
    assert labelled(run, "success")

    tell(requester, run, liked=False, reason="Wrong supplier")
    assert labelled(run, "disliked")
    kept = tell(requester, run, rating=4).json()
    assert kept == {"liked": False, "reason": "Wrong supplier", "rating": 4}

    assert tell(requester, run, liked=None).json() == {"liked": None, "reason": "", "rating": 4}
    assert labelled(run, "success")
    assert "Wrong supplier" not in str([entry.payload for entry in AuditEntry.objects.all()])


def test_a_conversation_has_one_rating_and_deleting_it_removes_reasons(agent, requester):
    first = requester.ask("Hello", session="march")
    tell(requester, first, rating=1, liked=False, reason="Wrong supplier")
    last = requester.ask("Again", session="march")
    tell(requester, first, rating=5)

    assert [str(row.pk) for row in Feedback.objects.exclude(rating=None)] == [last["id"]]
    requester.delete("/agents/payments/sessions/march").raise_for_status()
    assert Feedback.objects.values_list("liked", "reason").get(pk=first["id"]) == (False, "")
    assert tell(requester, first, liked=True).status_code == 404


def test_what_is_refused(agent, api, requester):
    run, waiting = requester.ask("Hello"), requester.ask(pay(1))
    bad = [{}, {"rating": 6}, {"rating": True}, {"liked": "yes"}, {"reason": "No thumb"}]
    bad += [{"liked": True, "reason": text} for text in ("x" * 1001, "\0")]

    assert [tell(requester, run, **each).status_code for each in bad] == [400] * len(bad)
    assert tell(api("other"), run, liked=True).status_code == 404
    assert tell(requester, waiting, liked=True).status_code == 409
    Run.objects.filter(pk=run["id"]).update(rehearsal=True)
    assert tell(requester, run, liked=True).status_code == 404
    assert not Feedback.objects.exists()


def test_a_candidates_user_sees_it_and_rates_it_by_keyboard(agent, publisher, server, open_page):
    user = builders.person("requester")
    builders.change(agent, name="Faster payments")
    publish_candidate(publisher, agent, users=["requester"])
    other = open_page(server, builders.person("other"))
    other.goto("/chat/payments/")
    expect(other.get_by_role("heading", name="Payments", exact=True)).to_be_visible()
    page = open_page(server, user, viewport={"width": 375, "height": 700})
    page.goto("/chat/payments/")
    expect(page.get_by_role("heading", name="Faster payments")).to_be_visible()

    with page.expect_response("**/messages") as sent:
        say(page, "Hello")
    assert [sent.value.headers[name] for name in ("x-agent-version", "x-gray-hit")] == ["2", "true"]
    finished(page)
    button(page, "Poor answer").press("Enter")
    expect(button(page, "Poor answer")).to_have_attribute("aria-pressed", "true")
    expect(button(page, "Poor answer")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.type("<b>Too slow</b>")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Your reason: <b>Too slow</b>")).to_be_visible()
    button(page, "4 of 5").press("Space")
    expect(button(page, "4 of 5")).to_have_attribute("aria-pressed", "true")

    say(page, "Thank you")
    finished(page, 2)
    expect(button(page, "4 of 5")).to_have_attribute("aria-pressed", "true")
    assert Feedback.objects.values_list("liked", "reason", "rating").get() == (
        *(False, "<b>Too slow</b>", 4),
    )
