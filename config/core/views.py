from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from config.core.identity import public_keys


@require_safe
@cache_control(max_age=300)
def jwks(request: HttpRequest) -> HttpResponse:
    return JsonResponse(public_keys())
