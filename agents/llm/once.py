"""Asking a model for one whole text, off a run: for drafts, summaries and what is learnt."""

import asyncio
from decimal import Decimal
from typing import NamedTuple

from django.utils.translation import gettext as _

from agents.llm.assembly import AT_TOKEN_LIMIT, WHOLE
from agents.llm.budgets.tabs import Tab
from agents.llm.client import ask_model
from agents.llm.endpoint import ModelEndpoint
from agents.llm.failures import Fault, ModelFailure
from agents.llm.routes import live_route
from agents.llm.wire import Message, ModelRequest, Usage
from agents.models import LanguageModel
from agents.snapshot import ModelChoice
from config.core.errors import Unavailable
from config.core.installation import read_live_stamp
from config.core.outbound import run_apart

TIME_LIMIT_SECONDS = 100
"""For all models together. It is less than a job's, so that no second worker takes the job."""


class NoAnswer(Unavailable):
    """No model gave a whole answer. Its message is for people."""


class Reply(NamedTuple):
    text: str
    usage: Usage
    cost: Decimal | None


def ask_once(model_name: str, messages: list[Message], *, max_tokens: int, tab: Tab) -> Reply:
    """Ask the model, then its fallbacks. It waits on them: hold no transaction.

    Raises NoAnswer, or OverBudget, which puts a job off.
    """
    try:
        route = live_route(read_live_stamp(), model_name)
    except LanguageModel.DoesNotExist:
        raise NoAnswer(_("The model “%s” has been deleted.") % model_name) from None
    with tab.spending(route):
        return run_apart(ask_route_once(route, messages, max_tokens=max_tokens, tab=tab))


async def ask_route_once(
    route: ModelEndpoint, messages: list[Message], *, max_tokens: int, tab: Tab
) -> Reply:
    """The same for async code, which has the route already and is within `tab.spending`."""
    request = ModelRequest(messages, None, ModelChoice(name=route.name, max_tokens=max_tokens))
    end = asyncio.get_running_loop().time() + TIME_LIMIT_SECONDS
    model = route
    while True:
        try:
            return await _whole_answer(model, request, end, tab)
        except ModelFailure as failure:
            is_down = failure.fault in (Fault.PASSING, Fault.OUTAGE)
            if not (is_down and model.fallback) or tab.lacks_price(model.fallback):
                parts = {"name": model.name, "why": failure}
                raise NoAnswer(_("The model “%(name)s” failed: %(why)s.") % parts) from None
            model = model.fallback


async def _whole_answer(model: ModelEndpoint, request: ModelRequest, end: float, tab: Tab) -> Reply:
    try:
        async with asyncio.timeout_at(end):
            answer = await ask_model(
                model, request, lambda _reasoning, _text: None, on_use=tab.note
            )
    except TimeoutError:
        raise ModelFailure("it did not finish in time", Fault.SETTINGS) from None
    if answer.finish_reason in AT_TOKEN_LIMIT:
        raise ModelFailure("its answer was cut off at the token limit", Fault.SETTINGS)
    if answer.finish_reason not in WHOLE:
        raise ModelFailure("its answer was cut off")
    if not answer.text.strip():
        raise ModelFailure("its answer was empty")
    return Reply(answer.text, answer.usage, model.prices.cost(answer.usage))


def json_part(text: str) -> str:
    """Models like to put a code fence or a sentence around the object that they were asked for."""
    return text[text.find("{") : text.rfind("}") + 1]
