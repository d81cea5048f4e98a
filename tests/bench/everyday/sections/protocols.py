"""A turn through each protocol, with a model that answers at once."""

import uuid

from tests.bench.everyday import history, inputs
from tests.support.api import events_of, text_of

TURNS = 15


def measure(site):
    agent, client = site.publish_agent("clerk"), site.api("developer")
    client.headers["A2A-Version"] = "1.0"

    def read():
        assert "1200.50" in client.ask('call balance {"account": "1"}', "clerk")["output"]

    read()  # The server loads the MCP SDK now, and not beside the first timings.
    length = site.size(100)
    for name, turn in PROTOCOLS.items():

        def checked(turn=turn):
            text = inputs.words(length)
            assert text in turn(client, text)

        site.clock.repeat(f"{name}: a turn of {length.both} words each way", checked, TURNS)

    site.clock.repeat("REST: a turn that reads a tool", read, TURNS)

    turns = site.size(20)
    key = history.add_conversation(agent, client.user, turns).key

    def go_on():
        assert client.ask("And then?", "clerk", session=key)["output"] == "You said: And then?"
        assert len(site.model.requests[-1]["messages"]) > turns

    site.clock.repeat(f"REST: a turn after {turns.both} others, not compacted", go_on)


def _rest(client, text):
    return client.ask(text, "clerk")["output"]


def _agui(client, text):
    return text_of(events_of(client.agui(text, thread=uuid.uuid4().hex, agent="clerk")))


def _a2a(method):
    def turn(client, text):
        message = {"messageId": uuid.uuid4().hex, "role": "ROLE_USER", "parts": [{"text": text}]}
        call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"message": message}}
        answer = client.post("/agents/clerk/a2a", json=call).text
        assert "TASK_STATE_COMPLETED" in answer, answer
        return answer.partition("You said: ")[2]

    return turn


def _openai(stream):
    def turn(client, text):
        body = {"model": "clerk", "messages": [{"role": "user", "content": text}], "stream": stream}
        return client.post("/openai/chat/completions", json=body).raise_for_status().text

    return turn


PROTOCOLS = {
    "REST": _rest,
    "AG-UI": _agui,
    "A2A, whole": _a2a("SendMessage"),
    "A2A, streamed": _a2a("SendStreamingMessage"),
    "OpenAI, whole": _openai(stream=False),
    "OpenAI, streamed": _openai(stream=True),
}
