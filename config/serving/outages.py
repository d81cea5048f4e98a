"""While the database is away, pages and the API say so, and when to try again."""

import sys

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.log import log_response
from django.views import defaults

from config.core.consumers import database_unavailable
from config.core.database import DatabaseDown, drop_dead_connections


def server_error(request: HttpRequest) -> HttpResponse:
    """Django's `handler500`: unlike a middleware, it also sees what other middleware raises."""
    error = sys.exception()
    if not isinstance(error, DatabaseDown):
        return defaults.server_error(request)
    drop_dead_connections()
    refusal = database_unavailable(error)
    response: HttpResponse
    if request.path.startswith("/api/") or "HX-Request" in request.headers:
        response = JsonResponse(refusal.as_json())
    else:  # No template: drawing a page asks the database who is signed in.
        response = HttpResponse(refusal.message, content_type="text/plain; charset=utf-8")
    response.status_code = refusal.status
    for name, value in refusal.headers.items():
        response[name] = value
    # Django logs a response once, so this spares the log a traceback for each request.
    log_response("Unavailable: %s", request.path, response=response, level="info")
    return response
