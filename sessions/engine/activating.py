"""From a run's row to the form in which a process works on it."""

import uuid
from dataclasses import replace

from agents.compiled import CompiledAgent, VersionKey, compile_snapshot, compiled_version
from agents.live import live_model
from agents.snapshot import Snapshot
from sessions.engine.active import ActiveRun
from sessions.engine.overrides import with_overrides
from sessions.models import Run


def activate(
    run: Run, *, agent_id: int, slug: str, version: VersionKey | None, stamp: uuid.UUID
) -> ActiveRun:
    """It has no blocks yet."""
    compiled = compiled_agent(run, version)
    return ActiveRun(
        id=run.pk,
        lease=run.lease,
        session_id=run.session_id,
        user_id=run.user_id,
        agent_id=agent_id,
        agent_slug=slug,
        version=version,
        agent=compiled,
        model=live_model(stamp, compiled.snapshot.model.name),
        rehearsal=run.rehearsal,
        deadline_at=run.deadline_at,
        blocks=[],
    )


def compiled_agent(run: Run, version: VersionKey | None) -> CompiledAgent:
    if version is None:
        return compile_snapshot(Snapshot.model_validate(run.draft))
    compiled = compiled_version(version)
    if not run.overrides:
        return compiled
    return replace(compiled, snapshot=with_overrides(compiled.snapshot, run.overrides))
