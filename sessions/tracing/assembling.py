"""A run's trace, put together from its steps, calls, blocks and sub-agents' runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sessions.models import Block, Run, TraceStep
from sessions.tracing.calls import call_span
from sessions.tracing.parts import in_order, lookups_of, noted_span, present, source_names, texts
from sessions.tracing.shapes import Span, Trace
from sessions.tracing.stored import Stored

_FIGURES = ("input_tokens", "cached_tokens", "output_tokens", "cost")
_OF_A_MODEL = ("provider", "model", "first_token_ms", "finish_reason")


@dataclass(frozen=True, slots=True)
class Sight:
    """What a reader gets beyond names and times."""

    content: bool = False
    cost: bool = False
    instructions: bool = False


def trace_of(root: Run, stored: Stored, sight: Sight) -> Trace:
    is_deleted = root.session.deleted_at is not None
    sight = Sight(sight.content and not is_deleted, sight.cost, sight.instructions)
    return Trace(
        id=root.pk,
        user=root.user.username,
        agent=root.session.agent.slug,
        version=root.version_number,
        is_candidate=root.is_candidate,
        status=root.status,
        is_deleted=is_deleted,
        shows_content=sight.content,
        root=_agent_span(root, stored, sight),
    )


def _agent_span(run: Run, stored: Stored, sight: Sight) -> Span:
    span = Span(
        id=str(run.pk),
        kind="agent",
        name=run.subagent or run.session.agent.slug,
        started_at=run.started_at,
        ended_at=None if run.status in Run.ACTIVE else run.stopped_at,
        failed=run.status == Run.Status.FAILED,
        details=present(
            status=run.status,
            version=run.version_number,
            is_candidate=run.is_candidate,
            waited_ms=round(run.waited.total_seconds() * 1000) or None,
            continued=len(stored.blocks[run.pk, Block.Kind.CONTINUED]) or None,
            instructions=texts(text=_instructions(run)).get("text") if sight.instructions else None,
        ),
        children=in_order([*_model_spans(run, stored, sight), *_call_spans(run, stored, sight)]),
    )
    spenders = [each for each in span.walk() if each.kind in ("model", "compaction")]
    for name in _FIGURES:
        if known := [value for each in spenders if (value := getattr(each, name)) is not None]:
            setattr(span, name, sum(known))
    if sight.content:
        asked, answers = (stored.blocks[run.pk, kind] for kind in ("user", "assistant"))
        is_answered = answers and run.status == Run.Status.COMPLETED
        span.content = texts(
            message=asked[0].text if asked else None,
            answer=answers[-1].text if is_answered else None,
            error=run.error,
        )
    return span


def _instructions(run: Run) -> str:
    """As published. What is added for one user, such as their memory, is only ever measured."""
    snapshot: Any = run.version.content if run.version else run.draft
    declared = (pin for pin in snapshot.get("subagents", ()) if pin["name"] == run.subagent)
    return next(declared, snapshot).get("prompt", "")


def _call_spans(run: Run, stored: Stored, sight: Sight) -> Iterator[Span]:
    for call in stored.calls[run.pk]:
        span = call_span(call, stored, with_content=sight.content)
        if child := stored.child_of_call.get(str(call.pk)):
            span.children.append(_agent_span(child, stored, sight))
        yield span


def _model_spans(run: Run, stored: Stored, sight: Sight) -> Iterator[Span]:
    attempt, retrievals = 0, {}
    for step in stored.model_steps[run.pk]:
        attempt += 1
        yield _model_span(step, attempt, stored, sight)
        yield from lookups_of(step)
        if step.succeeded:
            attempt = 0
        if noted := (step.details or {}).get("retrieval"):
            retrievals[noted["started"]] = noted
    for started, noted in retrievals.items():
        span = noted_span("retrieval", f"{run.pk}-retrieval-{started}", noted)
        if sight.content and (found := stored.blocks[run.pk, Block.Kind.PASSAGES]):
            span.content = texts(sources=source_names(found[0].data))
        yield span


def _model_span(step: TraceStep, attempt: int, stored: Stored, sight: Sight) -> Span:
    noted, is_summary = step.details or {}, step.kind == TraceStep.Kind.SUMMARY
    answer = stored.by_message.get((step.run_id, noted.get("message", "")))
    return Span(
        id=f"step-{step.pk}",
        kind="compaction" if is_summary else "model",
        name=step.name,
        started_at=step.started_at,
        ended_at=step.ended_at,
        failed=not step.succeeded,
        input_tokens=step.input_tokens,
        cached_tokens=step.cached_tokens,
        output_tokens=step.output_tokens,
        cost=step.cost if sight.cost else None,
        details=present(
            attempt=attempt,
            **{name: noted.get(name) for name in (*_OF_A_MODEL, "fault", "http_status")},
            prompt=None if is_summary else noted.get("prompt"),
        ),
        content=texts(answer=answer and answer.text, error=step.error) if sight.content else {},
    )
