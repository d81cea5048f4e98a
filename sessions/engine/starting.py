"""The first transaction of a run."""

import hashlib
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from typing import Annotated, Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import AfterValidator, Field

from agents.compiled import compiled_version
from agents.live import LiveAgent, usable_agent
from agents.llm.budgets.meters import Standing
from agents.llm.budgets.tabs import Tab
from agents.llm.budgets.wording import warning_header
from agents.llm.routes import live_route
from agents.output_schemas import validate_output_schema
from agents.snapshot import Snapshot
from config.accounts.caller import Caller
from config.core import broadcast, exact_json
from config.core.errors import Conflict, Invalid
from config.core.fields import without_nul
from config.core.prepared import Insert
from gray_release.assignment import Assignment, assign
from sessions.engine import leases
from sessions.engine.activating import activate
from sessions.engine.active import ActiveRun
from sessions.engine.blocks import append_block, session_blocks
from sessions.engine.budgeting import warn_in_run
from sessions.engine.events import StoredBlock
from sessions.engine.overrides import with_overrides
from sessions.files.attaching import Attachment, are_noted_as, attach_files, files_of
from sessions.models import Block, Run, Session
from sessions.models.run import MAX_KEY_LENGTH
from sessions.tracing.context import accepted_traceparent

MAX_MESSAGE_LENGTH = 100_000


def refuse_long_message(text: str) -> None:
    if len(text) > MAX_MESSAGE_LENGTH:
        limit = f"{MAX_MESSAGE_LENGTH:,}"
        raise Invalid(_("This message is too long. The limit is %s characters.") % limit)


def _has_words(text: str) -> str:
    if not text.strip():
        raise ValueError(_("The message is empty"))
    return text


def _fits_a_path(key: str) -> str:
    if not key.isprintable() or {".", ".."} & set(key.split("/")):
        raise ValueError(_("A key cannot hold a control character, or be made of dots"))
    return key


def _usable_schema(schema: dict[str, Any]) -> dict[str, Any]:
    try:
        validate_output_schema(schema)
    except ValidationError as error:
        raise ValueError(error.messages[0]) from None
    return schema


Caption = Annotated[str, Field(max_length=MAX_MESSAGE_LENGTH), AfterValidator(without_nul)]
"""The text beside a file, which may be empty."""
MessageText = Annotated[Caption, AfterValidator(_has_words)]
OutputSchema = Annotated[dict[str, Any], AfterValidator(_usable_schema)]
Key = Annotated[str, Field(min_length=1, max_length=MAX_KEY_LENGTH), AfterValidator(_fits_a_path)]


class SessionBusy(Conflict):
    code = "session_busy"


class AgentStopped(Conflict):
    code = "agent_stopped"


class SessionDeleted(Conflict):
    code = "session_deleted"


@dataclass(frozen=True, slots=True)
class NewMessage:
    text: str
    session_key: str | None = None
    """None starts a new session."""
    message_id: str | None = None
    idempotency_key: str = ""
    overrides: dict[str, Any] | None = None
    files: tuple[Attachment, ...] = ()
    output_schema: dict[str, Any] | None = None
    traceparent: str = ""
    """The request's header, as it came."""
    from_page: dict[str, Any] | None = None
    """The `form` or `button` that it came from, and any `call` that is the run's first step."""
    kept: dict[str, Any] | None = None
    """Data from the block of the message whose place it takes."""
    earlier: list[dict[str, str]] | None = None
    """The `role` and `text` of what a client that keeps its own history says came before."""


@dataclass(frozen=True, slots=True)
class Started:
    run_id: uuid.UUID
    version_number: int
    is_candidate: bool
    active: ActiveRun | None = None
    """Set if the run is new and the caller is to host it."""
    budget_warning: str = ""
    """For the header `X-Budget-Warning`."""

    @classmethod
    def of(cls, run: Run) -> "Started":
        return cls(run.pk, run.version_number, run.is_candidate)


class _NotNew(Exception):
    pass


_touch_session = Insert(
    Session,
    'ON CONFLICT (user_id, agent_id, "key", rehearsal) '
    "DO UPDATE SET updated_at = excluded.updated_at",
)
_insert_run = Insert(Run, "ON CONFLICT DO NOTHING")


def start_run(
    slug: str, message: NewMessage, *, caller: Caller, stamp: uuid.UUID, host_here: bool = False
) -> Started:
    """Store the message and its run. A message that was stored before gives its first run.

    With `host_here` the caller must hand `active` to the runner. Otherwise a web process claims it.
    """
    agent = usable_agent(stamp, slug, caller)
    return start_run_of(agent, message, caller=caller, stamp=stamp, host_here=host_here)


