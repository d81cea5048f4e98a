from django import template

from config.accounts.caller import Caller
from config.accounts.models import User
from sessions.approvals.inbox.lists import Tab, calls_in

register = template.Library()


@register.simple_tag
def waiting_count(user: User) -> int:
    return calls_in(Tab.WAITING, Caller.of(user)).count()
