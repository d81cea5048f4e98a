"""Django stores a whole request before it looks at it, so its size is checked on the way in."""

import re
from collections.abc import Awaitable, Callable
from typing import Any

from django.conf import settings

from agents.bundles.files import MAX_BUNDLE_MB, bundle_too_large
from config.core import exact_json
from config.core.archives import MB
from config.core.consumers import request_too_large
from config.core.errors import TooLarge
from mcp_servers.connectors.rest.documents import MAX_FILE_BYTES, openapi_too_large
from sessions.files.reading import file_too_large
from sessions.triggers.messages import MAX_DATA_BYTES, data_too_large
from skills.limits import source_limits

Application = Callable[[Any, Any, Any], Awaitable[None]]

BUNDLE_UPLOADS = ("/api/v1/bundles", "/admin/agents/agent/import/")
FILE_UPLOADS = ("/api/v1/files", "/chat/files/upload")
SKILL_UPLOADS = ("/api/v1/skills/upload", "/admin/skills/skill/upload/")
KNOWLEDGE_UPLOADS = re.compile(
    r"/api/v1/knowledge-bases/[-\w]+/revisions|/admin/agents/knowledgebase/\d+/upload/"
)
OPENAPI_UPLOADS = re.compile(
    r"/api/v1/servers/[-\w]+/openapi|/admin/mcp_servers/mcpserver/\d+/openapi/"
)
DELIVERIES = "/api/v1/hooks/"
FORM_BYTES = MB
"""Room for the form around a file."""


def _limit_of(path: str) -> tuple[int, Callable[[], TooLarge]]:
    if path in BUNDLE_UPLOADS:
        return MAX_BUNDLE_MB * MB + FORM_BYTES, bundle_too_large
    if OPENAPI_UPLOADS.fullmatch(path):
        return MAX_FILE_BYTES + FORM_BYTES, openapi_too_large
    if path in SKILL_UPLOADS:
        return source_limits().size + FORM_BYTES, source_limits().too_large
    if KNOWLEDGE_UPLOADS.fullmatch(path) or path in FILE_UPLOADS:
        return settings.MAX_UPLOAD_BYTES + FORM_BYTES, file_too_large
    if path.startswith(DELIVERIES):
        return MAX_DATA_BYTES, data_too_large
    return settings.MAX_REQUEST_BYTES, request_too_large


def with_body_limit(application: Application) -> Any:
    async def limited(scope: Any, receive: Any, send: Any) -> None:
        room, too_large = _limit_of(scope["path"])

        async def counting_receive() -> Any:
            nonlocal room
            message = await receive()
            room -= len(message.get("body", b""))
            if room >= 0:
                return message
            headers = [(b"content-type", b"application/json")]
            await send({"type": "http.response.start", "status": 413, "headers": headers})
            refusal = too_large()
            await send({"type": "http.response.body", "body": exact_json.encode(refusal.as_json())})
            return {"type": "http.disconnect"}

        await application(scope, counting_receive, send)

    return limited
