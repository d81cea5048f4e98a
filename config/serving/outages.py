"""While the database is away, pages and the API say so, and when to try again."""

import sys

from django.http import HttpRequest, HttpResponse
from django.utils.log import log_response
from django.views import defaults

from config.core.consumers import database_unavailable
from config.core.database import DatabaseDown, drop_dead_connections
from config.core.middleware import plain_refusal


def server_error(request: HttpRequest) -> HttpResponse:
    """Django's `handler500`: unlike a middleware, it also sees what other middleware raises."""
    error = sys.exception()
    if not isinstance(error, DatabaseDown):
        return defaults.server_error(request)
    drop_dead_connections()
    response = plain_refusal(request, database_unavailable(error))
    # Django logs a response once, so this spares the log a traceback for each request.
    log_response("Unavailable: %s", request.path, response=response, level="info")
    return response
