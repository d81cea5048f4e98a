"""From a call that the gate denied to the request that would let it through."""

from collections.abc import Iterable

from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.safestring import SafeString

from agents.access.offers import lacking_for
from agents.models.business import MAX_CODE_LENGTH
from config.accounts.caller import Caller
from config.accounts.confinement import present_confinement
from config.core.installation import read_live_stamp
from sessions.models import ToolCall

CODES_IN_A_LINK = 20


def ways_to_ask(denied: Iterable[ToolCall], viewer: Caller) -> SafeString:
    """An embedded chat cannot open the pages that this leads to."""
    if present_confinement():
        return SafeString()
    calls = [(call.tool, call.arguments) for call in denied]
    links = []
    for offer, codes in lacking_for(calls, viewer, read_live_stamp()):
        fitting = [code for code in codes if len(code) <= MAX_CODE_LENGTH]
        page = reverse(
            "access-ask", args=[offer.topic, offer.name], query={"codes": fitting[:CODES_IN_A_LINK]}
        )
        links.append((offer, page))
    return render_to_string("access/denied.html", {"links": links})
