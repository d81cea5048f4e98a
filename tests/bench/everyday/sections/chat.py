"""The chat and inbox pages, for the person who has a third of all runs and for an approver."""

import re
import uuid

from agents.models import Agent
from sessions.models import ToolCall
from tests.bench.everyday import history, inputs
from tests.support import builders


def measure(site):
    _chat(site)
    _inbox(site)


def _chat(site):
    browser, turns = site.browser("requester"), site.size(50)
    agent = Agent.objects.get(slug="agent3")
    session = history.add_conversation(agent, builders.person("requester"), turns)
    page, last = f"/chat/agent3/{session.pk}/", session.blocks.filter(kind="user").last().text
    site.time_page("Chat: home", browser, "/chat/", "Agent3")
    site.time_page("Chat: a new conversation", browser, "/chat/payments/", "Payments")
    site.time_page(f"Chat: a conversation of {turns.both} turns", browser, page, last)
    site.time_page("Chat: export it", browser, f"{page}export.md", last, times=3)
    search = "/chat/conversations/more?q="
    site.time_page(
        "Chat: search for a common word", browser, search + inputs.VOCABULARY[0], "<mark"
    )
    rare = "+".join(last.rstrip(".").split()[-4:])
    site.time_page("Chat: search for one message", browser, search + rare, str(session.pk))

    def send():
        form = {"text": (text := inputs.words(20)), "message_id": uuid.uuid4().hex}
        turn = browser.post(f"{page}messages", data=form).raise_for_status().text
        stream = re.search(r"/chat/runs/[\w-]+/stream", turn)
        assert f"You said: {text}" in (browser.get(stream[0]).text if stream else turn)

    site.clock.repeat("Chat: send a message there, until it is answered", send)


def _inbox(site):
    browser = site.browser("approver", "treasury")
    call = ToolCall.objects.filter(state="pending").exclude(signers=[]).first()
    payee = call.arguments["payee"]
    site.time_page("Inbox: waiting for me", browser, "/approvals/", "ledger.pay")
    site.time_page("Inbox: all", browser, "/approvals/?tab=all", "ledger.pay")
    site.time_page("Inbox: search", browser, f"/approvals/?tab=all&q={payee}", str(call.pk))
    site.time_page("Inbox: one approval", browser, f"/approvals/{call.pk}/", payee)
    site.time_page("Inbox: the count on each page", browser, "/approvals/count")
