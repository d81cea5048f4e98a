"""What agent.yaml and tools.json may hold. None means that the bundle does not say."""

from typing import Annotated, Any, Literal, Self

from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext as _
from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, StrictInt, model_validator

from agents.behaviour import Compaction, Masking, Memory, MiddlewareNames
from agents.bundles.page import WrittenPage
from agents.models import Agent, LanguageModel
from agents.rules.caps import CapSpec
from agents.rules.rule import Rule
from agents.rules.sign_off import SignOff
from config.core.shapes import ExactNumber, Frozen
from mcp_servers.lookups import MAX_LOOKUPS, BusinessKey, LookupSpec
from mcp_servers.models import Authentication, Effect, McpServer, Tool, Transport

EVERYONE = "everyone"
MAX_SERVERS = 50
PLAIN_DRAFT_KEYS = {
    "name",
    "description",
    "max_steps",
    "timeout_seconds",
    "requires_review",
    "calculator",
    "output_schema",
    "plan_mode",
}
"""These have the same name and value in agent.yaml, in a snapshot and on an Agent."""
MODEL_OPTIONS = (
    *("stall_seconds", "total_seconds", "retries", "tool_choice", "parallel_tool_calls"),
    *("prompt_caching", "extra_body", "cached_input_price", "cache_write_price", "context_window"),
)
"""These have the same name and value in agent.yaml and on a LanguageModel."""
CONNECTION_KEYS = {"transport", "authentication", "token_header", "max_concurrent_calls"}
CONNECTION_KEYS |= {"oauth_issuer", "oauth_client_id", "oauth_scopes"}
"""These have the same name and value in agent.yaml and on an McpServer."""
LOCAL_TRANSPORTS = (Transport.PYTHON, Transport.STDIO)


def check_as_column(model: type[models.Model], name: str, value: Any) -> Any:
    """A bundle may hold exactly what the console's form accepts."""
    column: Any = model._meta.get_field(name)
    try:
        column.clean(value, None)
    except ValidationError as error:
        raise ValueError(" ".join(error.messages)) from None
    # Django leaves the length of a text column to forms.
    if column.max_length and len(value) > column.max_length:
        raise ValueError(_("It is longer than %d characters.") % column.max_length)
    return value


def _like(model: type[models.Model], name: str) -> AfterValidator:
    return AfterValidator(lambda value: check_as_column(model, name, value))


def _default(name: str) -> Any:
    column: Any = Agent._meta.get_field(name)
    return column.default


def _mode_alone(value: Any) -> Any:
    return {"mode": value} if isinstance(value, str) else value


def _audience(value: Any) -> Any:
    if value == EVERYONE:
        return [EVERYONE]
    if not isinstance(value, list) or EVERYONE in value:
        raise ValueError(_("Write everyone, or a list of groups such as [finance, treasury]."))
    return value


def _one_per_line(prompts: tuple[str, ...]) -> tuple[str, ...]:
    prompts = tuple(filter(None, (" ".join(prompt.splitlines()).strip() for prompt in prompts)))
    check_as_column(Agent, "starter_prompts", "\n".join(prompts))
    return prompts


KeyVariable = Annotated[str, _like(LanguageModel, "api_key_env")]
ServerName = Annotated[str, _like(McpServer, "name")]
ServerAddress = Annotated[str, Field(min_length=1), _like(McpServer, "url")]
GroupName = Annotated[str, _like(Group, "name")]
Audience = Annotated[frozenset[GroupName], BeforeValidator(_audience)]
"""Names of groups, or EVERYONE alone."""


class ModelEntry(Frozen):
    name: Annotated[str, _like(LanguageModel, "name")]
    model: Annotated[str, _like(LanguageModel, "model")] | None = None
    api_base: Annotated[str, _like(LanguageModel, "api_base")] | None = None
    api_key_env: KeyVariable | None = None
    timeout: Annotated[StrictInt, _like(LanguageModel, "timeout_seconds")] | None = None
    input_price: Annotated[ExactNumber, _like(LanguageModel, "input_price")] | None = None
    output_price: Annotated[ExactNumber, _like(LanguageModel, "output_price")] | None = None
    cached_input_price: (
        Annotated[ExactNumber, _like(LanguageModel, "cached_input_price")] | None
    ) = None
    cache_write_price: Annotated[ExactNumber, _like(LanguageModel, "cache_write_price")] | None = (
        None
    )
    context_window: Annotated[StrictInt, _like(LanguageModel, "context_window")] | None = None
    stall_seconds: Annotated[StrictInt, _like(LanguageModel, "stall_seconds")] | None = None
    total_seconds: Annotated[StrictInt, _like(LanguageModel, "total_seconds")] | None = None
    retries: Annotated[StrictInt, _like(LanguageModel, "retries")] | None = None
    tool_choice: Annotated[str, _like(LanguageModel, "tool_choice")] | None = None
    prompt_caching: Annotated[str, _like(LanguageModel, "prompt_caching")] | None = None
    extra_body: Annotated[dict[str, Any], _like(LanguageModel, "extra_body")] | None = None
    parallel_tool_calls: StrictBool | None = None
    temperature: Annotated[ExactNumber, _like(Agent, "temperature")] | None = None
    top_p: Annotated[ExactNumber, _like(Agent, "top_p")] | None = None
    max_tokens: Annotated[StrictInt, _like(Agent, "max_tokens")] = _default("max_tokens")


