import hashlib
import uuid
from dataclasses import asdict
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.gate import Decision
from agents.models import Agent
from agents.rules.sign_off import DEFAULT_EXPIRY_MINUTES, Demand, Mode, Signers
from config.core import exact_json
from config.core.fields import ExactJSONField, OutsideTextField
from sessions.models.run import Run, protect_unless_rehearsal


class ToolCall(models.Model):
    """A call that a model proposed. Its tool and arguments never change.

    An approval is a call that needed a person, and has the same id.
    """

    class State(models.TextChoices):
        PENDING = "pending", _("Waiting for approval")
        APPROVED = "approved", _("Approved")
        SENDING = "sending", _("Sending")
        RUNNING = "running", _("Under way")
        SUCCEEDED = "succeeded", _("Done")
        FAILED = "failed", _("Failed")
        UNKNOWN = "unknown", _("Outcome unknown")
        REJECTED = "rejected", _("Rejected")
        EXPIRED = "expired", _("Expired")
        WITHDRAWN = "withdrawn", _("Withdrawn")
        DENIED = "denied", _("Denied")
        RETURNED = "returned", _("Returned for a re-check")
        SIMULATED = "simulated", _("Simulated")

    class Review(models.TextChoices):
        """What became of the result of a call in `after` mode."""

        PENDING = "pending", _("Waiting for review")
        ACCEPTED = "accepted", _("Accepted")
        WITHHELD = "withheld", _("Withheld")
        EXPIRED = "expired", _("Withheld: nobody reviewed it in time")

    OPEN_STATES = (State.PENDING, State.APPROVED, State.SENDING, State.RUNNING, State.UNKNOWN)
    NEVER_LEFT = Q(state=State.FAILED, result="", recorded_by=None)
    ENDED = ~Q(state__in=OPEN_STATES) & ~Q(review=Review.PENDING)
    WAITS_FOR_SIGNATURES = Q(state=State.PENDING) | Q(review=Review.PENDING)
    WAITS_FOR_PERSON = WAITS_FOR_SIGNATURES | Q(state=State.UNKNOWN)
    CAN_BE_TAKEN_BACK = WAITS_FOR_SIGNATURES | Q(state=State.APPROVED)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    run = models.ForeignKey(Run, protect_unless_rehearsal, related_name="calls")
    agent = models.ForeignKey(Agent, protect_unless_rehearsal, related_name="calls", db_index=False)
    requester = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, related_name="calls", db_index=False
    )
    turn = models.CharField(max_length=36)
    """The message id of the answer that proposed it. Calls of one turn are a batch."""
    position = models.PositiveIntegerField()
    batch = models.ForeignKey(
        "agent_sessions.Batch", models.CASCADE, null=True, related_name="rows", db_index=False
    )
    """Set if it is a row of a query. The model hears of it only in the batch's summary."""
    row_number = models.PositiveIntegerField(null=True)
    """In the user's file, if the query gave `source_row`. Otherwise in the query's result."""
    tool = models.CharField(max_length=300)
    arguments = ExactJSONField()
    fingerprint = models.CharField(max_length=64, blank=True)
    """The same for equal calls, from whichever agent."""
    business_key = models.CharField(max_length=64, blank=True)
    """The same for writes of one tool that are about the same thing, such as one invoice."""
    facts = ExactJSONField(null=True)
    """What the system of record said: each with `name`, `label`, `binding` and, unless it could
    not be read, `value`. `was` is what approvers had seen, if it has changed since."""
    batch_figures = ExactJSONField(null=True)
    """For rules: the count and totals of its turn's calls of this tool, if there are several."""
    earlier_cases = ExactJSONField(null=True)
    """The cases on its subject that were open when it was proposed."""
    server_url = models.CharField(max_length=500, blank=True)
    definition_hash = models.CharField(max_length=64, blank=True)
    is_write = models.BooleanField(default=False)
    rehearsal = models.BooleanField(default=False)

    mode = models.CharField(max_length=10, choices=Mode, default=Mode.DENY)
    layer = models.PositiveSmallIntegerField(default=0)
    """Of the gate. 0: a malformed call, or one to a built-in tool, which never reach it."""
    reason = OutsideTextField(blank=True)
    signers = ExactJSONField(default=list)
    expires_in_minutes = models.PositiveIntegerField(default=DEFAULT_EXPIRY_MINUTES)

    state = models.CharField(max_length=12, choices=State)
    review = models.CharField(max_length=12, choices=Review, blank=True)
    result = OutsideTextField(blank=True)
    """The tool's own words. In `after` mode, show them only to reviewers until accepted."""
    output = ExactJSONField(null=True)
    """What a built-in tool gives pages to show, beside its result."""
    explanation = OutsideTextField(blank=True)
    """Our words, or a person's, on how the call ended."""
    recorded_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False
    )
    """Who recorded the outcome, if it was unknown."""
    answered = models.BooleanField(default=False)
    """Whether the conversation holds this call's result."""

    created_at = models.DateTimeField(default=timezone.now)
    asked_at = models.DateTimeField(null=True)
    """When a person was first needed."""
    expires_at = models.DateTimeField(null=True)
    """Set only while it waits for signatures."""
    sent_at = models.DateTimeField(null=True)
    send_deadline = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["turn"], condition=Q(asked_at__isnull=False), name="batches"),
            models.Index(fields=["fingerprint"], condition=Q(is_write=True), name="equal_writes"),
            models.Index(fields=["business_key"], condition=Q(is_write=True), name="same_keys"),
            models.Index(
                fields=["batch", "answered"], condition=Q(batch__isnull=False), name="batch_rows"
            ),
            models.Index(fields=["agent"], condition=Q(state="unknown"), name="unknown_outcomes"),
            models.Index(fields=["agent", "tool", "sent_at"], name="calls_toward_caps"),
            models.Index(
                fields=["requester", "asked_at"],
                condition=Q(asked_at__isnull=False),
                name="approvals_of_requester",
            ),
            models.Index(
                fields=["expires_at"], condition=Q(expires_at__isnull=False), name="open_approvals"
            ),
        ]

    def __str__(self) -> str:
        return self.tool

    @property
    def decision(self) -> Decision:
        signers = tuple(Signers(**signers) for signers in self.signers)
        demand = Demand(Mode(self.mode), signers, self.expires_in_minutes)
        return Decision(demand, self.layer, self.reason)

    def adopt(self, decision: Decision) -> None:
        self.mode, self.layer, self.reason = decision.mode, decision.layer, decision.reason
        self.signers = [asdict(signers) for signers in decision.demand.signers]
        self.expires_in_minutes = decision.demand.expires_in_minutes

    @property
    def signing_groups(self) -> list[str]:
        """The names of all that may sign, now or after an escalation."""
        needed = self.decision.demand.signers
        return [name for each in needed for name in (each.group, each.escalate_to) if name]

    @property
    def number(self) -> int:
        """By which people tell the calls of one turn apart."""
        return self.row_number or self.position + 1

    @property
    def waits_for_signatures(self) -> bool:
        return self.state == self.State.PENDING or self.review == self.Review.PENDING

    @property
    def waits_for_person(self) -> bool:
        return self.waits_for_signatures or self.state == self.State.UNKNOWN

    @property
    def has_ended(self) -> bool:
        return self.state not in self.OPEN_STATES and self.review != self.Review.PENDING

    @property
    def has_expired(self) -> bool:
        return self.state == self.State.EXPIRED or self.review == self.Review.EXPIRED

    @property
    def is_withheld(self) -> bool:
        return self.review in (self.Review.WITHHELD, self.Review.EXPIRED)

    @property
    def standing(self) -> str:
        """Its state, or that of its review, in words."""
        return str(self.get_review_display() if self.review else self.get_state_display())

    @property
    def released_result(self) -> str | None:
        """What the requester and the model may see of the tool's answer."""
        is_held = self.mode == Mode.AFTER and self.review != self.Review.ACCEPTED
        return None if is_held else self.result or None

    @property
    def fact_values(self) -> dict[str, Any]:
        return {fact["name"]: fact["value"] for fact in self.facts or () if "value" in fact}

    @property
    def changed_facts_token(self) -> str:
        """Set once binding facts have changed. An approval must quote it, to show it is fresh."""
        changes = [fact for fact in self.facts or () if "was" in fact]
        return hashlib.sha256(exact_json.encode(changes)).hexdigest()[:16] if changes else ""

    def minutes_waited(self, now: datetime) -> float:
        return (now - self.asked_at).total_seconds() / 60 if self.asked_at else 0


class ApproverGroup(models.Model):
    """Puts an approval in a group's inbox, from `opens_at` on."""

    call = models.ForeignKey(
        ToolCall, models.CASCADE, related_name="approver_groups", db_index=False
    )
    name = models.CharField(max_length=150, db_index=True)
    opens_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["call", "name"], name="one_row_per_group")]

    def __str__(self) -> str:
        return self.name


class Signature(models.Model):
    call = models.ForeignKey(ToolCall, models.PROTECT, related_name="signatures", db_index=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="signatures")
    approves = models.BooleanField()
    reason = OutsideTextField(blank=True)
    groups = ExactJSONField()
    """Those that the signer held at the time."""
    accepts_duplicate = models.BooleanField(default=False)
    """The signer was told that a write with this business key had been made, and gave a reason."""
    signed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["call", "user"], name="one_signature_per_person")
        ]

    def __str__(self) -> str:
        return f"{self.user} on {self.call}"
