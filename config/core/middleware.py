from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from config.core.errors import Refusal

STRICT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "font-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'"
)
# The admin's theme evaluates its own attributes, and both it and Swagger UI set inline styles.
_INLINE_STYLES = STRICT_POLICY.replace("style-src 'self'", "style-src 'self' 'unsafe-inline'")
_LOOSER_POLICIES = {
    "/admin/": _INLINE_STYLES.replace("script-src 'self'", "script-src 'self' 'unsafe-eval'"),
    "/api/v1/docs": _INLINE_STYLES,
}

View = Callable[[HttpRequest], HttpResponse]


def content_security_policy(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        looser = (p for prefix, p in _LOOSER_POLICIES.items() if request.path.startswith(prefix))
        response.headers.setdefault("Content-Security-Policy", next(looser, STRICT_POLICY))
        return response

    return middleware


class RefusalPages(MiddlewareMixin):
    """A Refusal that a view raises becomes a page. A form sent by htmx shows it in place."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return refusal_response(request, error) if isinstance(error, Refusal) else None


def refusal_response(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    if "HX-Request" in request.headers:
        answer = {"code": refusal.code, "detail": refusal.message}
        return JsonResponse(answer, status=refusal.status, headers=refusal.headers)
    page = render_to_string("core/refusal.html", {"refusal": refusal}, request)
    return HttpResponse(page, status=refusal.status, headers=refusal.headers)


def plain_refusal(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    """With no template, for when a page cannot be drawn: that asks who is signed in."""
    if request.path.startswith("/api/") or "HX-Request" in request.headers:
        return JsonResponse(refusal.as_json(), status=refusal.status, headers=refusal.headers)
    kind = "text/plain; charset=utf-8"
    return HttpResponse(refusal.message, kind, status=refusal.status, headers=refusal.headers)
