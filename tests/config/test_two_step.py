import base64
import hmac
import io
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from django.contrib.auth import get_user
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.utils import timezone

from config.accounts.links import Purpose, create_link
from config.accounts.second_factor.codes import step_of
from config.accounts.sign_in_models import SecondFactor
from config.core.console.base import page_of
from config.core.models import AuditEntry
from tests.support.builders import TRUSTED, change, person

pytestmark = pytest.mark.django_db

PASSWORD = "ledger-lantern-42"
NEW = {"new_password1": "harbour-compass-77", "new_password2": "harbour-compass-77"}
SETUP, CODE = "/accounts/profile/two-step/", "/accounts/login/code/"


def app_code(key, periods_ahead=0):
    """What an authenticator app shows, worked out without the product's library."""
    step = int(timezone.now().timestamp()) // 30 + periods_ahead
    digest = hmac.digest(base64.b32decode(key.replace(" ", "")), step.to_bytes(8), "sha1")
    start = digest[-1] & 15
    return f"{(int.from_bytes(digest[start : start + 4]) & 0x7FFFFFFF) % 10**6:06}"


def after_password(username="ana", **fields):
    client = Client()
    client.post("/accounts/login/", {"username": username, "password": PASSWORD, **fields})
    return client


def recovery_codes(page):
    return re.findall(r"(?:[A-Z2-9]{4}-){3}[A-Z2-9]{4}", page.text)


def actions():
    entries = AuditEntry.objects.filter(action__startswith="second_factor.").order_by("number")
    return [(entry.action.partition(".")[2], entry.actor) for entry in entries]


@pytest.fixture
def ana(settings):
    """She has set it up: `key` is in her app, `codes` are on paper, `client` is signed in."""
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    user = person("ana", "operators", password=PASSWORD)
    user.client, user.earlier = after_password(), after_password()
    [user.key] = re.findall(r'key">([\w ]+)<', user.client.post(SETUP + "begin/", follow=True).text)
    user.first_code = app_code(user.key)
    for wrong in ({"code": "12345"}, {"password": "wrong"}):
        form = {"code": user.first_code, "password": PASSWORD}
        assert recovery_codes(user.client.post(SETUP, form | wrong)) == []
    user.codes = recovery_codes(user.client.post(SETUP, form))
    return user


def test_codes_are_those_of_the_standard():
    secret = base64.b32encode(b"12345678901234567890").decode()
    moments = [datetime.fromtimestamp(1111111109 + shift, UTC) for shift in (-60, -30, 0, 30, 60)]
    assert [step_of("081804", secret, at) for at in moments] == [None, *[37037036] * 3, None]


def test_setting_up_ends_other_sessions_and_stores_nothing_readable(ana):
    assert (len(set(ana.codes)), get_user(ana.client)) == (10, ana)
    assert get_user(ana.earlier).is_anonymous
    assert ana.client.get(SETUP).url == "/accounts/profile/"
    assert ana.client.post(SETUP + "begin/").status_code == 409
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM accounts_secondfactor")
        stored = str(cursor.fetchall())
    assert [s for s in (ana.key, *ana.codes) if re.sub("[ -]", "", s) in stored] == []


def test_a_password_needs_a_code_and_each_code_works_once(ana):
    client = after_password(next="/approvals/")
    assert client.get("/admin/", follow=True).request["PATH_INFO"] == "/accounts/login/"
    assert "already used" in client.post(CODE, {"code": ana.first_code}).text

    for code in (app_code(ana.key, 1), ana.codes[0].lower()):
        client = after_password(next="/approvals/")
        assert client.post(CODE, {"code": code}).url == "/approvals/"
        assert get_user(client) == ana
        assert "already used" in after_password().post(CODE, {"code": code}).text
    assert "Recovery codes left: 9" in client.get("/accounts/profile/").text


@pytest.mark.django_db(transaction=True)
def test_of_connections_that_race_with_one_code_one_gets_in(ana):
    code, clients = app_code(ana.key, 1), [after_password() for _ in range(4)]

    def send(client):
        with closing(connection):
            return client.post(CODE, {"code": code}).status_code

    with ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(send, clients)) == [200, 200, 200, 302]


def test_the_second_step_lapses_with_the_password_or_with_time(ana):
    slow, outrun = after_password(), after_password()
    session = slow.session
    session["awaits_code"] = session["awaits_code"] | {"until": 0}
    session.save()
    slow.post(CODE, {"code": ana.codes[0]})
    ana.client.post("/accounts/profile/password/", NEW | {"old_password": PASSWORD})

    for client in (slow, outrun, Client()):
        assert "has lapsed" in client.post(CODE, {"code": ana.codes[0]}, follow=True).text
        assert get_user(client).is_anonymous


@pytest.mark.parametrize("purpose", Purpose)
def test_a_link_does_nothing_without_a_code(ana, client, purpose):
    path = create_link(ana, purpose, actor=TRUSTED)
    assert 'name="code"' in client.get(path).text
    for code in ("", "nul\0", "000"):
        assert client.post(path, NEW | {"code": code}).status_code == 200
    assert get_user(client).is_anonymous
    assert change(ana).check_password(PASSWORD)

    assert client.post(path, NEW | {"code": ana.codes[0]}).url == "/admin/"
    assert get_user(client) == ana


def test_wrong_codes_pause_the_person_in_every_browser_and_for_longer_each_time(ana):
    for minutes in (5, 10):
        answers = [after_password().post(CODE, {"code": "wrong"}) for _ in range(5)]
        assert [answer.status_code for answer in answers] == [200] * 4 + [429]
        assert (minutes - 1) * 60 < int(answers[-1]["Retry-After"]) <= minutes * 60
        assert after_password().post(CODE, {"code": ana.codes[0]}).status_code == 429
        SecondFactor.objects.update(paused_until=timezone.now() - timedelta(seconds=1))

    assert after_password().post(CODE, {"code": ana.codes[0]}).status_code == 302
    assert actions().count(("paused", "(system)")) == 2


def test_new_recovery_codes_and_turning_off_each_take_a_code(ana):
    fresh = recovery_codes(ana.client.post(SETUP + "codes/", {"code": ana.codes[0]}))
    assert "is wrong" in ana.client.post(SETUP + "off/", {"code": ana.codes[1]}).text

    ana.client.post(SETUP + "off/", {"code": fresh[0]})

    assert get_user(after_password()) == ana
    used = "recovery_code_used"
    assert [a for a, _ in actions()] == [
        "enabled",
        used,
        "recovery_codes_renewed",
        used,
        "disabled",
    ]


def test_only_another_administrator_resets_it(ana):
    reset = page_of(SecondFactor.objects.get(), "reset")
    assert ana.client.post(reset).status_code == 403
    change(ana, is_superuser=True)
    assert "Turn your own off" in ana.client.post(reset, follow=True).text
    person("root", password=PASSWORD, is_superuser=True)

    after_password("root").post(reset)

    assert (get_user(after_password()), actions()[-1]) == (ana, ("reset", "root"))


def test_the_last_administrator_resets_it_by_command(ana, client):
    call_command("sign_in_link", "ana", "--reset-two-step", stdout=(printed := io.StringIO()))

    client.get(printed.getvalue().strip())

    assert (get_user(client), actions()[-1]) == (ana, ("reset", "(command sign_in_link)"))
