"""Requests for access, and the tools that only some people may call. All of it is live."""

from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from agents.models.agent import Agent
from agents.models.business import ObjectKind
from config.accounts.caller import Caller
from config.accounts.roles import INTEGRATORS
from config.core.fields import ExactJSONField
from config.core.versioned import VersionedModel, history
from mcp_servers.models import Tool

MAX_REASON_LENGTH = 1000


class ToolRestriction(VersionedModel):
    """Only these people may call the tool, whichever agent they use."""

    tool = models.OneToOneField(
        Tool, models.CASCADE, related_name="restriction", verbose_name=_("tool")
    )
    groups = models.ManyToManyField(
        Group, blank=True, related_name="callable_tools", verbose_name=_("groups")
    )
    people = models.ManyToManyField(
        settings.AUTH_USER_MODEL,
        blank=True,
        related_name="callable_tools",
        verbose_name=_("people"),
    )
    requestable = models.BooleanField(
        _("others may ask for access"), default=False, help_text=_("Integrators decide.")
    )

    history = history()

    class Meta:
        ordering = ["pk"]
        verbose_name = _("restricted tool")
        verbose_name_plural = _("restricted tools")

    def __str__(self) -> str:
        return str(self.tool)


class Topic(models.TextChoices):
    """Each is also the name of a request's link to its subject."""

    AGENT = "agent", _("Agent")
    KIND = "kind", _("Values")
    TOOL = "tool", _("Tool")


class AccessRequest(models.Model):
    """Once granted, it is the grant. Nothing changes the row when its end comes."""

    class State(models.TextChoices):
        PENDING = "pending", _("Waiting")
        GRANTED = "granted", _("Granted")
        DECLINED = "declined", _("Declined")
        WITHDRAWN = "withdrawn", _("Withdrawn")
        REVOKED = "revoked", _("Revoked")

    requester = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.CASCADE,
        related_name="access_requests",
        verbose_name=_("person"),
    )
    agent = models.ForeignKey(Agent, models.CASCADE, null=True, related_name="access_requests")
    kind = models.ForeignKey(ObjectKind, models.CASCADE, null=True, related_name="access_requests")
    tool = models.ForeignKey(Tool, models.CASCADE, null=True, related_name="access_requests")
    title = models.CharField(_("access to"), max_length=300)
    """As the requester saw it: an agent's draft may have another name."""
    codes = ExactJSONField(default=list)
    """As they were asked for. They need not exist, or asking would tell which do."""
    reason = models.CharField(_("reason"), max_length=MAX_REASON_LENGTH)
    requested_at = models.DateTimeField(_("asked"), auto_now_add=True)

    state = models.CharField(_("state"), max_length=10, choices=State, default=State.PENDING)
    decided_by = models.CharField(_("decided by"), max_length=200, blank=True)
    decided_at = models.DateTimeField(null=True)
    answer = models.CharField(max_length=MAX_REASON_LENGTH, blank=True)
    granted_codes = ExactJSONField(default=list)
    ends_at = models.DateTimeField(_("until"), null=True)

    class Meta:
        ordering = ["-pk"]
        indexes = [models.Index(fields=["state", "ends_at"])]
        constraints = [
            models.CheckConstraint(
                condition=Q(agent__isnull=False, kind=None, tool=None)
                | Q(agent=None, kind__isnull=False, tool=None)
                | Q(agent=None, kind=None, tool__isnull=False),
                name="access_request_has_one_subject",
            ),
            models.CheckConstraint(
                condition=~Q(state="granted", ends_at=None), name="granted_access_has_an_end"
            ),
        ]
        verbose_name = _("access request")
        verbose_name_plural = _("access requests")

    def __str__(self) -> str:
        return f"{self.requester}: {self.title}"

    @property
    def topic(self) -> Topic:
        return Topic.AGENT if self.agent_id else Topic.KIND if self.kind_id else Topic.TOOL

    @property
    def subject(self) -> Any:
        return getattr(self, self.topic)

    @property
    def subject_name(self) -> str:
        return self.agent.slug if self.agent else str(self.subject)

    @property
    def is_pending(self) -> bool:
        return self.state == self.State.PENDING

    @property
    def is_in_force(self) -> bool:
        is_granted = self.state == self.State.GRANTED
        return is_granted and self.ends_at is not None and timezone.now() < self.ends_at

    @property
    def has_ended(self) -> bool:
        return self.state == self.State.GRANTED and not self.is_in_force

    @property
    def standing(self) -> str:
        return str(pgettext_lazy("state", "Ended")) if self.has_ended else self.get_state_display()

    def is_owned_by(self, caller: Caller) -> bool:
        """Whether its subject is."""
        if self.tool_id:
            return caller.has_role(INTEGRATORS)
        return bool(self.subject.can_be_edited_by(caller))
