from collections.abc import Iterable
from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from config.core import exact_json
from config.core.fields import ExactJSONField, OutsideTextField
from config.core.versioned import VersionedModel, history
from mcp_servers.lookups import LookupSpec
from mcp_servers.models.server import McpServer

OPERATION = "x-operation"
"""In the schema of a connector's tool: the request or statement behind it. It is kept there so
that versions pin it, and a change of it counts like any change of a definition."""


class Effect(models.TextChoices):
    UNCLASSIFIED = "unclassified", _("Not set (treated as a write)")
    READ = "read", _("Only reads")
    WRITE = "write", _("Writes")


class ToolQuerySet(models.QuerySet["Tool"]):
    def by_key(self, keys: Iterable[str]) -> dict[str, "Tool"]:
        """Those of the keys that exist."""
        wanted = set(keys)
        rows = self.filter(server__name__in={key.partition(".")[0] for key in wanted})
        return {tool.key: tool for tool in rows.select_related("server") if tool.key in wanted}


class Tool(VersionedModel):
    server = models.ForeignKey(
        McpServer, models.CASCADE, related_name="tools", verbose_name=_("server")
    )
    name = models.CharField(_("name"), max_length=200, editable=False)
    description = OutsideTextField(_("description"), blank=True, editable=False)
    input_schema = ExactJSONField(editable=False)
    changed_definition = ExactJSONField(null=True, editable=False)
    """The description and schema that the server now gives, until a person accepts them."""
    output_schema = ExactJSONField(null=True, editable=False)
    """The server's word on its results. It only helps to design cards, so nobody accepts it."""
    read_only_hint = models.BooleanField(default=False, editable=False)
    """The server's own claim. It suggests an effect and decides nothing."""
    listed = models.BooleanField(_("offered by the server"), default=True, editable=False)

    effect = models.CharField(
        _("effect"),
        max_length=20,
        choices=Effect,
        default=Effect.UNCLASSIFIED,
        help_text=_("Unless rules say otherwise, reads run at once and writes wait for approval."),
    )
    enabled = models.BooleanField(_("enabled"), default=True)
    timeout_seconds = models.PositiveIntegerField(
        _("time-out in seconds"),
        default=30,
        validators=[MinValueValidator(1), MaxValueValidator(3600)],
    )
    case_key = models.CharField(
        _("subject argument"),
        max_length=200,
        blank=True,
        help_text=_("The argument that says what a call is about, such as “payee”."),
    )

    business_key = ExactJSONField(
        _("business key"),
        default=list,
        blank=True,
        help_text=_("The arguments that identify a write, such as supplier and invoice number."),
    )

    objects = ToolQuerySet.as_manager()
    history = history()

    class Meta:
        ordering = ["server__name", "name"]
        constraints = [models.UniqueConstraint(fields=["server", "name"], name="one_tool_per_name")]
        verbose_name = _("tool")
        verbose_name_plural = _("tools")

    def __str__(self) -> str:
        return self.key

    @property
    def accepted_definition(self) -> dict[str, Any]:
        return {"description": self.description, "input_schema": self.input_schema}

    @property
    def offered_definition(self) -> dict[str, Any]:
        """What the server gives now, accepted or not."""
        return self.changed_definition or self.accepted_definition

    @property
    def accepted_hash(self) -> str:
        return definition_hash(**self.accepted_definition)

    @property
    def offered_hash(self) -> str:
        return definition_hash(**self.offered_definition)

    @property
    def key(self) -> str:
        """The name that rules, bundles and the API use: `ledger.pay`."""
        return f"{self.server.name}.{self.name}"


class FactLookup(VersionedModel):
    """A read whose answer approvers see beside each call of a write."""

    tool = models.ForeignKey(
        Tool, models.CASCADE, related_name="fact_lookups", verbose_name=_("write tool")
    )
    lookup = models.ForeignKey(Tool, models.PROTECT, related_name="+", verbose_name=_("read tool"))
    arguments = ExactJSONField(default=dict, blank=True)
    """For each argument of the read, the path of the write's argument that fills it."""
    facts = ExactJSONField(default=list)
    """A list of Fact."""

    history = history()

    class Meta:
        ordering = ["pk"]
        verbose_name = _("fact lookup")
        verbose_name_plural = _("fact lookups")

    def __str__(self) -> str:
        return f"{self.lookup} for {self.tool}"

    def as_spec(self) -> LookupSpec:
        return LookupSpec(tool=self.lookup.key, arguments=self.arguments, facts=self.facts)


def definition_hash(description: str, input_schema: object) -> str:
    return exact_json.digest([description, input_schema])
