import base64
import hashlib
import io
import re
from dataclasses import replace
from datetime import timedelta

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from django.contrib import admin
from django.contrib.auth import get_user
from django.core.management import call_command
from django.test import Client
from django.urls import get_resolver
from django.utils import timezone

from config.accounts.links import Purpose, create_link
from config.accounts.models import User
from config.accounts.oidc.provider import read_provider
from config.accounts.sign_in_models import CompanyAccount
from config.core.console.base import page_of
from config.core.models import AuditEntry
from config.serving.first_admin import first_admin_link
from tests.support.builders import TRUSTED, change, person
from tests.support.company import Company, query_of
from tests.support.environment import free_port

pytestmark = pytest.mark.django_db

SITE, START = "https://countersign.example", "/accounts/oidc/start/"
PASSWORD = "ledger-lantern-42"
METADATA = "/.well-known/openid-configuration"


@pytest.fixture(scope="module")
def _company():
    yield (company := Company())
    company.stop()


@pytest.fixture
def company(_company, settings):
    _company.rewrites.clear()
    settings.PUBLIC_URL, settings.OIDC = SITE, read_provider(_company.register(SITE))
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    return _company


@pytest.fixture
def arrive(company):
    """Sign in at the provider with these claims. Gives the callback's response."""

    def trip(subject="s-1", wanted="", **claims):
        company.employ(subject, **{"preferred_username": "ana", **claims})
        client = Client()
        return client.get(company.answer(client.get(START, {"next": wanted}).url, sub=subject))

    return trip


@pytest.fixture
def console():
    (client := Client()).force_login(
        person("root", is_superuser=True), "config.accounts.roles.RoleBackend"
    )
    return client


def who(response):
    return get_user(response.client).username


def groups_of(username):
    return sorted(User.objects.get(username=username).groups.values_list("name", flat=True))


def test_mapped_groups_follow_the_claim_and_nothing_else_does(arrive):
    claims = {"email": "ana@corp.example", "given_name": "Ana", "is_superuser": True}
    first = arrive(groups=["Finance", "Ops", "integrators", "admin"], **claims)
    ana = person("ana", "auditors")
    assert (first.url, who(first), ana.first_name) == ("/admin/", "ana", "Ana")
    assert (ana.is_superuser, ana.is_staff, ana.has_usable_password()) == (False, False, False)
    assert groups_of("ana") == ["auditors", "operators", "publishers", "treasury"]

    renamed = arrive(groups="Ops", preferred_username="ana.b", email="b@corp.example")

    assert (who(renamed), User.objects.get().email) == ("ana", "b@corp.example")
    assert groups_of("ana") == ["auditors", "operators", "publishers"]
    removal = AuditEntry.objects.get(action="user_groups.removed")
    assert (removal.actor, removal.payload["removed"]) == ("(company sign-in)", ["treasury"])


@pytest.mark.parametrize("claims", [{"_claim_names": {"groups": "src1"}}, {"groups": {"a": 1}}])
def test_no_groups_claim_takes_the_groups_away_and_says_so(arrive, console, claims):
    arrive(groups=["Finance"])

    response = arrive(**claims)

    assert groups_of("ana") == []
    assert "did not say which groups" in response.client.get(response.url).text
    assert "no groups claim" in console.get("/admin/").text
    assert AuditEntry.objects.filter(action="company_account.groups_missing").count() == 1
    arrive(groups=[])
    assert "no groups claim" not in console.get("/admin/").text


def test_claims_and_who_is_let_in_are_settings(arrive, settings):
    names = {"username_claim": "email", "groups_claim": "realm_access.roles"}
    settings.OIDC = replace(settings.OIDC, new_people="mapped", **names)
    finance = {"email": "ana@corp.example", "realm_access": {"roles": ["Finance"]}}

    assert who(arrive(email="ana@corp.example", groups=["Finance"])) == ""
    assert who(arrive(**finance, email_verified=False)) == ""
    assert who(arrive(**finance)) == "ana@corp.example"
    assert groups_of("ana@corp.example") == ["treasury"]
    settings.OIDC = replace(settings.OIDC, new_people="none")
    assert who(arrive("s-2", **finance | {"email": "bo@corp.example"})) == ""


