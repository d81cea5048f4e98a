"""The client's address and scheme, on which sign-in throttling and the CSRF check depend."""

from typing import Any

from django.conf import settings
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware


def behind_proxies(application: Any) -> Any:
    if settings.TRUSTED_PROXIES:
        application = ProxyHeadersMiddleware(application, settings.TRUSTED_PROXIES)
    if not settings.SECURE_SSL_REDIRECT:
        return application

    async def over_https(scope: Any, receive: Any, send: Any) -> None:
        # `serve` speaks no TLS, so a proxy ends it. One that says nothing of the scheme, or is not
        # trusted, would else have every page redirect to itself.
        await application({**scope, "scheme": "https"}, receive, send)

    return over_https
