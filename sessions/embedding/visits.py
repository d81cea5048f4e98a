"""Signing in to an embedded chat, and whether a sign-in still holds."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta

import pydantic
from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.urls import get_script_prefix, set_script_prefix
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.translation import gettext as _

from agents.live import usable_agent
from agents.models import EmbeddedVisit, Embedding, EmbeddingHost, SpentHostToken
from config.accounts.caller import present_caller
from config.accounts.confinement import Confinement, confined
from config.accounts.middleware import BROWSER_ZONE_COOKIE
from config.accounts.models import User
from config.core import audit
from config.core.errors import Forbidden, NotAuthenticated, NotFound
from config.core.shapes import Frozen
from sessions.embedding.tokens import read_token, spend

VISITS = "/embed/visits/"
COOKIE = "countersign_visit"
LIFETIME = timedelta(minutes=10)
"""From the host's latest token."""
RENEWABLE_FOR = timedelta(days=3)
"""With a new token. A page that slept through a weekend goes on with what was typed in it."""


class SignIn(Frozen):
    token: str = pydantic.Field(max_length=4096, pattern=r"^[A-Za-z0-9_.-]+$", repr=False)
    origin: str
    visit: uuid.UUID | None = None
    """The one to renew, if it is this person's."""
    language: str = pydantic.Field("", pattern=r"^[A-Za-z0-9-]{0,20}$")
    time_zone: str = pydantic.Field("", pattern=r"^[A-Za-z0-9/_+-]{0,64}$")


def embedding_at(slug: str, origin: str) -> Embedding:
    embeddings = Embedding.objects.select_related("agent", "host")
    embedding = embeddings.filter(agent__slug=slug).first()
    if embedding is None or origin not in embedding.open_origins:
        raise NotFound(_("This agent is not open to this site."))
    return embedding


@transaction.atomic
def sign_in(slug: str, given: SignIn) -> EmbeddedVisit:
    embedding, now = embedding_at(slug, given.origin), timezone.now()
    vouched = read_token(given.token, embedding)
    user = User.objects.filter(username=vouched.username).first()
    if user is None or not _may_sign_in(embedding.host, user):
        raise Forbidden(
            _("“%s” cannot be signed in here. Ask an administrator.") % vouched.username
        )
    caller, stamp = present_caller(user.pk)
    usable_agent(stamp, slug, caller)
    spend(vouched)
    _forget_the_old()
    earlier = embedding.visits.filter(Q(pk=given.visit), origin=given.origin)
    earlier.exclude(user=user, host=embedding.host).delete()
    renewed = earlier.select_for_update().first()
    visit = renewed or EmbeddedVisit(
        embedding=embedding, host=embedding.host, user=user, origin=given.origin
    )
    visit.key_fingerprint, visit.expires_at = vouched.key_fingerprint, now + LIFETIME
    visit.language, visit.time_zone = given.language, given.time_zone
    visit.save()
    if not renewed:
        details = {"agent": slug, "host": embedding.host.name, "origin": given.origin}
        audit.record("embedding.signed_in", user, actor=user.username, details=details)
    return visit


def sign_out(slug: str, visit_id: uuid.UUID) -> None:
    """Its id is enough: the cookie may have lapsed, and nobody gains by ending a visit."""
    EmbeddedVisit.objects.filter(pk=visit_id, embedding__agent__slug=slug).delete()


def _forget_the_old() -> None:
    long_ago = timezone.now() - RENEWABLE_FOR
    EmbeddedVisit.objects.filter(expires_at__lt=long_ago).delete()
    SpentHostToken.objects.filter(spent_at__lt=timezone.now() - timedelta(hours=1)).delete()


def _may_sign_in(host: EmbeddingHost, user: User) -> bool:
    # A run reads its user's rights afresh, so an administrator's could not be left behind.
    if user.is_superuser or user.is_service_account or not user.is_active:
        return False
    return host.signs_in_everyone or host.groups.filter(user=user).exists()


def standing_visit(visit_id: uuid.UUID, cookies: Mapping[str, str]) -> EmbeddedVisit:
    """All that let the person in is checked again, so that taking any of it away acts at once."""
    visits = EmbeddedVisit.objects.select_related("user", "embedding__agent", "embedding__host")
    is_theirs = constant_time_compare(cookies.get(COOKIE, ""), secret_of(visit_id))
    visit = is_theirs and visits.filter(pk=visit_id, expires_at__gt=timezone.now()).first()
    if not visit or not _still_holds(visit):
        raise NotAuthenticated(_("You are not signed in here any more. What you typed is kept."))
    return visit


def _still_holds(visit: EmbeddedVisit) -> bool:
    host = visit.embedding.host
    return (
        visit.host_id == host.pk
        and visit.origin in visit.embedding.open_origins
        and any(key.fingerprint == visit.key_fingerprint for key in host.keys)
        and _may_sign_in(host, visit.user)
    )


def secret_of(visit_id: uuid.UUID, purpose: str = "cookie") -> str:
    return salted_hmac(f"embedding.{purpose}", str(visit_id), algorithm="sha256").hexdigest()


def path_of(visit: EmbeddedVisit) -> str:
    return f"{VISITS}{visit.pk}/"


def cookies_of(visit: EmbeddedVisit) -> dict[str, str]:
    """In place of those that a browser keeps from a frame in another site."""
    return {
        settings.CSRF_COOKIE_NAME: secret_of(visit.pk, "csrf")[:32],
        settings.LANGUAGE_COOKIE_NAME: visit.language,
        BROWSER_ZONE_COOKIE: visit.time_zone,
    }


@contextmanager
def within_visit(visit: EmbeddedVisit) -> Iterator[None]:
    """Every address that is made meanwhile lies below the visit's."""
    usual = get_script_prefix()
    set_script_prefix(path_of(visit))
    try:
        with confined(Confinement(visit.embedding.agent_id, visit.user)):
            yield
    finally:
        set_script_prefix(usual)
