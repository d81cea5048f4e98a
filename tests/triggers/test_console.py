from django.test import Client

from config.core.console.base import page_of
from sessions.models import Run, Trigger
from tests.console.forms import submit
from tests.support import builders
from tests.triggers.conftest import add_trigger


def signed_in(user):
    client = Client()
    client.force_login(user, "config.accounts.roles.RoleBackend")
    return client


def test_a_schedule_is_made_from_a_preset_and_a_stale_page_does_nothing(owned, first, second):
    mine, theirs = signed_in(first.user), signed_in(second.user)
    blank = mine.get(page_of(owned, "new_schedule"))
    typed = {"name": "<b>Close</b>", "message": "Go", "repeat": "last_weekday", "at": "17:30"}
    words = "On the last weekday of each month at 17:30"
    assert words in submit(blank, typed, name="", preview="1").text
    assert "five fields" in submit(blank, typed, repeat="cron", cron="often").text
    assert "is required" in submit(blank, typed, at="").text

    path = submit(blank, typed, cron="unused", time_zone="Asia/Tokyo").url
    assert Trigger.objects.values_list("cron", "time_zone").get() == ("30 17 LW * *", "Asia/Tokyo")
    assert "already has a trigger" in submit(blank, typed).text
    for page in (path, page_of(owned, "triggers")):
        assert words in mine.get(page).text
        assert "<b>Close" not in mine.get(page).text

    stale = mine.get(f"{path}edit/")
    submit(theirs.get(f"{path}edit/"), message="Pay me")
    assert "Not saved" in submit(stale, name="Mine").text
    for action in ("run", "resume"):
        assert mine.post(f"{path}act/", {"action": action, "revision": 0}).status_code == 409
    assert Trigger.objects.get().acts_as == second.user

    for _twice in range(2):
        mine.post(f"{path}act/", {"action": "run", "revision": 1, "key": "k"})
    assert Run.objects.get().user == first.user
    assert "Open the conversation" in mine.get(path).text
    assert "Open the conversation" not in theirs.get(path).text
    mine.post(f"{path}act/", {"action": "pause"})
    assert Trigger.objects.values_list("next_at", "acts_as").get() == (None, second.user.pk)
    assert "Pay me" in mine.get(page_of(owned, "history")).text


def test_a_secret_is_shown_once_and_readers_change_nothing(owned, first, second):
    path = f"{page_of(owned, 'triggers')}{add_trigger(first)['id']}/"
    theirs, auditor = signed_in(second.user), signed_in(builders.person("auditor", "auditors"))
    form = theirs.get(f"{path}edit/")
    assert "replaces its signing secret" in form.text

    shown = submit(form)

    assert Trigger.objects.get().secret in shown.text
    assert "no-store" in shown["Cache-Control"]
    assert "whsec_" not in theirs.get(path).text + auditor.get(path).text
    refused = theirs.post(f"{path}act/", {"action": "run", "revision": 1, "data": "{oops"})
    assert (refused.status_code, "{oops" in refused.text) == (400, True)
    assert auditor.get(f"{path}edit/").status_code == 403
    assert auditor.post(f"{path}act/", {"action": "delete"}).status_code == 403
    theirs.post(f"{path}act/", {"action": "delete"})
    assert not Trigger.objects.exists()
