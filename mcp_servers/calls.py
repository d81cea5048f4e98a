"""What goes to a tool server and what comes back. It imports no SDK, which is slow to load."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from config.accounts.caller import Caller
from config.core import exact_json
from mcp_servers.commands import command_line, read_variables
from mcp_servers.models import PERSONAL_OAUTH, Authentication, McpServer, Transport, definition_hash


@dataclass(frozen=True, slots=True)
class OAuthClient:
    issuer: str
    client_id: str
    scopes: tuple[str, ...]
    secret: str = field(repr=False)

    @classmethod
    def of(cls, server: McpServer) -> "OAuthClient":
        scopes = tuple(sorted(server.oauth_scopes.split()))
        return cls(server.oauth_issuer, server.oauth_client_id, scopes, server.oauth_client_secret)


@dataclass(frozen=True, slots=True)
class Endpoint:
    """How to reach a server. Connections are kept by it, so any change makes a new one."""

    name: str
    url: str
    token: str = field(default="", repr=False)
    transport: str = Transport.HTTP
    authentication: str = Authentication.SECRET
    token_header: str = ""
    command: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    max_concurrent_calls: int = 32
    oauth: OAuthClient | None = None

    @classmethod
    def of(cls, server: McpServer) -> "Endpoint":
        return cls(
            name=server.name,
            url=server.url,
            token=server.token,
            transport=server.transport,
            authentication=server.authentication,
            token_header=server.token_header,
            command=command_line(server.command),
            variables=tuple(read_variables(server.command, server.variables).items()),
            max_concurrent_calls=server.max_concurrent_calls,
            oauth=OAuthClient.of(server) if server.uses_oauth else None,
        )

    @property
    def has_token_per_user(self) -> bool:
        return bool(self.oauth) and self.authentication in PERSONAL_OAUTH

    @property
    def needs_grant(self) -> bool:
        return bool(self.oauth) and self.authentication == Authentication.USER_GRANT

    @property
    def oauth_setup(self) -> str:
        """Changes with anything that a token was issued for. A new client secret keeps it."""
        client = self.oauth and (self.oauth.issuer, self.oauth.client_id, self.oauth.scopes)
        facts = [self.name, self.url, str(self.authentication), client]
        return hashlib.sha256(exact_json.encode(facts)).hexdigest()

    @property
    def address(self) -> str:
        """Where its calls go."""
        return " ".join(self.command)[-500:] if self.transport == Transport.STDIO else self.url

    @property
    def breaker_subject(self) -> str:
        return f"server:{self.name}"


OnProgress = Callable[[float, float | None, str | None], None]
"""Called with how far a tool has come, of how much, and its message."""


@dataclass(frozen=True, slots=True)
class ToolRequest:
    endpoint: Endpoint
    tool: str
    arguments: dict[str, Any]
    only_once: bool
    """True of every write, and of any call that a person signs."""
    caller: Caller
    approvers: tuple[str, ...]
    identity: str = field(repr=False)
    idempotency_key: str
    send_by: float
    """Seconds since the epoch. After this, the request no longer leaves."""
    header_schema: dict[str, Any] | None = None
    """The tool's schema, if it asks for some arguments to be repeated in headers."""
    operation: dict[str, Any] | None = None
    """Of a connector's tool: the request or statement behind it."""
    traceparent: str = ""

    @property
    def trace_context(self) -> dict[str, str]:
        return {"traceparent": self.traceparent} if self.traceparent else {}


class Outcome(Enum):
    SUCCEEDED = "succeeded"
    REFUSED = "refused"
    """The tool or its server said no."""
    NOT_SENT = "not_sent"
    NO_ANSWER = "no_answer"
    """The tool may or may not have run."""


@dataclass(frozen=True, slots=True)
class ToolReply:
    outcome: Outcome
    text: str
    server_is_down: bool = False
    """The fault is the whole server's, not this call's or this user's."""
    must_connect: bool = False
    """It was not sent because the user has no grant that the server takes."""
    retry_after: str = ""
    """The server's Retry-After header."""
    is_forbidden: bool = False
    """It refused the caller, whatever was asked for."""


@dataclass(frozen=True, slots=True)
class ToolDefinition:
    name: str
    description: str
    input_schema: dict[str, Any]
    read_only_hint: bool
    output_schema: dict[str, Any] | None = None

    @property
    def hash(self) -> str:
        return definition_hash(self.description, self.input_schema)


@dataclass(frozen=True, slots=True)
class Rejection:
    """A 401 or 403, and its WWW-Authenticate header."""

    status: int
    challenge: str


class ServerUnreachable(Exception):
    """Its message says why, in a few words."""

    def __init__(
        self, why: str, *, is_down: bool = True, rejection: Rejection | None = None
    ) -> None:
        super().__init__(why)
        self.is_down = is_down
        self.rejection = rejection


class NotConnected(ServerUnreachable):
    def __init__(self) -> None:
        super().__init__("it answers only to a user who has connected an account", is_down=False)
