"""Django stores a whole request before it looks at it, so its size is checked on the way in."""

from collections.abc import Awaitable, Callable
from typing import Any

from django.conf import settings

from config.core import exact_json
from config.core.consumers import request_too_large

Application = Callable[[Any, Any, Any], Awaitable[None]]


def with_body_limit(application: Application) -> Any:
    async def limited(scope: Any, receive: Any, send: Any) -> None:
        size = 0

        async def counting_receive() -> Any:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size <= settings.MAX_REQUEST_BYTES:
                return message
            headers = [(b"content-type", b"application/json")]
            await send({"type": "http.response.start", "status": 413, "headers": headers})
            body = exact_json.encode(request_too_large().as_json())
            await send({"type": "http.response.body", "body": body})
            return {"type": "http.disconnect"}

        await application(scope, counting_receive, send)

    return limited
