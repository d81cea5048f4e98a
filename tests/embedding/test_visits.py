import re
import time
import uuid
from datetime import timedelta

import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from agents.models import EmbeddedVisit, Embedding, EmbeddingHost
from config.accounts.caller import Caller
from config.core.console.base import page_of
from config.core.models import AuditEntry
from sessions.embedding.reach import WITHOUT_SUBJECT
from sessions.embedding.visits import COOKIE
from sessions.files.uploads import upload_file
from sessions.models import ApproverGroup
from tests.embedding.host import KEY, embed, public_pem
from tests.support import builders
from tests.support.builders import change, group, person
from tests.support.knowledge import add_base, add_document
from tests.support.whole_site import _all
from tests.support.writes import add_run, add_write

ORIGIN = "https://erp.example.com"
OTHER_KEY = ed25519.Ed25519PrivateKey.generate()


@pytest.fixture
def agent(db):
    """No test here starts a run, so the model's address is never called."""
    model = builders.add_model("http://model.invalid/v1")
    builders.publish(draft := builders.draft_agent(model, owner=person("owner", "operators")))
    person("requester", "treasury", "operators")
    embed(draft, ORIGIN)
    return draft


def token(key=KEY, algorithm="ES256", **changes):
    now = int(time.time())
    claims = {"iss": "erp", "aud": "countersign:payments", "sub": "requester", "iat": now}
    claims |= {"exp": now + 60, "jti": uuid.uuid4().hex, **changes}
    return jwt.encode({k: v for k, v in claims.items() if v is not None}, key, algorithm)


def sign_in(client=None, site="same-origin", **given):
    return (client or Client()).post(
        "/embed/agents/payments/sign-in",
        {"token": token(), "origin": ORIGIN, **given},
        content_type="application/json",
        headers={"Sec-Fetch-Site": site, "HX-Request": "true"},
    )


def visiting(**given):
    client = Client(enforce_csrf_checks=True)
    return client, sign_in(client, **given).json()["root"]


def signed_in(user):
    (client := Client()).force_login(user, "config.accounts.roles.RoleBackend")
    return client


def test_only_a_fresh_token_of_the_host_for_this_agent_signs_in(agent):
    now = int(time.time())
    person("root", is_superuser=True), person("left", is_active=False)
    used = token()
    assert sign_in(token=used).status_code == 200
    bad = [
        used,
        "a.b.c",
        token(ec.generate_private_key(ec.SECP256R1())),
        token("s" * 32, "HS256"),
        token(None, "none"),
        token(aud="countersign:other"),
        token(aud=["countersign:payments", "countersign:other"]),
        token(iss="crm"),
        token(iat=now - 100, exp=now - 40),
        token(iat=now, exp=now + 301),
        token(iat=now + 600, exp=now + 660),
        token(exp=str(now + 60)),
        token(sub="a\0"),
        *(token(**{name: None}) for name in ("iss", "aud", "sub", "jti", "iat", "exp")),
    ]

    assert [sign_in(token=each).status_code for each in bad] == [401] * len(bad)
    for name in ("root", "left", "unknown"):
        assert sign_in(token=token(sub=name)).status_code == 403
    assert sign_in(token="a" * 4097).status_code == 400
    assert sign_in(site="cross-site").status_code == 403
    assert sign_in(origin="https://other.example.com").status_code == 404
    change(agent, open_to_everyone=False)
    assert sign_in().status_code == 404
    entry = AuditEntry.objects.get(action="embedding.signed_in")
    assert (entry.actor, entry.payload["origin"]) == ("requester", ORIGIN)
    assert EmbeddedVisit.objects.count() == 1


def test_each_kind_of_key_works_beside_the_others(agent):
    keys = {"ES256": KEY, "EdDSA": OTHER_KEY, "RS256": rsa.generate_private_key(65537, 2048)}
    change(EmbeddingHost.objects.get(), public_keys="".join(map(public_pem, keys.values())))

    assert [sign_in(token=token(key, name)).status_code for name, key in keys.items()] == [200] * 3


