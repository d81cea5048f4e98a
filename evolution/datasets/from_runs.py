"""A run as a case: what had been said, what its tools answered, and what its user thought."""

import uuid
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from agents.models import Agent
from agents.publishing import lock_agent
from agents.skills.pins import LOAD_SKILL
from config.accounts.caller import Caller
from config.core.errors import Conflict, NotFound
from config.core.versioned import lock_rows
from evolution.access import may_read_run, require_case_keeper
from evolution.datasets.keeping import Added, add_cases
from evolution.evaluation.lookups import recorded_lookups
from evolution.evaluation.shapes import CaseContent, RecordedCall, Said
from evolution.models import EvalCase
from sessions.engine.starting import MAX_MESSAGE_LENGTH
from sessions.files.attaching import files_in
from sessions.models import Block, Feedback, Run, Session, ToolCall

MAX_KEPT = 200
"""Of earlier messages, and of results."""

State = ToolCall.State


class Topic(NamedTuple):
    skill: str = ""
    """The first that the run loaded."""
    intent: str = ""
    """The first write that it proposed, or else the first tool that it called."""


def topics_of(runs: Collection[uuid.UUID]) -> dict[uuid.UUID, Topic]:
    calls = ToolCall.objects.filter(run__in=runs).order_by("created_at", "position")
    skills: dict[uuid.UUID, str] = {}
    loaded = calls.filter(tool=LOAD_SKILL, state=State.SUCCEEDED)
    for run, output in loaded.values_list("run", "output"):
        skills.setdefault(run, (output or {}).get("skill", ""))
    tools = defaultdict(list)
    others = calls.filter(batch=None).exclude(tool=LOAD_SKILL)
    for run, tool, is_write in others.values_list("run", "tool", "is_write"):
        tools[run].append((tool, is_write))
    intents = {run: max(called, key=lambda each: each[1])[0] for run, called in tools.items()}
    return {run: Topic(skills.get(run, ""), intents.get(run, "")) for run in runs}


def case_from(run: Run, topic: Topic, *, tier: str, origin: str) -> EvalCase | None:
    """Not yet saved. None if the conversation is deleted, which it cannot be until commit."""
    lock_rows(Session.objects.filter(pk=run.session_id))
    asked = run.blocks.filter(kind=Block.Kind.USER).order_by("pk").first()
    if asked is None:
        return None
    so_far = run.conversation_so_far().filter(pk__lte=asked.pk).order_by("pk")
    said = so_far.filter(kind__in=[Block.Kind.USER, Block.Kind.ASSISTANT], pk__lt=asked.pk)
    latest = said.exclude(text="").reverse().values_list("kind", "text")[:MAX_KEPT]
    notes = files_in(so_far.filter(kind=Block.Kind.USER).values_list("data", flat=True))
    feedback = Feedback.objects.filter(run=run).first()
    case = EvalCase(tier=tier, origin=origin, source_run=run, **topic._asdict())
    case.content = CaseContent(
        input=asked.text,
        history=tuple(
            Said.model_validate({"role": kind, "content": text[:MAX_MESSAGE_LENGTH]})
            for kind, text in reversed(list(latest))
        ),
        files=tuple({note["id"]: note for note in notes}.values()),
        recorded=_recorded(run),
        expected=feedback.reason[:MAX_MESSAGE_LENGTH] if feedback else "",
    )
    return case


def _recorded(run: Run) -> tuple[RecordedCall, ...]:
    """Of other systems' tools. Built-in ones run again, and a withheld result stays withheld."""
    calls = ToolCall.objects.filter(run.with_subagents, layer__gt=0, batch=None)
    answered = calls.filter(state__in=[State.SUCCEEDED, State.FAILED])
    results = tuple(
        RecordedCall(
            tool=call.tool,
            arguments=call.arguments,
            result=call.released_result,
            succeeded=call.state == State.SUCCEEDED,
        )
        for call in answered.order_by("created_at", "position")[:MAX_KEPT]
        if call.released_result is not None
    )
    with_facts = calls.filter(facts__isnull=False).order_by("created_at", "position")[:MAX_KEPT]
    return (*results, *recorded_lookups(with_facts))[:MAX_KEPT]


@transaction.atomic
def make_case_of_run(
    agent: Agent, run_id: uuid.UUID, *, tier: str = EvalCase.Tier.EXTENDED, actor: Caller
) -> Added:
    require_case_keeper(agent, actor)
    lock_agent(agent.pk)  # Its lock comes before the conversation's.
    run = Run.objects.filter(pk=run_id, session__agent=agent, parent=None, rehearsal=False).first()
    missing = NotFound(_("This agent has no such run that you may read."))
    if run is None or not may_read_run(run, actor):
        raise missing
    if run.status in Run.ACTIVE:
        raise Conflict(_("This run has not ended."))
    topic = topics_of([run.pk])[run.pk]
    case = case_from(run, topic, tier=tier, origin=EvalCase.Origin.RUN)
    if case is None:
        raise missing
    # A second click must not add it again because checks have been added since the first.
    is_as_hidden = Q(tier=tier) if tier == EvalCase.Tier.HIDDEN else ~Q(tier=EvalCase.Tier.HIDDEN)
    return add_cases(agent, [run.eval_cases.filter(is_as_hidden).first() or case], actor=actor)
