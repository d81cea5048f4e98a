"""Getting one answer from the run's model or its fallbacks, with a trace of every attempt."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext as _

from agents.code.middleware import ModelCall, Reply
from agents.llm.assembly import Answer
from agents.llm.budgets.tabs import Tab
from agents.llm.client import OnWords, ask_model
from agents.llm.endpoint import ModelEndpoint, breaker_subject
from agents.llm.failures import Fault, ModelFailure
from agents.llm.wire import ModelRequest, Usage
from config.core.breakers import count_failure, count_success
from config.core.database import in_database
from config.core.prepared import Insert
from sessions.engine import budgeting
from sessions.engine.activating import refresh_route
from sessions.engine.active import ActiveRun, RunFailure
from sessions.middleware.chain import adopt_reply, as_reply
from sessions.middleware.masked_model import masked_request
from sessions.middleware.masking import Masker, UnmaskedStream
from sessions.models import TraceStep
from sessions.tracing.notes import note

insert_trace_step = Insert(TraceStep)


class NoModelAnswered(RunFailure):
    def __init__(self, message: str, model: str, *, leave_out: bool) -> None:
        super().__init__(message, leave_out=leave_out)
        self.model = model


def failure_of(model: ModelEndpoint, why: object) -> str:
    return _("The model “%(name)s” failed: %(why)s.") % {"name": model.name, "why": why}


async def ask_route(
    run: ActiveRun,
    request_for: Callable[[ModelEndpoint], ModelRequest],
    on_words: OnWords,
    *,
    holds_text: bool,
    masker: Masker | None = None,
    is_step: bool = False,
) -> tuple[Answer, ModelEndpoint, TraceStep]:
    """The answer, the model that gave it, and its trace, which is not stored yet."""
    failures: dict[str, str] = {}
    leave_out, tab = False, budgeting.tab_of(run, is_step=is_step)
    await budgeting.wait_for_room(run, tab, run.model)
    while model := _first_untried(run.model, failures):
        if failures and run.stage:
            break
        if model.breaker.is_open:
            why = _("it keeps failing, so it is left alone for a moment (%s)")
            failures[model.name] = failure_of(model, why % model.breaker.error)
            continue
        if refusal := tab.lacks_price(model):
            failures[model.name] = refusal.message
            continue
        try:
            answer, trace = await (_ask_through_hooks if is_step and run.chain else _ask)(
                run, model, request_for(model), on_words, holds_text, masker, tab
            )
        except ModelFailure as failure:
            # That a fallback refuses a message is no reason to keep it from the model that is down.
            leave_out = failure.fault is Fault.CONTENT and not failures
            failures[model.name] = failure_of(model, failure)
            await in_database(_after_failure, run, model, failure)
            if leave_out or failure.has_spoken:
                break
        else:
            if model.breaker.is_counting and not run.stage:
                await in_database(count_success, breaker_subject(model.name))
            return answer, model, trace
    message = " ".join(failures.values())
    raise NoModelAnswered(message, run.agent.snapshot.model.name, leave_out=leave_out)


def _first_untried(route: ModelEndpoint | None, tried: dict[str, str]) -> ModelEndpoint | None:
    while route and route.name in tried:
        route = route.fallback
    return route


async def _ask_through_hooks(
    run: ActiveRun,
    model: ModelEndpoint,
    request: ModelRequest,
    on_words: OnWords,
    holds_text: bool,
    masker: Masker | None,
    tab: Tab,
) -> tuple[Answer, TraceStep]:
    assert run.chain
    chain, answer, trace = run.chain, Answer(), trace_without_model(run, "middleware")

    async def ask(call: ModelCall) -> Reply:
        nonlocal answer, trace
        changed = replace(request, messages=call.messages)
        answer, trace = await _ask(run, model, changed, on_words, holds_text, masker, tab)
        chain.last_trace = trace
        return as_reply(answer)

    reply = await chain.around("on_model_call", ask, ModelCall(model.name, request.messages))
    return adopt_reply(answer, reply), trace


def trace_without_model(run: ActiveRun, taken_by: str) -> TraceStep:
    """For a step that a hook or a button took in the model's place."""
    trace = _trace(run, run.model, timezone.now(), Answer(usage=Usage(0, 0)), succeeded=True)
    trace.name, trace.details = taken_by, dict(run.notes)
    return trace


async def _ask(
    run: ActiveRun,
    model: ModelEndpoint,
    request: ModelRequest,
    on_words: OnWords,
    holds_text: bool,
    masker: Masker | None,
    tab: Tab,
) -> tuple[Answer, TraceStep]:
    """With a masker, the answer's text and calls keep their placeholders."""
    if masker is None:
        return await _traced(run, model, request, on_words, holds_text, tab)
    thoughts, words = UnmaskedStream(masker), UnmaskedStream(masker)

    def pass_on(reasoning: str, text: str) -> None:
        if any(shown := (thoughts.add(reasoning), words.add(text))):
            on_words(*shown)

    request = await asyncio.to_thread(masked_request, masker, request)
    answer, trace = await _traced(run, model, request, pass_on, holds_text, tab)
    if any(rest := (thoughts.finish(), words.finish())):
        on_words(*rest)
    answer.reasoning_pieces = [masker.unmask(answer.reasoning)]
    return answer, trace


async def _traced(
    run: ActiveRun,
    model: ModelEndpoint,
    request: ModelRequest,
    on_words: OnWords,
    holds_text: bool,
    tab: Tab,
) -> tuple[Answer, TraceStep]:
    starts: list[datetime] = []

    async def trace_failure(partial: Answer, failure: ModelFailure) -> None:
        trace = _trace(run, model, starts[-1], partial, succeeded=False)
        trace.error = str(failure)
        note(trace, fault=failure.fault.name.lower(), http_status=failure.status)
        await in_database(insert_trace_step, trace)

    try:
        answer = await ask_model(
            model,
            request,
            on_words,
            holds_text=holds_text,
            on_attempt=lambda: starts.append(timezone.now()),
            on_use=tab.note,
            on_failure=trace_failure,
        )
        return answer, _trace(run, model, starts[-1], answer, succeeded=True)
    finally:
        await budgeting.settle(run, tab)


def _after_failure(run: ActiveRun, model: ModelEndpoint, failure: ModelFailure) -> None:
    if run.stage:
        return
    subject = breaker_subject(model.name)
    # One user's message or one agent's parameters must not shut a model for everyone.
    if failure.fault in (Fault.PASSING, Fault.OUTAGE) and subject not in run.failed_on:
        run.failed_on.add(subject)
        count_failure(subject, str(failure))
    refresh_route(run)  # Someone may have redirected the model while the run waited on it.


def _trace(
    run: ActiveRun, model: ModelEndpoint, started_at: datetime, answer: Answer, *, succeeded: bool
) -> TraceStep:
    usage = answer.usage
    return TraceStep(
        run_id=run.id,
        kind=TraceStep.Kind.MODEL,
        name=model.name,
        succeeded=succeeded,
        started_at=started_at,
        input_tokens=usage.prompt_tokens,
        cached_tokens=usage.cached_tokens,
        output_tokens=usage.completion_tokens,
        cost=model.prices.cost(usage),
        details={
            "provider": model.provider,
            "model": model.model,
            "first_token_ms": answer.first_token_ms,
            "finish_reason": str(answer.finish_reason or "")[:50],
            **run.notes,
        },
    )