class ToolEntry(Frozen):
    effect: Effect | None = None
    timeout: Annotated[StrictInt, _like(Tool, "timeout_seconds")] | None = None
    case_key: Annotated[str, _like(Tool, "case_key")] | None = None
    approval: Annotated[SignOff | None, BeforeValidator(_mode_alone)] = None
    sql: dict[str, Any] | None = None
    """A SqlTool without its name."""
    business_key: BusinessKey | None = None
    facts: Annotated[tuple[LookupSpec, ...], Field(max_length=MAX_LOOKUPS)] | None = None
    bind: StrictBool = True
    """False for a tool that only the catalogue needs, such as the read behind a fact."""

    @model_validator(mode="after")
    def _approves_what_it_binds(self) -> Self:
        if self.approval and not self.bind:
            raise ValueError(
                _("A tool with bind: false is not the agent's, so it has no approval.")
            )
        return self


class ServerEntry(Frozen):
    name: ServerName
    description: Annotated[str, _like(McpServer, "description")] | None = None
    transport: Transport | None = None
    url: ServerAddress | None = None
    authentication: Authentication | None = None
    token_env: KeyVariable | None = None
    token_header: Annotated[str, _like(McpServer, "token_header")] | None = None
    oauth_issuer: Annotated[str, _like(McpServer, "oauth_issuer")] | None = None
    oauth_client_id: Annotated[str, _like(McpServer, "oauth_client_id")] | None = None
    oauth_scopes: Annotated[str, _like(McpServer, "oauth_scopes")] | None = None
    max_concurrent_calls: Annotated[StrictInt, _like(McpServer, "max_concurrent_calls")] | None = (
        None
    )
    tools: dict[str, ToolEntry] | None = None
    """None binds every tool that the server offers."""
    openapi: str | None = Field(None, min_length=1)
    fixed: dict[str, str] | None = None
    """Values for parameters of the OpenAPI file, which then are no arguments."""
    definitions: str | None = Field(None, min_length=1)
    """A file of REST tools, as an export writes it."""

    @model_validator(mode="after")
    def _names_one_file(self) -> Self:
        if self.openapi and self.definitions:
            raise ValueError(_("Name either an openapi or a definitions file."))
        if self.fixed and not self.openapi:
            raise ValueError(_("Fixed values belong to an openapi file."))
        return self

    @property
    def file(self) -> str:
        return self.openapi or self.definitions or ""


class AgentFile(Frozen):
    slug: Annotated[str, _like(Agent, "slug")]
    name: Annotated[str, _like(Agent, "name")]
    description: Annotated[str, _like(Agent, "description")] = ""
    starter_prompts: Annotated[tuple[str, ...], AfterValidator(_one_per_line)] = ()
    audience: Audience | None = None
    owner_group: GroupName | None = None
    requires_review: StrictBool = _default("requires_review")
    output_schema: Annotated[dict[str, Any], _like(Agent, "output_schema")] | None = None
    calculator: StrictBool = _default("calculator")
    model: ModelEntry
    max_steps: Annotated[StrictInt, _like(Agent, "max_steps")] = _default("max_steps")
    timeout_seconds: Annotated[StrictInt, _like(Agent, "timeout_seconds")] = _default(
        "timeout_seconds"
    )
    compaction: Compaction = Compaction()
    memory: Memory = Memory()
    plan_mode: StrictBool = _default("plan_mode")
    masking: Masking = ()
    middleware: MiddlewareNames = ()
    mcp_servers: tuple[ServerEntry, ...] = Field((), max_length=MAX_SERVERS)
    approval_rules: tuple[Rule, ...] = ()
    caps: tuple[CapSpec, ...] = ()
    page: WrittenPage = ()


class ListedServer(Frozen):
    url: ServerAddress
    type: Literal["http", "streamable-http", "streamableHttp"] = "http"


class ToolsFile(Frozen):
    servers: dict[ServerName, ListedServer] = Field(alias="mcpServers", max_length=MAX_SERVERS)
