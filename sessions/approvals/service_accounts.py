"""Where a person would confirm their own call, a service account's goes to its approver group."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from django.utils.translation import gettext_noop

from agents.rules.sign_off import Signers
from config.accounts.models import User
from config.accounts.tokens import issuers_of
from sessions.models import ToolCall

_IN_ITS_PLACE = gettext_noop("A service account asked, so its approver group signs in its place.")


def address(calls: Sequence[ToolCall]) -> None:
    """Say who signs these calls of one requester, as things stand now. Nothing is stored."""
    if not calls:
        return
    accounts = User.objects.filter(pk=calls[0].requester_id, is_service_account=True)
    for group in accounts.values_list("approver_group__name", flat=True):
        issuers = tuple(issuers_of(calls[0].requester_id))
        for call in calls:
            needed = by_the_rules(call)
            if group and not needed:
                needed = [Signers(group, of_account=True)]
                if _IN_ITS_PLACE not in call.reason:
                    call.reason = f"{call.reason} {_IN_ITS_PLACE}"
            call.signers = [asdict(replace(each, without=issuers)) for each in needed]


def by_the_rules(call: ToolCall) -> list[Signers]:
    return [each for each in call.decision.demand.signers if not each.of_account]
