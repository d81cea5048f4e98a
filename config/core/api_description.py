"""How a developer finds the calls: the OpenAPI document, its topics, and the nearest to a miss."""

import difflib
import re
import threading
from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import translation
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from drf_spectacular.generators import SchemaGenerator
from rest_framework.renderers import JSONRenderer

from config.core import api_schema  # noqa: F401  (it registers with the generator)
from config.core.errors import NotFound

INTRODUCTION = """\
Get a token on your [profile page](/accounts/profile/), or with `countersign issue_token USER`.
Send it as `Authorization: Bearer TOKEN`; on this page, choose **Authorize**.

    curl ADDRESS/api/v1/agents/SLUG/runs -H "Authorization: Bearer $TOKEN" -d '{"message": "Hello"}'

`GET /agents` gives the slugs. Paths have no trailing slash. A list is `{results, next}`, and a
refusal is `{code, detail, field?}`. Numbers are exact: parse them as decimals.
"""

# Each topic's description, and the first word of its paths after /api/v1 or /agents/{slug}.
TOPICS = {
    "Runs": ("Send a message, and follow or stop the answer", "runs components"),
    "Approvals": ("Calls that wait for a person", "approvals batches"),
    "Conversations": ("Your sessions, files and memory", "sessions files calls memory"),
    "Other protocols": ("AG-UI, A2A and OpenAI's chat completions", "agui a2a openai"),
    "Agents": ("Drafts and bundles", "agents bindings rules caps subagents page bundle bundles"),
    "Releases": (
        "Publishing, review, canaries and rollback",
        "draft publish rollback versions trials gray reviews",
    ),
    "Triggers": ("Schedules and incoming webhooks", "triggers hooks"),
    "Models and tools": ("What agents share", "models servers catalogue-rules fact-lookups"),
    "Skills": ("Instructions that agents load on demand", "skills skill-sources"),
    "Knowledge": ("Documents that agents answer from", "knowledge knowledge-bases"),
    "Business objects": ("Kinds, values, grants and scopes", "object-kinds scopes"),
    "Access": ("Requests and restrictions", "access-offers access-requests tool-restrictions"),
    "Evaluation": (
        "Findings, cases, evaluations and judges",
        "findings eval-cases eval-settings evaluations calibration diagnosis",
    ),
    "Improving": ("Comparisons, proposals and practices", "comparison proposals practices"),
    "Oversight": ("Stop switches, alerts and spending", "stop-switches alerts budgets usage"),
}
_FIRST_WORD = re.compile(r"/api/v1/(?:agents/\{slug\}/)?([^/]*)")
_describing = threading.Lock()
"""The generator keeps its place on the views' classes, so two at once would confuse each other."""


def arrange_by_topic(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    topics = {word: topic for topic, (_about, words) in TOPICS.items() for word in words.split()}
    for path, operations in result["paths"].items():
        word = _FIRST_WORD.findall(path)[0]
        for operation in operations.values():
            operation["tags"] = [topics.get(word, word)]
    result["tags"] = [{"name": name, "description": about} for name, (about, _w) in TOPICS.items()]
    result["info"]["description"] = INTRODUCTION
    return result


def _described() -> tuple[bytes, dict[str, list[str]]]:
    """The document, and each path's methods. Only a new release changes them."""
    with _describing:
        return _describe()


@cache
def _describe() -> tuple[bytes, dict[str, list[str]]]:
    with translation.override("en"):
        document = SchemaGenerator().get_schema(public=True)
        methods = {path: list(map(str.upper, calls)) for path, calls in document["paths"].items()}
        return JSONRenderer().render(document), methods


@require_safe
def openapi_document(request: HttpRequest) -> HttpResponse:
    return HttpResponse(_described()[0], content_type="application/json")


@csrf_exempt
def no_such_call(request: HttpRequest) -> HttpResponse:
    advice = _advice(request.path[:200])
    refusal = NotFound(f"There is no such call. {advice}/api/v1/docs describes them all.")
    return JsonResponse(refusal.as_json(), status=404)


def _advice(path: str) -> str:
    # What is missing or wrong before the call's own words is no reason to miss it.
    words = [word for word in path.split("/") if not re.fullmatch(r"|api|v\d", word)]
    methods = _described()[1]
    if path.startswith("/v1/") and f"/api/v1/openai/{'/'.join(words)}" in methods:
        return "For a client of OpenAI, the base URL ends in /api/v1/openai. "
    nearest = max(methods, key=lambda template: _likeness(template, words))
    likeness, call = _likeness(nearest, words), f"{' or '.join(methods[nearest])} {nearest}"
    if likeness < 0.7:
        return ""
    if likeness == 1 and path.endswith("/"):
        return "Paths have no trailing slash. "
    if likeness == 1 and path.startswith("/api/v1/"):
        return f"Check what stands for each name in {call}. "
    parent, _slash, last = nearest.rpartition("/")
    if _likeness(parent, words[:-1]) == 1 and not difflib.get_close_matches(words[-1], [last]):
        # A guess such as "approve" resembles none of them, and one picked by chance would mislead.
        below = [each.rpartition("/")[2] for each in methods if each.rpartition("/")[0] == parent]
        return f"Below {parent} are: {', '.join(below)}. "
    return f"The nearest is {call}. "


def _likeness(template: str, words: list[str]) -> float:
    """From 0 to 1. Any word fits a name such as {slug}."""
    parts = ["*" if "{" in part else part for part in template.split("/")[3:]]
    given = ["*" if parts[at : at + 1] == ["*"] else word for at, word in enumerate(words)]
    return difflib.SequenceMatcher(None, "/".join(parts), "/".join(given)).ratio()