def test_a_name_or_an_address_takes_over_nobody(arrive, company):
    person("local", email="local@corp.example")
    person("robot", is_service_account=True)
    change(person("gone"), is_active=False)
    CompanyAccount.objects.create(
        issuer="https://former.example", subject="s-0", user=person("old"), seen_at=timezone.now()
    )
    names = ["old", "LOCAL", "\uff4cocal", "robot", "gone", "(system)", "nul\0", "x" * 151, 7, None]
    attempts = [{"preferred_username": name} for name in names] + [{"email": "Local@corp.example"}]

    for number, claims in enumerate(attempts):
        response = arrive(f"s-{number}", groups=["Finance"], **claims)
        assert (response.status_code, who(response)) == (403, ""), claims
        assert "linking code" in response.text
    assert (User.objects.count(), User.objects.exclude(groups=None).count()) == (4, 0)

    arrive("s-new")
    change(User.objects.get(username="ana"), is_active=False)
    refused = arrive("s-new", groups=["Finance"])
    assert ("is deactivated" in refused.text, who(refused), groups_of("ana")) == (True, "", [])


def test_an_administrator_links_a_person_by_their_code_and_can_undo_it(arrive, console):
    ana, robot = person("ana", "auditors", password=PASSWORD), person("r", is_service_account=True)
    by_password = {"username": "ana", "password": PASSWORD}
    (before := Client()).post("/accounts/login/", by_password)
    [code] = re.findall(r'linking-code">([\w-]+)<', arrive().text)
    account = CompanyAccount.objects.get()
    link, unlink = page_of(account, "link"), page_of(account, "unlink")
    listed = console.get("/admin/accounts/companyaccount/").text + console.get(link).text
    assert code not in listed
    assert account.linking_code not in listed
    assert before.post(link, {"person": ana.pk, "code": code}).status_code == 403
    assert "not the code" in console.post(link, {"person": ana.pk, "code": "AAAA-AAAA"}).text
    assert console.post(link, {"person": robot.pk, "code": code}).status_code == 200

    assert console.post(link, {"person": ana.pk, "code": code.lower()}).status_code == 302

    linked = arrive(groups=["Finance"])
    assert (who(linked), groups_of("ana")) == ("ana", ["auditors", "treasury"])
    assert get_user(before).is_anonymous
    assert Client().get(create_link(ana, Purpose.PASSWORD_RESET, actor=TRUSTED)).status_code == 403

    console.post(unlink)

    assert (who(linked), groups_of("ana"), arrive().status_code) == ("", ["auditors"], 403)
    entries = AuditEntry.objects.filter(action__endswith="linked")
    assert list(entries.values_list("actor", flat=True)) == ["root", "root"]


def test_a_company_account_has_no_password_door(arrive, client):
    arrive()
    ana = change(User.objects.get(), is_superuser=True)
    assert first_admin_link(TRUSTED) is None
    ana.set_password(PASSWORD)
    ana.save()

    response = client.post("/accounts/login/", {"username": "ana", "password": PASSWORD})

    assert ("do not match" in response.text, who(response)) == (True, "")


def test_no_page_of_allauth_is_served():
    def views(patterns):
        for each in patterns:
            yield from views(each.url_patterns) if hasattr(each, "url_patterns") else [each]

    served = list(views(get_resolver().url_patterns))
    assert "oidc-callback" in [each.name for each in served]
    assert [each for each in served if each.lookup_str.startswith("allauth")] == []
    assert [model for model in admin.site._registry if "allauth" in model.__module__] == []


