from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from config.core.fields import OutsideTextField, SecretField
from config.core.validators import (
    validate_header_name,
    validate_header_value,
    validate_http_address,
)
from config.core.versioned import VersionedModel, history
from mcp_servers.addresses import (
    validate_address,
    validate_base_address,
    validate_database_address,
    validate_no_secret_in_query,
)
from mcp_servers.commands import validate_command
from mcp_servers.oauth.checks import validate_client, validate_scopes


class Transport(models.TextChoices):
    HTTP = "http", _("Streamable HTTP")
    SSE = "sse", _("SSE (the older HTTP transport)")
    STDIO = "stdio", _("A program on this host (stdio)")
    PYTHON = "python", _("Python code")
    REST = "rest", _("A REST API")
    SQL = "sql", _("A SQL database, read-only")


CONNECTORS = (Transport.REST, Transport.SQL)
"""Systems that speak no MCP. An integrator defines their tools."""

OVER_HTTP = (Transport.HTTP, Transport.SSE, Transport.REST)


class Authentication(models.TextChoices):
    NONE = "none", _("None")
    SECRET = "secret", _("A stored secret, if one is entered")
    IDENTITY = "identity", _("The caller's signed identity, as a bearer token")
    CLIENT_CREDENTIALS = "client_credentials", _("OAuth: one token for all (client credentials)")
    TOKEN_EXCHANGE = "token_exchange", _("OAuth: the caller's identity, exchanged for a token")
    USER_GRANT = "user_grant", _("OAuth: each user connects their own account")


PERSONAL_OAUTH = (Authentication.TOKEN_EXCHANGE, Authentication.USER_GRANT)
OAUTH = (Authentication.CLIENT_CREDENTIALS, *PERSONAL_OAUTH)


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
        blank=True,
        validators=[validate_address, validate_no_secret_in_query],
        help_text=_("Such as https://ledger.example/mcp."),
    )
    command = models.CharField(
        _("command"), max_length=100, blank=True, help_text=_("One that the settings list.")
    )
    variables = SecretField(
        _("environment variables"), blank=True, help_text=_("NAME=value, separated by spaces.")
    )
    authentication = models.CharField(
        _("authentication"), max_length=20, choices=Authentication, default=Authentication.SECRET
    )
    token = SecretField(
        _("secret"),
        blank=True,
        validators=[validate_header_value],
        help_text=_("Only if the server asks for one."),
    )
    token_header = models.CharField(
        _("its header"),
        max_length=100,
        blank=True,
        validators=[validate_header_name],
        help_text=_("Such as X-API-Key. Left empty, the secret is sent as a bearer token."),
    )
    oauth_issuer = models.CharField(
        _("issuer"),
        max_length=500,
        blank=True,
        validators=[validate_http_address],
        help_text=_("The authorization server, such as https://login.example."),
    )
    oauth_client_id = models.CharField(
        _("client ID"),
        max_length=500,
        blank=True,
        validators=[validate_header_value],
        help_text=_("As registered with the issuer."),
    )
    oauth_client_secret = SecretField(
        _("client secret"),
        blank=True,
        validators=[validate_header_value],
        help_text=_("It goes only to the issuer."),
    )
    oauth_scopes = models.CharField(
        _("scopes"),
        max_length=1000,
        blank=True,
        validators=[validate_scopes],
        help_text=_("Separated by spaces. Leave empty for the defaults."),
    )
    max_concurrent_calls = models.PositiveIntegerField(
        _("calls at once"),
        default=32,
        validators=[MinValueValidator(1), MaxValueValidator(10_000)],
        help_text=_("For each web process. Further calls wait for their turn."),
    )
    online = models.BooleanField(
        _("online"), default=True, help_text=_("Calls to an offline server are denied.")
    )
    discovered_at = models.DateTimeField(_("tools last read"), null=True, editable=False)
    discovery_error = OutsideTextField(blank=True, editable=False)
    checked_at = models.DateTimeField(_("last checked"), null=True, editable=False)

    kept_elsewhere = ("discovered_at", "discovery_error", "checked_at")
    history = history(without=("token", "variables", "oauth_client_secret", *kept_elsewhere))

    class Meta:
        db_table = "ac_mcp_server"
        ordering = ["name"]
        verbose_name = _("MCP server")
        verbose_name_plural = _("MCP servers")

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        super().clean()
        if self.transport == Transport.STDIO:
            validate_command(self.command, self.variables)
        elif self.transport != Transport.PYTHON and not self.url:
            raise ValidationError({"url": _("Enter the server's address.")})
        elif self.transport != Transport.PYTHON:
            self._check_address_fits()
        self._check_kind_stays()
        if self.uses_oauth:
            validate_client(self, may_register=self.authentication == Authentication.USER_GRANT)

    def _check_kind_stays(self) -> None:
        """Its tools were listed or defined for one kind of system, and mean nothing to another."""
        others = McpServer.objects.filter(pk=self.pk, tools__isnull=False)
        others = others.exclude(transport=self.transport)
        if (others if self.is_connector else others.filter(transport__in=CONNECTORS)).exists():
            message = _("It has tools of another kind. Add a new server instead.")
            raise ValidationError({"transport": message})

    def _check_address_fits(self) -> None:
        try:
            validate_address(self.url)
        except ValidationError:
            return  # The field has said so.
        try:
            if self.transport == Transport.SQL:
                validate_database_address(self.url)
            elif self.transport == Transport.REST:
                validate_base_address(self.url)
            else:
                validate_http_address(self.url)
        except ValidationError as error:
            raise ValidationError({"url": error}) from None

    @property
    def uses_oauth(self) -> bool:
        return self.authentication in OAUTH and self.transport in OVER_HTTP

    @property
    def is_connector(self) -> bool:
        return self.transport in CONNECTORS

    def destination(self) -> object:
        address = (self.command,) if self.transport == Transport.STDIO else self.url
        return address, self.oauth_issuer
