from collections.abc import Collection

from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from agents.behaviour import Behaviour
from agents.models.language_model import LanguageModel
from agents.models.owned import OwnedModel, owner_field, owner_group_field
from agents.models.rules import SignOffFields
from agents.output_schemas import validate_output_schema
from agents.rules.sign_off import Mode
from config.accounts.caller import Caller
from config.core.checking import validate
from config.core.errors import Forbidden, Invalid
from config.core.fields import ExactJSONField
from config.core.versioned import history
from mcp_servers.models import Tool

MAX_PROMPT_LENGTH = 200_000


class Agent(OwnedModel):
    """The draft, and who may use the agent. Runs read `current_version`, never the draft."""

    name = models.CharField(_("name"), max_length=100)
    slug = models.SlugField(
        _("short name"), unique=True, help_text=_("Part of its addresses, so it is final.")
    )
    description = models.CharField(
        _("description"), max_length=300, blank=True, help_text=_("Shown to people in the chat.")
    )
    prompt = models.TextField(
        _("instructions"),
        max_length=MAX_PROMPT_LENGTH,
        help_text=_("What the agent is for and how it should work, in plain words."),
    )
    standing_notes = models.TextField(
        _("standing notes"),
        max_length=MAX_PROMPT_LENGTH,
        blank=True,
        help_text=_("Facts that the agent should know in every conversation."),
    )
    starter_prompts = models.TextField(
        _("suggested questions"),
        max_length=4000,
        blank=True,
        help_text=_("One per line. A new conversation offers them."),
    )
    output_schema = ExactJSONField(
        _("JSON Schema of the answer"),
        null=True,
        blank=True,
        validators=[validate_output_schema],
        help_text=_("For an agent that programs call: every answer is then JSON of this shape."),
    )

    model = models.ForeignKey(
        LanguageModel, models.PROTECT, related_name="agents", verbose_name=_("model")
    )
    temperature = models.FloatField(
        _("temperature"),
        null=True,
        blank=True,
        validators=[MinValueValidator(0), MaxValueValidator(2)],
    )
    top_p = models.FloatField(
        _("top p"), null=True, blank=True, validators=[MinValueValidator(0), MaxValueValidator(1)]
    )
    max_tokens = models.PositiveIntegerField(
        _("tokens per step"),
        default=8192,
        validators=[MinValueValidator(1), MaxValueValidator(1_000_000)],
        help_text=_("The most that the model may write in one step."),
    )
    max_steps = models.PositiveIntegerField(
        _("steps per run"),
        default=20,
        validators=[MinValueValidator(1), MaxValueValidator(200)],
        help_text=_("How often the model may be asked in answer to one message."),
    )
    timeout_seconds = models.PositiveIntegerField(
        _("seconds per run"),
        default=600,
        validators=[MinValueValidator(1), MaxValueValidator(86_400)],
        help_text=_("Time spent waiting for a person does not count."),
    )

    calculator = models.BooleanField(
        _("calculator"),
        default=False,
        help_text=_(
            "The model can have figures computed exactly. With a spreadsheet it always can."
        ),
    )

    plan_mode = models.BooleanField(
        _("plan mode"),
        default=False,
        help_text=_("It can only read until the user accepts its plan."),
    )
    compaction = ExactJSONField(_("compaction"), default=dict, blank=True)
    memory = ExactJSONField(_("memory"), default=dict, blank=True)
    masking = ExactJSONField(_("masking"), default=list, blank=True)
    middleware = ExactJSONField(_("middleware"), default=list, blank=True)
    """These four have the shapes that they have in a Snapshot."""

    requires_review = models.BooleanField(
        _("a second person reviews each version"),
        default=False,
        help_text=_("A change that loosens approval is reviewed in any case."),
    )

    owner = owner_field("owned_agents")
    owner_group = owner_group_field(
        "owned_agents", _("Operators in this group can edit the agent too.")
    )
    open_to_everyone = models.BooleanField(_("everyone who can sign in"), default=False)
    audience_groups = models.ManyToManyField(
        Group, blank=True, related_name="usable_agents", verbose_name=_("groups")
    )
    requestable = models.BooleanField(
        _("others may ask for access"),
        default=False,
        help_text=_("Everyone then sees its name and description in the chat. Its editors decide."),
    )

    current_version = models.ForeignKey(
        "agents.AgentVersion", models.PROTECT, null=True, editable=False, related_name="+"
    )

    kept_elsewhere = ("current_version",)
    history = history(without=kept_elsewhere)

    class Meta:
        db_table = "ac_agent_config"
        ordering = ["name", "slug"]
        verbose_name = _("agent")
        verbose_name_plural = _("agents")

    def __str__(self) -> str:
        return self.name

    def clean_fields(self, exclude: Collection[str] | None = None) -> None:
        """Not as validators of the columns: Django spares those every empty value."""
        super().clean_fields(exclude)
        for name in Behaviour.model_fields.keys() - (exclude or ()):
            try:
                validate(Behaviour, {name: getattr(self, name)})
            except Invalid as fault:
                raise ValidationError({name: fault.message}) from None

    @property
    def name_and_slug(self) -> str:
        """Two agents may have one name."""
        return f"{self.name} ({self.slug})"

    def require_editor(self, actor: Caller) -> None:
        if not self.can_be_edited_by(actor):
            raise Forbidden(_("Only its owners can edit the agent “%s”.") % self.slug)


class ToolBinding(SignOffFields):
    """A tool that the agent may call, and its setting for calls that no rule matches."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="tool_bindings")
    tool = models.ForeignKey(Tool, models.PROTECT, related_name="bindings", verbose_name=_("tool"))
    mode = models.CharField(
        _("approval"),
        max_length=10,
        blank=True,
        choices=[("", _("By the tool's effect")), *Mode.choices],
    )

    history = history()

    class Meta:
        db_table = "ac_agent_mcp"
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["agent", "tool"], name="one_binding_per_tool")
        ]
        verbose_name = _("tool")
        verbose_name_plural = _("tools")

    def __str__(self) -> str:
        return f"{self.agent.slug}: {self.tool}"
