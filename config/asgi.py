"""The ASGI application. Streams are routed ahead of Django's handler."""

import os
from typing import Any

from channels.routing import URLRouter
from django.core.asgi import get_asgi_application
from django.urls import re_path

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
django_application = get_asgi_application()

from config.core.health import health_routes  # noqa: E402
from config.serving import lifecycle  # noqa: E402
from config.serving.limits import with_body_limit  # noqa: E402
from sessions.approvals.inbox.urls import stream_routes as inbox_routes  # noqa: E402
from sessions.chat.urls import stream_routes as chat_routes  # noqa: E402
from sessions.embedding.urls import stream_routes as embedding_routes  # noqa: E402
from sessions.playground.stream import stream_routes as playground_routes  # noqa: E402
from sessions.protocols.urls import stream_routes as protocol_routes  # noqa: E402

routes: list[Any] = [
    *protocol_routes,
    *chat_routes,
    *inbox_routes,
    *playground_routes,
    *embedding_routes,
    *health_routes,
    re_path("", with_body_limit(django_application)),
]
router = URLRouter(routes)


async def application(scope: Any, receive: Any, send: Any) -> None:
    lifecycle.start()  # Daphne has no lifespan events.
    if scope["type"] == "http":
        await router(scope, receive, send)
    elif scope["type"] == "lifespan":
        await lifecycle.serve_lifespan(receive, send)
    else:
        await send({"type": "websocket.close"})
