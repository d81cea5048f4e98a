"""From a run's row to the form in which a process works on it."""

import uuid
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

from agents.behaviour import Memory
from agents.business.prompts import with_values
from agents.compiled import CompiledAgent, VersionKey, compile_snapshot, compiled_version
from agents.llm.budgets.limits import limits_on_run
from agents.llm.routes import REDIRECTED, live_route
from agents.offering import less_unavailable_tools, live_version, with_accepted_definitions
from agents.snapshot import Snapshot
from config.accounts.run_webhooks import users_with_webhooks
from config.core import broadcast
from config.core.installation import read_live_stamp
from sessions.engine.active import ActiveRun, Ancestor
from sessions.engine.overrides import with_overrides
from sessions.engine.planning import has_accepted_plan, with_reads_only
from sessions.models import Run

_redirects_heard = 0


def activate(
    run: Run, *, agent_id: int, slug: str, version: VersionKey | None, stamp: uuid.UUID
) -> ActiveRun:
    """It has no blocks yet."""
    base = compiled_agent(version, run.draft, run.overrides, stamp)
    active = ActiveRun(
        id=run.pk,
        lease=run.lease,
        session_id=run.session_id,
        user_id=run.user_id,
        agent_id=agent_id,
        agent_slug=slug,
        version=version,
        agent=base,
        model=live_route(stamp, base.snapshot.model.name),
        rehearsal=run.rehearsal,
        deadline_at=run.deadline_at,
        blocks=[],
        draft=run.draft,
        overrides=run.overrides,
        is_candidate=run.is_candidate,
        traceparent=run.traceparent,
        root_id=run.root_id,
        ancestors=tuple(_ancestors(run)),
        subagent=run.subagent,
        redirects_seen=_redirects_heard,
    )
    _fit_to_run(active, stamp)
    return active


def refresh(run: ActiveRun, stamp: uuid.UUID) -> None:
    """Take in what has changed since the run last looked."""
    run.agent = compiled_agent(run.version, run.draft, run.overrides, stamp)
    run.model = live_route(stamp, run.agent.snapshot.model.name)
    _fit_to_run(run, stamp)


def _fit_to_run(run: ActiveRun, stamp: uuid.UUID) -> None:
    if run.ancestors:
        is_published = not (run.draft or run.overrides or any(a.draft for a in run.ancestors))
        run.agent = (_published_subagent if is_published else _subagent)(
            run.version, run.draft, run.overrides, stamp, run.ancestors, run.subagent
        )
    run.agent = with_values(run.agent, stamp, agent_id=run.agent_id, user_id=run.user_id)
    run.has_webhook = run.user_id in users_with_webhooks(stamp)
    slugs = [run.agent_slug, *(each.agent_slug for each in run.ancestors)]
    run.limits = limits_on_run(stamp, run.user_id, slugs)
    run.is_planning = run.agent.snapshot.plan_mode and not has_accepted_plan(run.id)
    if run.is_planning:
        run.agent = with_reads_only(run.agent, stamp)


def _subagent(
    version: VersionKey | None,
    draft: Any,
    overrides: Any,
    stamp: uuid.UUID,
    ancestors: tuple[Ancestor, ...],
    pin_name: str,
) -> CompiledAgent:
    """It talks to no user, so it has no memory and no page. What its parents mask stays masked."""
    snapshot = compiled_agent(version, draft, overrides, stamp).snapshot
    above = [*map(snapshot_of, reversed(ancestors)), snapshot]
    masking = {kind for each in above for kind in each.masking}
    changes: dict[str, Any] = {"memory": Memory(), "page": (), "masking": tuple(sorted(masking))}
    changes["middleware"] = tuple(dict.fromkeys(name for s in above for name in s.middleware))
    if pin_name:
        pin = next(pin for pin in snapshot.subagents if pin.name == pin_name)
        changes |= {
            "prompt": pin.prompt,
            "tools": tuple(tool for tool in snapshot.tools if tool.key in pin.tools),
            "subagents": (),
            "output_schema": None,
            "plan_mode": False,
        }
    return less_unavailable_tools(compile_snapshot(snapshot.model_copy(update=changes)), stamp)


_published_subagent = lru_cache(maxsize=256)(_subagent)


def _ancestors(run: Run) -> Iterator[Ancestor]:
    while run.parent_id:
        run = Run.objects.select_related("version", "session__agent").get(pk=run.parent_id)
        yield Ancestor(run.session.agent.slug, run.version_key, run.draft)


def snapshot_of(ancestor: Ancestor) -> Snapshot:
    if ancestor.version:
        return compiled_version(ancestor.version).snapshot
    return Snapshot.model_validate(ancestor.draft)


@broadcast.on(REDIRECTED)
def _hear_of_redirect(_message: broadcast.Message) -> None:
    global _redirects_heard
    _redirects_heard += 1


def route_is_stale(run: ActiveRun) -> bool:
    """For a redirect that is set while tools are read, which is after the gate has looked."""
    return run.redirects_seen != _redirects_heard


def refresh_route(run: ActiveRun) -> None:
    run.redirects_seen = _redirects_heard
    run.model = live_route(read_live_stamp(), run.agent.snapshot.model.name)


def compiled_agent(
    version: VersionKey | None, draft: Any, overrides: Any, stamp: uuid.UUID
) -> CompiledAgent:
    if version:
        compiled = live_version(stamp, version)
    else:
        compiled = with_accepted_definitions(
            compile_snapshot(Snapshot.model_validate(draft)), stamp
        )
    if overrides:
        compiled = replace(compiled, snapshot=with_overrides(compiled.snapshot, overrides))
    return less_unavailable_tools(compiled, stamp)
