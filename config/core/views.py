from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from config.core.identity import KEYS_CACHED_SECONDS, public_keys


@require_safe
@cache_control(max_age=KEYS_CACHED_SECONDS)
def jwks(request: HttpRequest) -> HttpResponse:
    return JsonResponse(public_keys())
