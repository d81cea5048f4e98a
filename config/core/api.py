"""What every REST view shares: exact JSON, one shape of error, one shape of list."""

from collections.abc import Callable, Sequence
from typing import Any

import pydantic
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import Http404
from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiParameter
from rest_framework import exceptions, negotiation, pagination, renderers
from rest_framework.request import Request
from rest_framework.response import Response

from config.core import errors, exact_json
from config.core.checking import parse_body

PAGE_PARAMETERS = [
    OpenApiParameter("cursor", str, description="From the `next` link of the page before."),
    OpenApiParameter(
        "limit",
        {"type": "integer", "minimum": 1},
        description="Results per page: 100 by default, 1000 at most.",
    ),
]


class Error(pydantic.BaseModel):
    code: str
    detail: str
    field: str | None = None
    problems: list[str] | None = pydantic.Field(None, description="Everything that is wrong.")
    differences: dict[str, Any] | None = pydantic.Field(
        None, description="With 412: each field that has changed, and its value now."
    )


class ExactJSONRenderer(renderers.BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(self, data: Any, *args: Any, **kwargs: Any) -> bytes:
        return b"" if data is None else exact_json.encode(data)


class WhateverIsAccepted(negotiation.DefaultContentNegotiation):
    """An answer is JSON or a file, whatever `Accept` says."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, Http404):
        error = errors.NotFound("Not found.")
    elif isinstance(error, exceptions.MethodNotAllowed):
        methods = sorted(set(context["view"].allowed_methods) - {"HEAD", "OPTIONS"})
        error = errors.MethodNotAllowed(f"Use {' or '.join(methods)}.")
    elif isinstance(error, exceptions.UnsupportedMediaType):
        kinds = " or ".join(parser.media_type for parser in context["request"].parsers)
        error = exceptions.UnsupportedMediaType("", f"Send this as {kinds}.")
    body: dict[str, Any]
    headers: dict[str, str] = {}
    if isinstance(error, errors.Refusal):
        status, body, headers = error.status, error.as_json(), error.headers
        if isinstance(error, errors.Problems):
            body = {**body, "detail": error.message, "problems": error.problems}
    elif isinstance(error, exceptions.APIException):
        status, body = error.status_code, {"code": error.default_code, "detail": str(error)}
    else:
        return None
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    return Response(body, status, headers=headers)


def page_of(name: str, item: type[pydantic.BaseModel]) -> type[pydantic.BaseModel]:
    """The shape of a list, for the OpenAPI schema."""
    results: Any = list[item]  # type: ignore[valid-type]
    return pydantic.create_model(name, results=(results, ...), next=(str | None, ...))


def paginate(
    request: Request,
    rows: QuerySet[Any],
    *,
    ordering: Sequence[str],
    present: Callable[[Any], object],
) -> Response:
    limit = request.query_params.get("limit", "1")
    if not (limit.isdecimal() and limit.strip("0")):
        raise errors.Invalid(_("Use a whole number from 1 to 1000."), field="limit")
    paginator = pagination.CursorPagination()
    paginator.ordering = tuple(ordering)
    paginator.page_size = 100
    paginator.page_size_query_param = "limit"
    paginator.max_page_size = 1000
    try:
        page = paginator.paginate_queryset(rows, request) or []
    except (ValueError, ValidationError, exceptions.NotFound):
        raise errors.Invalid(_("Use the `next` link of this list."), field="cursor") from None
    return Response({"results": [present(row) for row in page], "next": paginator.get_next_link()})


def json_object(request: Request) -> dict[str, Any]:
    """The body, whatever its Content-Type says, with exact numbers."""
    return parse_body(pydantic.RootModel[dict[str, Any]], request.body).root


def answers(shape: Any, *more_refusals: int) -> dict[int, Any]:
    """A view's responses, for the OpenAPI schema."""
    return {200: shape} | refusals(*more_refusals)


def refusals(*more: int) -> dict[int, Any]:
    """For a view whose success is no JSON with status 200."""
    return dict.fromkeys(sorted({400, 401, 404, *more}), Error)


def in_query(shape: type[pydantic.BaseModel]) -> list[OpenApiParameter]:
    fields = shape.model_json_schema()["properties"]
    return [
        OpenApiParameter(name, field.get("anyOf", [field])[0], description=field["description"])
        for name, field in fields.items()
    ]
