import uuid
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.compiled import VersionKey
from agents.models import Agent, AgentVersion
from config.core.fields import ExactJSONField, OutsideTextField
from config.core.jobs import Job
from gray_release.models import Release

MAX_KEY_LENGTH = 200
MAX_TITLE_LENGTH = 100


def protect_unless_rehearsal(collector: Any, field: Any, rows: Any, using: str) -> None:
    """What really happened is kept. Rehearsals go with what they rehearsed."""
    if real := rows.filter(rehearsal=False):
        models.PROTECT(collector, field, real, using)
    models.CASCADE(collector, field, rows, using)


class Session(models.Model):
    """One person's conversation with one agent."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, related_name="conversations", db_index=False
    )
    agent = models.ForeignKey(Agent, protect_unless_rehearsal, related_name="sessions")
    key = models.CharField(max_length=MAX_KEY_LENGTH)
    parent = models.ForeignKey(
        "self", models.CASCADE, null=True, related_name="children", db_index=False
    )
    """Set if it is a sub-agent's. Its messages are then a model's, not the user's."""
    rehearsal = models.BooleanField(default=False)
    title = models.CharField(max_length=MAX_TITLE_LENGTH)
    is_renamed = models.BooleanField(default=False)
    """Its user chose the title, so no model does."""
    is_pinned = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)
    deleted_at = models.DateTimeField(null=True)
    """Its row stays, emptied, for the calls that are on the record."""

    class Meta:
        db_table = "ac_agent_session"
        constraints = [
            models.UniqueConstraint(
                fields=["user", "agent", "key", "rehearsal"], name="one_session_per_key"
            )
        ]
        indexes = [
            models.Index(
                fields=["parent"], condition=Q(parent__isnull=False), name="child_sessions"
            )
        ]

    def __str__(self) -> str:
        return self.title


class Run(models.Model):
    """All that follows from one message, up to the answer."""

    class Status(models.TextChoices):
        RUNNING = "running", _("Running")
        WAITING = "waiting", _("Waiting for a person")
        COMPLETED = "completed", _("Completed")
        FAILED = "failed", _("Failed")
        CANCELLED = "cancelled", _("Stopped")

    ACTIVE = (Status.RUNNING, Status.WAITING)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    session = models.ForeignKey(Session, models.CASCADE, related_name="runs", db_index=False)
    parent = models.ForeignKey(
        "self", models.CASCADE, null=True, related_name="children", db_index=False
    )
    """The run that handed it a task. Its `message_id` is then the id of that call."""
    root = models.ForeignKey(
        "self", models.CASCADE, null=True, related_name="descendants", db_index=False
    )
    subagent = models.CharField(max_length=50, blank=True)
    """The name of a sub-agent that its version declares."""
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="runs")
    version = models.ForeignKey(AgentVersion, models.PROTECT, null=True, related_name="runs")
    release = models.ForeignKey(
        Release, models.PROTECT, null=True, related_name="+", db_index=False
    )
    """The one that was running when it began, whichever version it got."""
    is_candidate = models.BooleanField(default=False)
    percent = models.PositiveSmallIntegerField(null=True)
    """The candidate's share at the time, if the hash picked its version."""
    draft = ExactJSONField(null=True)
    """In place of a version: the snapshot of the draft that is being rehearsed."""
    overrides = ExactJSONField(null=True)
    rehearsal = models.BooleanField(default=False)
    """Writes are simulated and nothing waits for a person."""
    message_id = models.CharField(max_length=MAX_KEY_LENGTH)
    idempotency_key = models.CharField(max_length=MAX_KEY_LENGTH, blank=True)
    replaced_by = models.UUIDField(null=True)
    """The id of the run that now stands in its place, after the user regenerated or edited."""
    replaced_at = models.DateTimeField(null=True)

    status = models.CharField(max_length=12, choices=Status, default=Status.RUNNING)
    error = OutsideTextField(blank=True)
    failed_model = models.CharField(max_length=50, blank=True)
    """The model that it asked for, if it failed because no model answered."""
    budget_warning = models.TextField(blank=True)
    """Set on the one run of a period in which its user is told that a budget is nearly used up."""
    started_at = models.DateTimeField(default=timezone.now)
    stopped_at = models.DateTimeField(null=True)
    """When it ended, or began to wait: for a person, or, still running, for sub-agents."""
    waited = models.DurationField(default=timedelta)
    """For people, in all."""
    needs_summary = models.BooleanField(default=True)
    traceparent = models.CharField(max_length=55, blank=True)
    """The caller's span, if it sent one and spans are exported."""
    spans_sent_at = models.DateTimeField(null=True)
    """The spans that had ended by then have been exported."""
    deadline_at = models.DateTimeField()

    lease = models.CharField(max_length=32, blank=True)
    """Whoever works on the run changes it only while this is still theirs."""
    lease_expires_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["session"],
                condition=Q(status__in=["running", "waiting"], parent=None),
                name="one_active_run_per_session",
            ),
            models.UniqueConstraint(fields=["session", "message_id"], name="one_run_per_message"),
            models.UniqueConstraint(
                fields=["user", "idempotency_key"],
                condition=~Q(idempotency_key=""),
                name="one_run_per_idempotency_key",
            ),
        ]
        indexes = [
            models.Index(fields=["status"], condition=Q(status="running"), name="running_runs"),
            models.Index(fields=["stopped_at"], condition=Q(status="failed"), name="failed_runs"),
            models.Index(fields=["parent"], condition=Q(parent__isnull=False), name="child_runs"),
            models.Index(fields=["root"], condition=Q(root__isnull=False), name="descendant_runs"),
            models.Index(
                fields=["started_at"], condition=Q(needs_summary=True), name="unsummarised"
            ),
        ]

    def __str__(self) -> str:
        return f"run {self.pk}"

    @property
    def outermost(self) -> "Run":
        """The run of the user's message: itself, unless it is a sub-agent's."""
        return self.root or self

    @property
    def outermost_id(self) -> uuid.UUID:
        return self.root_id or self.pk

    @property
    def conversation_path(self) -> str:
        """Empty once that is deleted. A sub-agent's own session has no page."""
        session = self.outermost.session
        if session.deleted_at:
            return ""
        return reverse("chat-conversation", args=[session.agent.slug, session.pk])

    @property
    def is_parked(self) -> bool:
        """It has not ended, and no process works on it until something wakes it."""
        return self.status in self.ACTIVE and self.stopped_at is not None

    @property
    def with_subagents(self) -> Q:
        """The test for the calls or steps of this outermost run, and of its sub-agents."""
        return Q(run=self) | Q(run__root=self)

    def shown_blocks(self) -> "list[Block]":
        """Its message and answers. The words of a fragment come again if the run was continued."""
        blocks, kind = sorted(self.blocks.all(), key=lambda block: block.pk), Block.Kind
        continued_at = max((b.pk for b in blocks if b.kind == kind.CONTINUED), default=0)
        return [
            block
            for block in blocks
            if block.kind in (kind.USER, kind.ASSISTANT)
            or (block.kind == kind.FRAGMENT and block.pk > continued_at)
        ]

    def conversation_so_far(self) -> "models.QuerySet[Block]":
        """Its session's blocks, without those of runs that were replaced before it began."""
        stood = Q(run__replaced_at=None) | Q(run__replaced_at__gt=self.started_at)
        return Block.objects.filter(stood, session=self.session_id)

    @property
    def version_key(self) -> VersionKey | None:
        return VersionKey(self.version.pk, self.version.digest) if self.version else None

    @property
    def version_number(self) -> int:
        """0 for a draft."""
        return self.version.number if self.version else 0


