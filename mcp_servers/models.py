import hashlib
from collections.abc import Iterable

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from config.core import exact_json
from config.core.fields import ExactJSONField, OutsideTextField, SecretField
from config.core.validators import validate_header_value, validate_http_address
from config.core.versioned import VersionedModel, history


class Transport(models.TextChoices):
    HTTP = "http", _("Streamable HTTP")
    PYTHON = "python", _("Python code")


class McpServer(VersionedModel):
    name = models.SlugField(
        _("name"),
        unique=True,
        help_text=_("Short, such as “ledger”. Versions and bundles refer to it, so it is final."),
    )
    description = models.CharField(_("description"), max_length=200, blank=True)
    transport = models.CharField(
        _("transport"), max_length=10, choices=Transport, default=Transport.HTTP
    )
    url = models.CharField(
        _("address"),
        max_length=500,
        validators=[validate_http_address],
        help_text=_("Its Streamable HTTP address, such as https://ledger.example/mcp."),
    )
    token = SecretField(
        _("bearer token"),
        blank=True,
        validators=[validate_header_value],
        help_text=_("Only if the server asks for one."),
    )
    online = models.BooleanField(
        _("online"), default=True, help_text=_("Calls to an offline server are denied.")
    )
    discovered_at = models.DateTimeField(_("tools last read"), null=True, editable=False)
    discovery_error = OutsideTextField(blank=True, editable=False)

    kept_elsewhere = ("discovered_at", "discovery_error")
    history = history(without=("token", *kept_elsewhere))

    class Meta:
        db_table = "ac_mcp_server"
        ordering = ["name"]
        verbose_name = _("MCP server")
        verbose_name_plural = _("MCP servers")

    def __str__(self) -> str:
        return self.name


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
    def key(self) -> str:
        """The name that rules, bundles and the API use: `ledger.pay`."""
        return f"{self.server.name}.{self.name}"


def definition_hash(description: str, input_schema: object) -> str:
    return hashlib.sha256(exact_json.canonical([description, input_schema])).hexdigest()
