"""The client's address and scheme, on which sign-in throttling and the CSRF check depend."""

import logging
from functools import cache
from typing import Any

from django.conf import settings
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

logger = logging.getLogger(__name__)


def behind_proxies(application: Any) -> Any:
    if settings.TRUSTED_PROXIES:
        if settings.SECURE_SSL_REDIRECT:
            application = _explaining_redirects(application)
        application = ProxyHeadersMiddleware(application, settings.TRUSTED_PROXIES)
    if not settings.SECURE_SSL_REDIRECT:
        return application

    async def over_https(scope: Any, receive: Any, send: Any) -> None:
        # `serve` speaks no TLS, so a proxy ends it. One that says nothing of the scheme, or is not
        # trusted, would else have every page redirect to itself.
        await application({**scope, "scheme": "https"}, receive, send)

    return over_https


def _explaining_redirects(application: Any) -> Any:
    @cache
    def warn_once() -> None:
        logger.warning(
            "A trusted proxy says that a request came over HTTP, so pages redirect it to HTTPS. "
            "If they redirect without end, have the proxy send `X-Forwarded-Proto: https`."
        )

    async def explaining(scope: Any, receive: Any, send: Any) -> None:
        if scope.get("scheme") == "http":
            warn_once()
        await application(scope, receive, send)

    return explaining
