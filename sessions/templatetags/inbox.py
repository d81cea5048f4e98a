from django import template

from config.accounts.caller import Caller
from config.accounts.models import User
from sessions.approvals.inbox.lists import Tab, calls_in
from sessions.tips import tips_for

register = template.Library()


@register.filter
def pairs(mapping: dict[str, object]) -> list[tuple[str, object]]:
    """In a template, `mapping.items` would find an entry named "items" first."""
    return list(mapping.items())


@register.simple_tag
def waiting_count(user: User) -> int:
    return calls_in(Tab.WAITING, Caller.of(user)).count()


@register.inclusion_tag("approvals/tips.html")
def requester_tips(slug: str) -> dict[str, list[str]]:
    return {"tips": tips_for(slug, "requesters")}