class FailedRun(Run):
    """Gives the page that continues runs a name and a permission of its own in the console."""

    class Meta:
        proxy = True
        default_permissions = ["view"]
        verbose_name = _("failed run")
        verbose_name_plural = _("failed runs")


class Block(models.Model):
    """One piece of a conversation. Blocks are appended and archived, never rewritten."""

    class Kind(models.TextChoices):
        USER = "user"
        ASSISTANT = "assistant"
        TOOL = "tool"
        PASSAGES = "passages"
        """What the knowledge bases gave for the message before it. The model gets them together."""
        FRAGMENT = "fragment"
        """An unfinished answer. The model sees it only if the token limit cut it off."""
        MISFIT = "misfit"
        """An answer that does not fit the output schema. Only the model sees it."""
        CONTINUED = "continued"
        """The run had failed, and someone had it go on from here."""
        CORRECTION = "correction"
        """What became known about a call after the model was given its result."""
        OMISSION = "omission"
        """The provider refused this run's content. Later requests carry this text instead."""
        SUMMARY = "summary"
        """Stands for older blocks, in what the model is sent. People see those blocks instead."""
        REPLACED = "replaced"
        """The user took this run back, and those after it. It tells the model of their writes."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="blocks")
    run = models.ForeignKey(Run, models.CASCADE, related_name="blocks")
    kind = models.CharField(max_length=12, choices=Kind)
    message_id = models.CharField(max_length=MAX_KEY_LENGTH)
    text = OutsideTextField(blank=True)
    data = ExactJSONField(null=True)
    """Of a message: `files`, `output_schema` and the `earlier` messages that its client sent.
    Of an answer: `reasoning`, `calls`, `is_json`, and the `echo` that its `origin` wants back.
    Of a result or a correction: `call` and `state`."""
    created_at = models.DateTimeField(default=timezone.now)
    archived_by = models.BigIntegerField(null=True)
    """The id of the summary, or of the `replaced` block, that took its place."""

    class Meta:
        db_table = "ac_agent_block"
        indexes = [
            # With its second column, SQLite prefers it to the index of all a session's blocks.
            models.Index(
                fields=["session", "archived_by"], condition=Q(archived_by=None), name="live_blocks"
            )
        ]

    def __str__(self) -> str:
        return f"{self.kind} block {self.pk}"


class TitleTask(Job):
    """A conversation that is to be named after its first run."""

    RETRY_WAITS_SECONDS = (60,)

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="+")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"title after run {self.pk}"

    def perform(self) -> None:
        from sessions.titles import give_title  # It imports the models.

        give_title(self.pk)


class TraceStep(models.Model):
    """One model call or tool call: how long it took and what it used."""

    class Kind(models.TextChoices):
        MODEL = "model", _("Model")
        TOOL = "tool", _("Tool")
        SUMMARY = "summary", _("Summary")

    run = models.ForeignKey(Run, models.CASCADE, related_name="steps")
    kind = models.CharField(max_length=12, choices=Kind)
    name = models.CharField(max_length=300)
    succeeded = models.BooleanField()
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField(default=timezone.now)
    input_tokens = models.BigIntegerField(null=True)
    cached_tokens = models.BigIntegerField(null=True)
    output_tokens = models.BigIntegerField(null=True)
    cost = models.DecimalField(max_digits=24, decimal_places=12, null=True)
    """Null when the price is unknown."""
    call = models.UUIDField(null=True)
    """Of a tool's step: the id of its call."""
    error = OutsideTextField(blank=True)
    """Why a model's attempt failed. It may quote the conversation."""
    details = ExactJSONField(null=True)
    """Names and figures, never content: see `sessions.tracing.notes`."""

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"
