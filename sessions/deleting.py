"""Deleting a conversation.

Its rows in the sessions' and runs' tables stay, emptied: calls on the record hang on them, and
they keep a repeated request from starting a deleted run again.
"""

import uuid
from collections.abc import Sequence

from django.db import transaction
from django.db.models import Max, Q
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.models import AgentVersion
from config.accounts.caller import Caller
from config.core import audit
from config.core.chunks import in_chunks
from config.core.models import Notice
from sessions.approvals.transitions import is_on_record
from sessions.engine.starting import SessionBusy
from sessions.files.attaching import files_in
from sessions.files.uploads import remove_if_unsent
from sessions.memory.store import forget_sessions
from sessions.models import (
    Block,
    CompactTask,
    Feedback,
    Firing,
    QueryRows,
    Run,
    RunTool,
    Session,
    Signature,
    ToolCall,
    TraceStep,
    UserFile,
)
from sessions.models.run import TitleTask
from sessions.organising import lock_own_session

session_emptied = Signal()
"""Sent with `session`, inside the transaction, to whoever keeps copies of what was said."""


@transaction.atomic
def delete_session(session_id: uuid.UUID, *, actor: Caller) -> None:
    """One's own, with its sub-agents' sessions. Its key is then free for a new conversation."""
    empty_session(lock_own_session(session_id, actor), "session.deleted", actor=actor.username)


def empty_session(session: Session, action: str, *, actor: str) -> None:
    """The caller holds its row, and has checked that it may go."""
    runs = Run.objects.filter(Q(session=session) | Q(root__in=session.runs.values("pk")))
    rows = list(
        runs.select_for_update(no_key=True).order_by("started_at").only("session", "status")
    )
    if any(run.status in Run.ACTIVE for run in rows):
        raise SessionBusy(
            _("This conversation is still answering or waiting for a person. Stop that run first.")
        )
    tree = list({session.pk, *(run.session_id for run in rows)})
    session_emptied.send(Session, session=session)
    kept_files = _remove_files(session, tree)
    forget_sessions(session.user_id, session.agent_id, tree)
    _remove_calls(tree)
    Block.objects.filter(session__in=tree).delete()
    CompactTask.objects.filter(session__in=tree).delete()
    TitleTask.objects.filter(run__session=session).delete()
    RunTool.objects.filter(run__run__session=session).delete()
    if Firing.objects.filter(run__session=session).exists():
        # A trigger's e-mail may hold the answer. It links to the conversation.
        emails = Notice.objects.filter(channel=Notice.Channel.EMAIL)
        emails.filter(body__contains=str(session.pk)).delete()
    # Those of tools name files and tables. Those of models hold only what was spent.
    TraceStep.objects.filter(run__session__in=tree, kind=TraceStep.Kind.TOOL).delete()
    TraceStep.objects.filter(run__session__in=tree).exclude(error="").update(error="")
    Run.objects.filter(session__in=tree).update(error="", budget_warning="", overrides=None)
    Feedback.objects.filter(run__session=session).update(reason="")
    for pk in tree:
        # No client's key can hold a control character.
        emptied = {"key": f"\x7f{pk}", "title": "", "deleted_at": timezone.now()}
        Session.objects.filter(pk=pk).update(**emptied)
    session.refresh_from_db()
    details = {"agent": session.agent.slug, "runs": len(rows), "files_kept": kept_files}
    audit.record(action, session, actor=actor, details=details)


def _remove_files(session: Session, tree: list[uuid.UUID]) -> list[str]:
    """Gives those that stay: any file that the agent had when it proposed a write that was sent."""
    writes = ToolCall.objects.filter(run__session__in=tree, is_write=True, sent_at__isnull=False)
    kept: set[str] = set()
    if last_write := writes.aggregate(at=Max("created_at"))["at"]:
        before = session.blocks.filter(kind=Block.Kind.USER, created_at__lte=last_write)
        kept = {note["id"] for note in files_in(before.values_list("data", flat=True))}
    for file in UserFile.objects.filter(sessions=session).exclude(pk__in=kept).order_by("pk"):
        file.sessions.remove(session)
        remove_if_unsent(file.pk)
    return sorted(kept)


def _remove_calls(tree: list[uuid.UUID]) -> None:
    calls = ToolCall.objects.filter(run__session__in=tree)
    capped = _capped_tools(tree)
    every = list(calls.only("tool", "batch", "rehearsal", "layer", "is_write", "mode"))
    # Reads that count toward a cap stay, or deleting would be a way around it.
    stay = [call for call in every if is_on_record(call) or call.tool in capped]
    kept = {call.pk for call in stay} | {call.batch_id for call in stay}
    off_record = [call.pk for call in every if not is_on_record(call)]
    QueryRows.objects.filter(call__in=calls).delete()
    for ids in in_chunks(off_record):
        calls.filter(pk__in=ids).update(result="", output=None, explanation="", facts=None)
        _delete_calls([pk for pk in ids if pk not in kept])


def _delete_calls(ids: Sequence[uuid.UUID]) -> None:
    Signature.objects.filter(call__in=ids).delete()  # The user's own, on plans.
    ToolCall.objects.filter(pk__in=ids).delete()


def _capped_tools(tree: list[uuid.UUID]) -> set[str]:
    """Under the versions that ran, or those that are live now."""
    ran = Run.objects.filter(session__in=tree).values("version")
    live = Session.objects.filter(pk__in=tree).values("agent__current_version")
    versions = AgentVersion.objects.filter(Q(pk__in=ran) | Q(pk__in=live))
    return {cap.tool for version in versions for cap in version.snapshot.caps}
