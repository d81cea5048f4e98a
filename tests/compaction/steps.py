from django.utils import timezone

from agents.llm.summaries import OPENING
from agents.models import LanguageModel
from sessions.models import Block, CompactTask
from tests.support import builders
from tests.support.environment import eventually

TOO_LONG = "This model's maximum context length is 8192 tokens"


def configure(agent, **settings):
    builders.publish(builders.change(agent, compaction=settings))


def set_window(tokens):
    builders.change(LanguageModel.objects.get(), context_window=tokens)


def chat(requester, *messages):
    for message in messages:
        run = requester.ask(message, session="s1")
        assert run["status"] == "completed", run["error"]
    return run


def is_for_summary(request):
    return request["messages"][0]["content"].startswith(OPENING)


def summary_requests(model):
    return [
        request["messages"][1]["content"] for request in model.requests if is_for_summary(request)
    ]


def last_sent(model):
    return [message["content"] for message in model.requests[-1]["messages"][1:]]


def summaries():
    return Block.objects.filter(kind="summary").order_by("pk")


def task_in(state, **fields):
    return eventually(CompactTask.objects.filter(state=state, **fields).first)


def make_due():
    """As when the wait before the next try is over, or the worker has been given up for dead."""
    CompactTask.objects.exclude(due_at=None).update(due_at=timezone.now())
