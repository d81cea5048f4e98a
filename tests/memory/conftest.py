import json

import pytest

from evolution.memory.queueing import queue_extractions
from evolution.models import MemoryExtraction
from tests.support import builders

MEMORY = "/agents/payments/memory"


def with_memory(agent, **settings):
    builders.publish(builders.change(agent, memory={"enabled": True, **settings}))


def entries(client):
    return client.get(MEMORY).raise_for_status().json()["entries"]


def texts(client):
    return [entry["text"] for entry in entries(client)]


def tell(client, model, words, **fields):
    model.will_call(("remember", {"quote": words, "field": "preferences"}))
    return client.ask(f"Remember that {words}", **fields)


def system_prompt(model):
    return model.requests[-1]["messages"][0]["content"]


def note(text, quote=None, statement=1, **more):
    found = {"field": "preferences", "text": text, "statement": statement, "quote": quote or text}
    return found | more


def notes(*found):
    return json.dumps({"notes": found})


def sweep():
    queue_extractions()
    for pk in MemoryExtraction.due().values_list("pk", flat=True):
        MemoryExtraction.claim_and_perform(pk)


@pytest.fixture
def remembering(agent):
    """Collecting nothing by itself, so that the server's own sweep asks the model nothing."""
    with_memory(agent, collect="when_asked")
    return agent
