import re
from datetime import timedelta

import pytest
from axes.models import AccessAttempt, AccessLog
from django.contrib.auth import get_user
from django.db.models import F
from django.test import Client
from django.utils import timezone

from config.accounts.links import Purpose, create_link
from config.accounts.models import ApiToken, SignInLink
from config.core.models import AuditEntry
from tests.support.builders import TRUSTED, change, person

pytestmark = pytest.mark.django_db

PASSWORD = "ledger-lantern-42"
NEW = {"new_password1": "harbour-compass-77", "new_password2": "harbour-compass-77"}
TERMS = {"scopes": ["read"], "days": "never"}


@pytest.fixture(autouse=True)
def _quick_hashes(settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


@pytest.fixture
def user():
    return person("requester", password=PASSWORD)


def sign_in(client, password=PASSWORD, username="requester", address="127.0.0.1", **fields):
    form = {"username": username, "password": password, **fields}
    return client.post("/accounts/login/", form, REMOTE_ADDR=address)


def link(user, purpose):
    return create_link(user, purpose, actor=TRUSTED)


def test_a_password_signs_in_and_only_a_post_signs_out(client, user):
    assert sign_in(client, next="https://elsewhere.example/").url == "/chat/"
    assert client.get("/accounts/logout/").status_code == 405
    assert get_user(client) == user

    client.post("/accounts/logout/")
    assert get_user(client).is_anonymous


def test_five_wrong_passwords_pause_that_name_at_that_address_for_a_while(client, user):
    person("colleague", password=PASSWORD)
    assert [sign_in(client, "wrong").status_code for _ in range(5)] == [200] * 4 + [429]

    locked = sign_in(client)
    assert (locked.status_code, get_user(client).is_anonymous) == (429, True)
    assert "Try again in 10 minutes" in locked.text
    assert sign_in(Client(), username="colleague").status_code == 302
    assert sign_in(Client(), address="127.0.0.2").status_code == 302

    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=11))
    assert sign_in(client).status_code == 302


@pytest.mark.parametrize("username", ["nul\0name", "x" * 5000], ids=["nul", "long"])
def test_an_impossible_username_is_just_refused(client, username):
    assert sign_in(client, username=username).status_code == 200


def test_a_sign_in_link_works_once_and_leaves_no_trace_of_its_secret(client, user, caplog):
    caplog.set_level("INFO", "axes")
    path = link(user, Purpose.SIGN_IN)
    assert client.head(path).status_code == 405

    response = client.get(path)

    assert (response.url, response["Referrer-Policy"]) == ("/chat/", "strict-origin")
    assert get_user(client) == user
    again = Client().get(path)
    assert again.status_code == 404
    assert "expired or was already used" in again.text
    assert path not in caplog.text + again.text
    assert not AccessLog.objects.exists()


@pytest.mark.parametrize(
    ("groups", "query", "landing"),
    [
        (["operators"], "", "/admin/"),
        (["treasury"], "", "/chat/"),
        ([], "?next=/chat/payments/", "/chat/payments/"),
        ([], "?next=//elsewhere.example/", "/chat/"),
        ([], "?next=javascript:alert(1)", "/chat/"),
    ],
)
def test_a_demo_link_lasts_and_leads_to_a_safe_page(groups, query, landing):
    path = link(person("visitor", *groups), Purpose.DEMO)

    assert [Client().get(path + query).url for _ in range(2)] == [landing, landing]


def test_an_expired_link_signs_nobody_in(client, user):
    path = link(user, Purpose.SIGN_IN)
    SignInLink.objects.update(expires_at=timezone.now())

    assert client.get(path).status_code == 404
    assert get_user(client).is_anonymous


@pytest.mark.parametrize("purpose", [Purpose.INVITATION, Purpose.PASSWORD_RESET])
def test_a_password_link_is_spent_only_by_a_good_password(client, user, purpose):
    path = link(user, purpose)
    assert client.get(path)["Referrer-Policy"] == "strict-origin"
    weak = client.post(path, {"new_password1": "password", "new_password2": "password"})
    assert "too short" in weak.text
    assert get_user(client).is_anonymous

    assert client.post(path, NEW).url == "/chat/"

    assert get_user(client) == user
    assert Client().post(path, NEW).status_code == 404
    assert sign_in(Client(), NEW["new_password1"]).status_code == 302


def test_changing_a_password_needs_the_old_one_and_ends_other_sessions_and_links(client, user):
    sign_in(client)
    sign_in(other := Client())
    path = link(user, Purpose.PASSWORD_RESET)
    assert client.post("/accounts/profile/password/", NEW).status_code == 200
    assert get_user(other) == user

    client.post("/accounts/profile/password/", NEW | {"old_password": PASSWORD})

    assert (get_user(client), get_user(other).is_anonymous) == (user, True)
    assert other.get(path).status_code == 404
    assert AuditEntry.objects.filter(action="password.set", actor="requester").count() == 1


def test_someone_who_came_by_link_sets_a_first_password(client):
    client.get(link(person("requester"), Purpose.SIGN_IN))

    client.post("/accounts/profile/password/", NEW)

    assert sign_in(Client(), NEW["new_password1"]).status_code == 302


def test_a_token_is_shown_once_and_only_its_owner_revokes_it(client, user):
    sign_in(client)
    page = client.post("/accounts/profile/tokens/", {"name": "Month-end script", **TERMS})
    [secret] = re.findall(r"cs_[\w-]{40,}", page.text)
    bearer = {"Authorization": f"Bearer {secret}"}
    revoke = f"/accounts/profile/tokens/{ApiToken.objects.get().pk}/revoke/"
    assert "no-store" in page["Cache-Control"]
    assert secret not in client.get("/accounts/profile/").text

    person("colleague", password=PASSWORD)
    sign_in(other := Client(), username="colleague")
    assert other.post(revoke).status_code == 404
    assert Client().get("/api/v1/approvals", headers=bearer).status_code == 200
    client.post(revoke)
    assert Client().get("/api/v1/approvals", headers=bearer).status_code == 401


def test_times_follow_the_profile_and_otherwise_the_browser(client, user):
    sign_in(client)
    client.post("/accounts/profile/tokens/", {"name": "Script", **TERMS})
    change(ApiToken.objects.get(), created_at="2026-01-15T12:00:00Z")

    client.cookies["time_zone"] = "../nowhere"
    assert "15 Jan 2026, 12:00 UTC" in client.get("/accounts/profile/").text
    client.cookies["time_zone"] = "Europe/Berlin"
    assert "15 Jan 2026, 13:00 CET" in client.get("/accounts/profile/").text
    client.post("/accounts/profile/details/", {"time_zone": "Asia/Tokyo"})
    assert "15 Jan 2026, 21:00 JST" in client.get("/accounts/profile/").text


@pytest.mark.parametrize("path", ["/accounts/login/", "/no-such-page/"])
def test_the_demo_says_so_on_every_page(client, settings, path):
    assert "This is the demo" not in client.get(path).text
    settings.DEMO = True
    assert "This is the demo" in client.get(path).text