def test_the_trip_has_pkce_and_a_state_for_one_browser_and_one_use(company, client):
    company.employ("s-1", preferred_username="ana")
    url = client.get(START, {"next": "/approvals/", "scope": "more", "auth_params": "a=b"}).url
    asked, back = query_of(url), company.answer(url, sub="s-1")
    assert (sorted(asked["scope"].split()), "a" in asked) == (["email", "openid", "profile"], False)
    assert Client().get(back).status_code == 400

    assert client.get(back).url == "/approvals/"

    digest = hashlib.sha256(company.token_requests[-1]["code_verifier"].encode()).digest()
    assert asked["code_challenge"] == base64.urlsafe_b64encode(digest).decode().rstrip("=")
    assert client.get(back).status_code == 400
    end = client.session.get_expiry_date()
    assert timedelta(hours=11) < end - timezone.now() <= timedelta(hours=12)
    state = query_of(client.get(START).url)["state"]
    denied = client.get("/accounts/oidc/callback/", {"state": state, "error": "access_denied"})
    assert "was cancelled" in denied.text
    assert client.session.get_expiry_date() == end


def test_the_trip_ends_on_our_site(arrive):
    for wanted in ("//elsewhere.example/", "https://elsewhere.example/", "/\\x.example", "/a\nb"):
        assert arrive(wanted=wanted).url == "/chat/"


def test_an_answer_that_does_not_verify_signs_nobody_in(company, arrive, caplog):
    key, stranger = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    public = jwt.algorithms.ECAlgorithm.to_jwk(key.public_key(), as_dict=True)

    def signed(by=key, algorithm="ES256", **changes):
        def rewrite(tokens):
            claims = jwt.decode(tokens["id_token"], options={"verify_signature": False}) | changes
            return tokens | {"id_token": jwt.encode(claims, by, algorithm, {"kid": "k"})}

        keys = {"keys": [public | {"kid": "k", "alg": "ES256"}]}
        return {"/oauth2/token": rewrite, "/jwks": lambda _: keys}

    spoiled = [
        signed(stranger),
        signed(None, "none"),
        signed("s" * 32, "HS256"),
        *(signed(**{claim: "other"}) for claim in ("iss", "aud", "azp", "nonce", "sub")),
        signed(exp=1),
        {"/oauth2/token": lambda tokens: {"access_token": tokens["access_token"]}},
        {"/oauth2/token": lambda _: ({"error": "invalid_client"}, 401)},
        {"/userinfo": lambda _: ["not an object"]},
    ]
    for number, company.rewrites in enumerate(spoiled):
        response = arrive()
        assert (response.status_code, who(response)) == (502, ""), number
    assert "invalid_client" in caplog.text
    company.rewrites = signed(iat=int(timezone.now().timestamp()) + 30)
    assert who(arrive()) == "ana"


def test_a_provider_that_is_down_or_another_gives_a_clear_page(company, client, settings):
    for status, rewrite in [
        (503, lambda _: ("", 503)),
        (502, lambda _: "<html>"),
        (502, lambda metadata: metadata | {"issuer": company.issuer + "/other"}),
        (502, lambda metadata: metadata | {"token_endpoint": "ftp://127.0.0.1/"}),
    ]:
        company.rewrites = {METADATA: rewrite}
        assert client.get(START).status_code == status
    settings.OIDC = replace(settings.OIDC, issuer=f"http://127.0.0.1:{free_port()}")
    assert "sign-in service does not answer" in client.get(START).text
    settings.OIDC = None
    assert client.get(START).status_code == 404


def test_with_passwords_off_a_command_is_the_way_back(company, client, settings):
    settings.PASSWORD_SIGN_IN = False
    person("root", password=PASSWORD, is_superuser=True)
    assert 'type="password"' not in client.get("/accounts/login/").text
    refused = client.post("/accounts/login/", {"username": "root", "password": PASSWORD})
    assert (refused.status_code, who(refused)) == (403, "")

    call_command("sign_in_link", "root", stdout=(printed := io.StringIO()))

    assert who(client.get(printed.getvalue().strip())) == "root"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ISSUER", "http://id.example"),
        ("CLIENT_SECRET", ""),
        ("GROUPS", "a=b"),
        ("GROUPS", '{"a": [1]}'),
        ("NEW_PEOPLE", "yes"),
    ],
)
def test_a_bad_setting_is_named(name, value):
    good = {"ISSUER": "https://id.example", "CLIENT_ID": "a", "CLIENT_SECRET": "b"}
    with pytest.raises(SystemExit, match=name):
        read_provider({f"COUNTERSIGN_OIDC_{n}": v for n, v in (good | {name: value}).items()})