def test_a_visit_reaches_one_person_s_chat_with_one_agent(agent):
    builders.publish(other := builders.draft_agent(agent.model, slug="other"))
    own, elsewhere, theirs = add_run(agent), add_run(other), add_run(agent, "colleague")
    change(own.session, title="Own talk"), change(elsewhere.session, title="Talk elsewhere")
    now = timezone.now()
    waiting = {"state": "pending", "mode": "before", "sent_at": None, "asked_at": now}
    waiting |= {"expires_at": now + timedelta(1)}
    treasury = [{"group": "treasury", "quorum": 1}]
    mine, far = add_write(own, turn="mine", **waiting), add_write(elsewhere, turn="far", **waiting)
    to_sign = add_write(theirs, turn="theirs", signers=treasury, **waiting)
    ApproverGroup.objects.create(call=to_sign, name="treasury", opens_at=now)
    file = upload_file([SimpleUploadedFile("a.txt", b"text")], actor=Caller.of(own.user))
    file.sessions.add(elsewhere.session)
    base = add_base()
    found, unfound = (add_document(base, name, name).pk for name in ("a.md", "b.md"))
    sources = [{"url": f"/chat/passages/{found}/0"}]
    own.blocks.create(
        session=own.session, kind="passages", data={"sources": sources, "problems": []}
    )
    client, root = visiting()
    client.force_login(own.user, "config.accounts.roles.RoleBackend")  # It must add nothing.

    page = client.get(root + "chat/", follow=True)
    assert b"Own talk" in page.content
    assert b"Talk elsewhere" not in page.content
    addresses = re.findall(r'(?:href|action|hx-get|hx-post)="(/[^"]*)', page.text)
    assert [each for each in addresses if not each.startswith((root, "/static/"))] == []
    for path in (f"approvals/{mine.pk}/", "approvals/batch/mine/", f"chat/passages/{found}/0"):
        assert client.get(root + path).status_code == 200, path
    for path in (
        *("admin/", "accounts/profile/", "approvals/", "approvals/count", "chat/other/"),
        *(f"approvals/{call.pk}/" for call in (far, to_sign)),
        *("approvals/batch/far/", "approvals/batch/theirs/", "chat/other/memory/"),
        f"chat/other/{elsewhere.session_id}/",
        f"chat/files/{file.pk}",
        f"chat/passages/{unfound}/0",
    ):
        statuses = client.get(f"/{path}").status_code, client.get(root + path).status_code
        assert statuses == (200, 404), path
    assert client.get(root + "api/v1/agents/payments").status_code == 404

    csrf = {"X-CSRFToken": re.search(r'"X-CSRFToken": "(\w+)"', page.text)[1]}
    for path, data in [
        (f"approvals/{to_sign.pk}/decision", {"decision": "approve"}),
        ("chat/runs/stop", {"run": elsewhere.pk}),
        ("chat/payments/messages", {"text": "Read", "message_id": "1", "files": file.pk}),
    ]:
        assert client.post(root + path, data, headers=csrf).status_code == 404, path
    assert not to_sign.signatures.exists()
    withdrawal = f"{root}approvals/{mine.pk}/withdrawal"
    assert client.post(withdrawal).status_code == 403
    assert client.post(withdrawal, headers={**csrf, "Origin": ORIGIN}).status_code == 403
    assert client.post(withdrawal, headers=csrf).status_code == 200

    assert visiting()[0].get("/chat/").status_code == 302
    assert visiting()[0].get(root + "chat/payments/").status_code == 401
    assert signed_in(own.user).get(root + "chat/payments/").status_code == 401


def test_search_export_and_deleting_keep_to_the_agent(agent):
    builders.publish(other := builders.draft_agent(agent.model, slug="other"))
    own, elsewhere = add_run(agent).session, add_run(other).session
    change(own, title="Own talk"), change(elsewhere, title="Talk elsewhere")
    client, root = visiting()
    page = client.get(root + "chat/payments/")
    csrf = {"X-CSRFToken": re.search(r'"X-CSRFToken": "(\w+)"', page.text)[1]}

    found = client.get(root + "chat/conversations/more", {"q": "talk"}).text
    assert (str(own.pk) in found, str(elsewhere.pk) in found) == (True, False)
    assert client.get(f"{root}chat/other/{elsewhere.pk}/export.md").status_code == 404
    assert client.post(f"{root}chat/other/{elsewhere.pk}/delete", headers=csrf).status_code == 404

    deleted = client.post(f"{root}chat/payments/{own.pk}/delete", headers=csrf)
    client.get(deleted["HX-Redirect"], follow=True)
    later = client.get(root + "chat/payments/memory/")
    assert (later.status_code, "was deleted" in later.text) == (200, False)


