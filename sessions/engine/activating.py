"""From a run's row to the form in which a process works on it."""

import uuid
from dataclasses import replace
from typing import Any

from agents.business.prompts import with_values
from agents.compiled import CompiledAgent, VersionKey, compile_snapshot
from agents.llm.routes import REDIRECTED, live_route
from agents.offering import less_unavailable_tools, live_version, with_accepted_definitions
from agents.snapshot import Snapshot
from config.core import broadcast
from config.core.installation import read_live_stamp
from sessions.engine.active import ActiveRun
from sessions.engine.overrides import with_overrides
from sessions.models import Run

_redirects_heard = 0


def activate(
    run: Run, *, agent_id: int, slug: str, version: VersionKey | None, stamp: uuid.UUID
) -> ActiveRun:
    """It has no blocks yet."""
    compiled = compiled_agent(version, run.draft, run.overrides, stamp)
    compiled = with_values(compiled, stamp, agent_id=agent_id, user_id=run.user_id)
    return ActiveRun(
        id=run.pk,
        lease=run.lease,
        session_id=run.session_id,
        user_id=run.user_id,
        agent_id=agent_id,
        agent_slug=slug,
        version=version,
        agent=compiled,
        model=live_route(stamp, compiled.snapshot.model.name),
        rehearsal=run.rehearsal,
        deadline_at=run.deadline_at,
        blocks=[],
        draft=run.draft,
        overrides=run.overrides,
        redirects_seen=_redirects_heard,
    )


def refresh(run: ActiveRun, stamp: uuid.UUID) -> None:
    """Take in what has changed since the run last looked."""
    compiled = compiled_agent(run.version, run.draft, run.overrides, stamp)
    run.agent = with_values(compiled, stamp, agent_id=run.agent_id, user_id=run.user_id)
    run.model = live_route(stamp, run.agent.snapshot.model.name)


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
