"""Requests under a wrong host name or scheme. Each answer says which setting would mend it."""

import logging
from functools import cache
from typing import Any

from django.conf import settings
from django.core.exceptions import DisallowedHost, MiddlewareNotUsed
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.deprecation import MiddlewareMixin
from django.utils.log import log_response
from django.views import defaults

from config.core.errors import Invalid
from config.core.middleware import plain_refusal

logger = logging.getLogger(__name__)

REDIRECTED_COOKIE = "countersign_redirected"
_SAY_HTTPS = "have the proxy send `X-Forwarded-Proto: https`."


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Django's `handler400`."""
    if not isinstance(exception, DisallowedHost):
        return defaults.bad_request(request, exception)
    advice = (
        "Countersign does not answer to this host name. Set COUNTERSIGN_PUBLIC_URL to the address "
        "that people use, or add the name to COUNTERSIGN_ALLOWED_HOSTS."
    )
    response = plain_refusal(request, Invalid(advice))
    # Django logs a response once, so this takes the place of its traceback.
    host = request.headers.get("Host", "")[:255]
    log_response("%s (%s)", advice, host, response=response, logger=logger)
    return response


class ToHttps(MiddlewareMixin):
    """Django's own redirect never ends if a proxy calls HTTP what the browser sent as HTTPS."""

    def __init__(self, get_response: Any) -> None:
        if not (settings.SECURE_SSL_REDIRECT and settings.TRUSTED_PROXIES):
            raise MiddlewareNotUsed
        super().__init__(get_response)

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        if request.is_secure():
            return None
        _warn_once()
        # Programs keep no cookies. A browser sends a secure one back only over HTTPS.
        if request.path.startswith("/api/") or REDIRECTED_COOKIE in request.COOKIES:
            advice = f"The proxy says that this came over HTTP. Use HTTPS. If you did, {_SAY_HTTPS}"
            return plain_refusal(request, Invalid(advice))
        # Not permanent, or browsers would remember the loop after the proxy has been mended.
        address = f"https://{request.get_host()}{request.get_full_path()}"
        response = HttpResponseRedirect(address, preserve_request=True)
        response.set_cookie(REDIRECTED_COOKIE, "1", max_age=60, secure=True, httponly=True)
        return response


@cache
def _warn_once() -> None:
    logger.warning(
        "A trusted proxy says that a request came over HTTP, so it is not served. "
        "If TLS ends before the proxy, %s",
        _SAY_HTTPS,
    )
