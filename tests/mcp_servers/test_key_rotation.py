"""Replacing the key that signs identities."""

from datetime import timedelta

import jwt
import pytest
from django.core.management import call_command
from django.utils import timezone

from config.accounts.caller import Caller
from config.accounts.signing_keys import rotate_signing_key
from config.core.errors import Forbidden
from config.core.identity import live_signer, public_keys
from config.core.installation import read_live_stamp
from config.core.models import AuditEntry, SigningKey
from tests.mcp_servers.test_calls import claims_of, headers_seen
from tests.support.builders import TRUSTED, person
from tests.support.connecting import browser_of


def signing_and_published():
    return live_signer(read_live_stamp()).key_id, {key["kid"] for key in public_keys()["keys"]}


def test_a_key_is_published_before_it_signs_and_until_its_tokens_expire(db, monkeypatch):
    old, start = SigningKey.objects.get().key_id, timezone.now()
    new = rotate_signing_key(actor=TRUSTED).key.key_id

    for minutes, expected in [
        (0, (old, {old, new})),
        (5.5, (old, {old, new})),
        (6.5, (new, {old, new})),
        (11.5, (new, {old, new})),
        (12.5, (new, {new})),
    ]:
        monkeypatch.setattr(timezone, "now", lambda m=minutes: start + timedelta(minutes=m))
        assert signing_and_published() == expected

    third = rotate_signing_key(actor=TRUSTED).key.key_id
    assert signing_and_published() == (new, {new, third})
    assert not SigningKey.objects.filter(key_id=old).exists()


def test_a_leaked_key_stops_signing_at_once_in_a_running_server(agent, server, requester):
    before = headers_seen(requester)
    rotate_signing_key(actor=TRUSTED)
    call_command("rotate_signing_key", "--now")
    after = headers_seen(requester)

    assert claims_of(after, server)["sub"] == "requester"
    assert jwt.get_unverified_header(after["x-caller-identity"])["kid"] == str(
        SigningKey.objects.get()
    )
    with pytest.raises(KeyError):
        claims_of(before, server)
    entry = AuditEntry.objects.get(actor="(command rotate_signing_key)")
    assert (entry.action, len(entry.payload["withdrawn"])) == ("signing_key.rotated", 2)


def test_only_integrators_rotate_and_no_page_shows_a_private_key(db):
    operator, integrator = person("operator", "operators"), person("integrator", "integrators")
    with pytest.raises(Forbidden):
        rotate_signing_key(actor=Caller.of(operator))
    assert browser_of(operator).post("/admin/core/signingkey/rotate/").status_code == 403

    browser = browser_of(integrator)
    page = browser.post("/admin/core/signingkey/rotate/", follow=True)

    assert [key.key_id in page.text for key in SigningKey.objects.all()] == [True, True]
    assert "PRIVATE" not in page.text
    assert (
        browser.get(f"/admin/core/signingkey/{SigningKey.objects.first().pk}/change/").status_code
        == 404
    )
    assert AuditEntry.objects.get(action="signing_key.rotated").actor == "integrator"
