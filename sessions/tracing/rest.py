import uuid

from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from config.accounts.api import caller_of
from config.core.api import answers
from config.core.errors import Invalid
from sessions.engine.starting import Started
from sessions.protocols.streaming import version_headers
from sessions.tracing.reading import read_trace
from sessions.tracing.shapes import Trace

_CONTENT = OpenApiParameter(
    "content", bool, description="Show another person's conversation. This is audited."
)


@extend_schema(operation_id="get_trace", parameters=[_CONTENT], responses=answers(Trace, 403))
@api_view(["GET"])
def run_trace(request: Request, run_id: uuid.UUID) -> Response:
    """What happened in a run: your own, or one of an agent that you edit, publish or audit."""
    content = request.query_params.get("content", "false")
    if content not in ("true", "false"):
        raise Invalid(_("Use one of: %s.") % "true, false", field="content")
    trace = read_trace(run_id, viewer=caller_of(request), with_content=content == "true")
    headers = version_headers(Started(trace.id, trace.version, trace.is_candidate))
    return Response(trace.model_dump(), headers=headers)