def test_no_route_of_the_chat_is_closed_by_oversight():
    subject = re.compile(r":(slug|session_id|run_id|call_id|file_id|revision_id)>")
    routes = [*_all("chat/"), *_all("pages/")]

    assert {name for route, name in routes if not subject.search(route)} == {
        "chat",
        *WITHOUT_SUBJECT,
    }


def test_only_listed_origins_can_frame_and_only_the_chat(agent):
    client, root = visiting()
    frame = "/embed/agents/payments/?origin="

    for path in (frame + ORIGIN, root + "chat/payments/"):
        headers = client.get(path).headers
        assert headers["Content-Security-Policy"].endswith(f"frame-ancestors 'self' {ORIGIN}")
        assert "X-Frame-Options" not in headers
    for path in (frame + "https://other.example.com", "/chat/payments/", "/accounts/login/"):
        assert client.get(path).headers["Content-Security-Policy"].endswith("ancestors 'none'")
    for attribute in ("HttpOnly", "Secure", "Partitioned", f"Path={root}"):
        assert attribute in client.cookies[COOKIE].output()


def test_taking_anything_away_ends_the_visit_at_once(agent):
    client, root = visiting()
    host, visit = EmbeddingHost.objects.get(), EmbeddedVisit.objects.get()
    twin = EmbeddingHost.objects.create(
        name="twin", public_keys=host.public_keys, signs_in_everyone=True
    )
    host.groups.add(group("sales"))

    for row, name, value in [
        (visit.embedding, "origins", "https://other.example.com"),
        (visit.embedding, "enabled", False),
        (visit.embedding, "host", twin),
        (host, "enabled", False),
        (host, "public_keys", public_pem(OTHER_KEY)),
        (host, "signs_in_everyone", False),
        (visit.user, "is_superuser", True),
        (visit, "expires_at", timezone.now()),
    ]:
        before = getattr(row, name)
        change(row, **{name: value})
        assert client.get(root).status_code == 401, name
        change(row, **{name: before})
        assert client.get(root).status_code == 204, name
    change(host, signs_in_everyone=False).groups.add(group("treasury"))
    assert client.get(root).status_code == 204

    person("colleague", "treasury")
    assert sign_in(visit=visit.pk).json()["root"] == root
    assert sign_in(visit=visit.pk, token=token(sub="colleague")).json()["root"] != root
    assert client.get(root).status_code == 401
    visits = EmbeddedVisit.objects.filter(user=person("colleague"))
    assert visits.exists()
    change(change(person("colleague"), is_active=False), is_active=True)
    assert not visits.exists()


def test_editors_list_origins_and_only_administrators_register_hosts(agent):
    Embedding.objects.all().delete()
    tab, host = page_of(agent, "embedding"), EmbeddingHost.objects.get()
    owner = signed_in(agent.owner)
    typed = {"host": host.pk, "enabled": "on", "origins": "HTTPS://ERP.example.com:443/"}

    for origins in ("*", "https://*.a.com", "https://a.com/x", "http://a.com", "https://a.com;x"):
        assert owner.post(tab, typed | {"origins": origins}).context["form"].errors["origins"]
    assert signed_in(person("requester")).post(tab, typed).status_code == 403
    assert 'data-agent="payments"' in owner.post(tab, typed, follow=True).text
    assert owner.post(tab, typed | {"origins": ""}).context["form"].non_field_errors()  # Stale.
    assert Embedding.objects.get().origins == ORIGIN
    assert AuditEntry.objects.filter(action="embedding.created", actor="owner").exists()

    add, new = "/admin/agents/embeddinghost/add/", {"name": "crm", "public_keys": public_pem(KEY)}
    staff = signed_in(person("staff", "operators", "publishers", "integrators", "auditors"))
    assert staff.post(add, new).status_code == 403
    root = signed_in(person("root", is_superuser=True))
    private = KEY.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    for keys in (private.decode(), "secret", public_pem(ec.generate_private_key(ec.SECP384R1()))):
        assert root.post(add, new | {"public_keys": keys}).context["errors"]
    assert "“crm” can sign nobody in" in root.post(add, new, follow=True).text
    Embedding.objects.update(host=EmbeddingHost.objects.get(name="crm"))
    assert "“crm” can sign nobody in" in owner.get(tab).text
    for_all = new | {"name": "shop", "signs_in_everyone": "on"}
    assert "sign nobody in" not in root.post(add, for_all, follow=True).text
