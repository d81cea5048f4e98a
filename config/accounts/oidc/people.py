"""Who a company account is here. Only (issuer, subject) says so: never a name or an address."""

import logging
import secrets
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import Group
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.crypto import get_random_string
from django.utils.translation import gettext as _

from config.accounts.caller import Caller
from config.accounts.models import User
from config.accounts.oidc.claims import Claims
from config.accounts.oidc.provider import Provider
from config.accounts.second_factor.codes import READABLE, as_typed
from config.accounts.sign_in import require_may_sign_in
from config.accounts.sign_in_models import CompanyAccount, SecondFactor
from config.core import audit
from config.core.edits import acting_as, record_edit
from config.core.errors import Conflict, Forbidden, Invalid

logger = logging.getLogger(__name__)

PROVIDER = "(company sign-in)"
"""The actor of what claims change."""
LINKING_TIME = timedelta(days=7)


@transaction.atomic
def recognise(provider: Provider, claims: Claims) -> CompanyAccount:
    """Bring the person up to date with their claims. The account has no person if it must wait."""
    now = timezone.now()
    CompanyAccount.objects.filter(user=None, seen_at__lt=now - LINKING_TIME).delete()
    account, is_new = CompanyAccount.objects.select_for_update().get_or_create(
        issuer=provider.issuer, subject=claims.subject, defaults={"seen_at": now}
    )
    names = dict.fromkeys(filter(None, [claims.username, claims.email]))
    account.seen_at, account.claimed_name = now, " · ".join(names)[:255]
    with acting_as(PROVIDER):
        if account.user_id:
            person = User.objects.select_for_update(no_key=True).get(pk=account.user_id)
            require_may_sign_in(person)
            _update(person, account, provider, claims)
        elif obstacle := _obstacle_to_creating(provider, claims):
            account.linking_code = account.linking_code or get_random_string(8, READABLE)
            if is_new:
                record_edit("company_account.waiting", account, reason=obstacle)
        else:
            _update(_create(account, claims), account, provider, claims)
    account.save()
    return account


def _obstacle_to_creating(provider: Provider, claims: Claims) -> str:
    if provider.new_people == "none" or (provider.new_people == "mapped" and not claims.groups):
        return "not admitted as a new person"
    if not claims.username:
        return f"no usable {provider.username_claim} claim"
    audit.lock_chain()  # So that two first sign-ins cannot both find a name free.
    alike = Q(username__iexact=claims.username)
    if claims.email:
        alike |= Q(email__iexact=claims.email)
    return "someone has this username or address" if User.objects.filter(alike).exists() else ""


def _create(account: CompanyAccount, claims: Claims) -> User:
    details = {n: getattr(claims, n) for n in ("username", "email", "first_name", "last_name")}
    person = User.objects.create_user(**details)
    record_edit("user.created", person, after=details)
    _join(account, person, actor=PROVIDER)
    return person


def _update(person: User, account: CompanyAccount, provider: Provider, claims: Claims) -> None:
    if claims.email and claims.email.lower() != person.email.lower():
        before, person.email = person.email, claims.email
        person.save(update_fields=["email"])
        record_edit("user.changed", person, before={"email": before}, after={"email": person.email})
    account.user, account.groups_were_missing = person, claims.groups is None
    if account.groups_were_missing:
        logger.warning("No %r claim for %r: no mapped group.", provider.groups_claim, str(person))
        record_edit("company_account.groups_missing", person, claim=provider.groups_claim)
    _set_mapped_groups(person, provider, claims.groups or frozenset())


def _set_mapped_groups(person: User, provider: Provider, wanted: frozenset[str]) -> None:
    """Each change of membership audits itself."""
    person.groups.remove(*person.groups.filter(name__in=provider.mapped_groups - wanted))
    for name in sorted(wanted - set(person.groups.values_list("name", flat=True))):
        group, is_new = Group.objects.get_or_create(name=name)
        if is_new:
            record_edit("group.created", group)
        person.groups.add(group)


@transaction.atomic
def link_account(account_id: int, person: User, code: str, *, actor: Caller) -> None:
    """The code shows that the account is this person's: anyone may be able to claim their name."""
    _require_administrator(actor)
    waiting = CompanyAccount.objects.filter(user=None, seen_at__gt=timezone.now() - LINKING_TIME)
    account = waiting.select_for_update().filter(pk=account_id).first()
    if account is None:
        raise Conflict(_("This account no longer waits. Ask the person to sign in again."))
    if not secrets.compare_digest(as_typed(code).encode(), account.linking_code.encode()):
        raise Invalid(_("This is not the code that this account was shown."), field="code")
    person = User.objects.select_for_update(no_key=True).get(pk=person.pk)
    require_may_sign_in(person)
    if person.company_accounts.filter(issuer=account.issuer).exists():
        raise Conflict(_("%s already has a company account. Unlink that first.") % person)
    _close_local_ways_in(person)
    _join(account, person, actor=actor.username)


@transaction.atomic
def unlink_account(account: CompanyAccount, *, actor: Caller) -> None:
    """The mapped groups go with it, since nothing would keep them true."""
    _require_administrator(actor)
    person, provider = account.user, settings.OIDC
    if person and person.pk == actor.id:
        raise Conflict(_("You would lock yourself out. Ask another administrator."))
    if not CompanyAccount.objects.filter(pk=account.pk, user=person).delete()[0]:
        return
    if person and provider and provider.issuer == account.issuer:
        _close_local_ways_in(person)
        with acting_as(actor.username):
            _set_mapped_groups(person, provider, frozenset())
    _audit("company_account.unlinked", account, actor.username)


def _join(account: CompanyAccount, person: User, *, actor: str) -> None:
    account.user, account.linking_code = person, ""
    account.save()
    _audit("company_account.linked", account, actor)


def _audit(action: str, account: CompanyAccount, actor: str) -> None:
    details = {"issuer": account.issuer, "sub": account.subject}
    audit.record(action, account.user or account, actor=actor, details=details)


def _close_local_ways_in(person: User) -> None:
    """They would outlast the account at the provider. A changed password also ends all sessions."""
    person.set_unusable_password()
    person.save(update_fields=["password"])
    person.sign_in_links.all().delete()
    SecondFactor.objects.filter(user=person).delete()


def _require_administrator(actor: Caller) -> None:
    if not actor.is_superuser:
        raise Forbidden(_("Only an administrator can link and unlink company accounts."))
