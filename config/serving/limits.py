"""Django stores a whole request before it looks at it, so its size is checked on the way in."""

from collections.abc import Awaitable, Callable
from typing import Any

from django.conf import settings

from agents.bundles.files import MAX_BUNDLE_MB, MB, bundle_too_large
from config.core import exact_json
from config.core.consumers import request_too_large

Application = Callable[[Any, Any, Any], Awaitable[None]]

BUNDLE_UPLOADS = ("/api/v1/bundles", "/admin/agents/agent/import/")
MAX_UPLOAD_BYTES = (MAX_BUNDLE_MB + 1) * MB  # With room for the form around the file.


def with_body_limit(application: Application) -> Any:
    async def limited(scope: Any, receive: Any, send: Any) -> None:
        is_upload = scope["path"] in BUNDLE_UPLOADS
        room = MAX_UPLOAD_BYTES if is_upload else settings.MAX_REQUEST_BYTES

        async def counting_receive() -> Any:
            nonlocal room
            message = await receive()
            room -= len(message.get("body", b""))
            if room >= 0:
                return message
            headers = [(b"content-type", b"application/json")]
            await send({"type": "http.response.start", "status": 413, "headers": headers})
            refusal = bundle_too_large() if is_upload else request_too_large()
            await send({"type": "http.response.body", "body": exact_json.encode(refusal.as_json())})
            return {"type": "http.disconnect"}

        await application(scope, counting_receive, send)

    return limited
