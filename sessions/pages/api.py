from typing import Any

import pydantic
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from config.accounts.api import caller_of
from config.core.api import answers
from config.core.installation import read_live_stamp
from sessions.pages.activities import as_json
from sessions.pages.using import UsedPage


class Components(pydantic.BaseModel):
    results: list[dict[str, Any]]
    next: None


@extend_schema(operation_id="list_components", responses=answers(Components))
@api_view(["GET"])
def components(request: Request, slug: str) -> Response:
    """The texts, forms, cards and buttons of the version that you get."""
    page = UsedPage.of(slug, caller_of(request), read_live_stamp())
    return Response({"results": [as_json(each, page) for each in page.components], "next": None})


urlpatterns = [path("agents/<slug:slug>/components", components)]