def start_run_of(
    agent: LiveAgent,
    message: NewMessage,
    *,
    caller: Caller,
    stamp: uuid.UUID,
    host_here: bool = False,
    rehearsal: bool = False,
    draft: Snapshot | None = None,
) -> Started:
    """The same, for a caller whose access has been checked."""
    assert caller.id
    assigned = Assignment(agent) if rehearsal else assign(agent, caller, stamp)
    agent = assigned.agent
    version = None if draft else agent.version
    snapshot = compiled_version(version).snapshot if version else draft
    assert snapshot
    now = timezone.now()
    run = Run(
        id=_run_id(agent, message, caller, rehearsal),
        user_id=caller.id,
        version_id=version.id if version else None,
        release_id=assigned.release.id if assigned.release else None,
        is_candidate=assigned.is_candidate,
        percent=assigned.percent,
        draft=draft.model_dump() if draft else None,
        overrides=message.overrides,
        rehearsal=rehearsal,
        message_id=message.message_id or str(uuid.uuid4()),
        idempotency_key=message.idempotency_key,
        traceparent=message.traceparent and accepted_traceparent(message.traceparent),
        started_at=now,
        deadline_at=now + timedelta(seconds=snapshot.timeout_seconds),
        lease=leases.new_lease() if host_here else "",
        lease_expires_at=leases.next_expiry() if host_here else now,
    )
    try:
        # A stopped agent can still be rehearsed: that is how its editors find what is wrong.
        if agent.stop_reason is not None and not rehearsal:
            raise _NotNew
        admit = partial(admit_run, run, agent.slug, snapshot, stamp)
        blocks, standings = _store(run, agent, message, admit)
    except _NotNew:
        return _earlier_run(agent, message, caller, rehearsal)
    started = Started(
        run.pk, agent.version_number, run.is_candidate, None, warning_header(standings)
    )
    if not host_here:
        broadcast.send_on_commit(leases.CLAIMABLE, run=str(run.pk))
        return started
    active = activate(run, agent_id=agent.id, slug=agent.slug, version=version, stamp=stamp)
    active.blocks, active.is_just_admitted = blocks, True
    active.username, active.version_number = caller.username, agent.version_number if version else 0
    return replace(started, active=active)


def admit_run(run: Run, slug: str, snapshot: Snapshot, stamp: uuid.UUID) -> list[Standing]:
    """In the transaction that lets the run begin or go on. Raises OverBudget."""
    tab = Tab.of_person(stamp, run.user_id, slug)
    if not tab.limits:
        return []
    model_name = (with_overrides(snapshot, run.overrides) if run.overrides else snapshot).model.name
    standings = tab.admit_run(live_route(stamp, model_name))
    if not run.rehearsal:
        warn_in_run(run.pk, run.user_id, standings)
    return standings


def _run_id(agent: LiveAgent, message: NewMessage, caller: Caller, rehearsal: bool) -> uuid.UUID:
    """The same for a repeated message, which so finds its run even after its session is deleted."""
    if rehearsal or not (message.session_key and message.message_id):
        return uuid.uuid4()
    parts = [caller.id, agent.id, message.session_key, message.message_id]
    return uuid.UUID(bytes=hashlib.sha256(exact_json.encode(parts)).digest()[:16], version=4)


@transaction.atomic
def _store(
    run: Run, agent: LiveAgent, message: NewMessage, admit: Callable[[], list[Standing]]
) -> tuple[list[StoredBlock], list[Standing]]:
    """Returns the session's blocks, if the run has a lease and so will need them.

    Budgets are looked at once the run is known to be new: a repeated message is never refused.
    """
    unused_id = uuid.uuid4()
    session = Session(
        id=unused_id,
        user_id=run.user_id,
        agent_id=agent.id,
        key=message.session_key or str(unused_id),
        rehearsal=run.rehearsal,
        title=" ".join(message.text[:400].split())[:100] or _("Attachment"),
        created_at=run.started_at,
        updated_at=run.started_at,
    )
    _touch_session(session)
    run.session_id = session.pk
    if not _insert_run(run):
        raise _NotNew
    standings = admit()
    earlier = session_blocks(session.pk) if run.lease and session.pk != unused_id else []
    attached = attach_files(message.files, session.pk, run.user_id) if message.files else {}
    attached |= {"output_schema": message.output_schema, "page": message.from_page}
    attached["earlier"] = message.earlier
    data = {name: value for name, value in attached.items() if value} or message.kept or None
    block = append_block(session.pk, run.pk, Block.Kind.USER, run.message_id, message.text, data)
    return [*earlier, block], standings


def is_stored_as(message: NewMessage, block: Block) -> bool:
    schemas = message.output_schema, (block.data or {}).get("output_schema")
    return (
        block.text == message.text
        and (message.earlier or None) == (block.data or {}).get("earlier")
        and are_noted_as(message.files, files_of(block.data))
        and exact_json.canonical(schemas[0]) == exact_json.canonical(schemas[1])
    )


def _earlier_run(agent: LiveAgent, message: NewMessage, caller: Caller, rehearsal: bool) -> Started:
    runs = Run.objects.filter(user=caller.id, parent=None, rehearsal=rehearsal)
    repeated = Q(pk=_run_id(agent, message, caller, rehearsal))
    if message.idempotency_key:
        repeated |= Q(idempotency_key=message.idempotency_key)
    if runs.filter(repeated, session__deleted_at__isnull=False).exists():
        raise SessionDeleted(_("This message was sent before, in a conversation now deleted."))
    if message.idempotency_key:
        field, runs = "Idempotency-Key", runs.filter(idempotency_key=message.idempotency_key)
    else:
        field = "messages"
        runs = runs.filter(
            session__agent=agent.id, session__key=message.session_key, message_id=message.message_id
        )
    if run := runs.first():
        is_same_request = (
            run.session.agent_id == agent.id
            and message.session_key in (None, run.session.key)
            and is_stored_as(message, run.blocks.get(kind=Block.Kind.USER))
        )
        if not is_same_request:
            raise Conflict(_("This id was already used for a different message."), field=field)
        return Started.of(run)
    if agent.stop_reason is not None and not rehearsal:
        raise AgentStopped(_("This agent has been stopped: %s") % agent.stop_reason)
    raise SessionBusy(
        _("This conversation is still answering or waiting for a person. Wait, or stop that run.")
    )
