from functools import partial

from django import template

from config.accounts.caller import present_caller
from sessions.chat.conversations import ChatAgent
from sessions.models import Session
from sessions.pages.areas import Areas
from sessions.pages.drawing import Drawing
from sessions.pages.parts import side_card
from sessions.pages.using import UsedPage

register = template.Library()


@register.simple_tag(takes_context=True)
def designed_page(
    context: template.Context, agent: ChatAgent | None, session: Session | None
) -> Areas | None:
    if not (agent and agent.page):
        return None
    used = UsedPage(agent.id, agent.slug, agent.page, *present_caller(context["user"].pk))
    drawing = Drawing(used, session.pk if session else None)
    return Areas(drawing, partial(side_card, drawing=drawing))
