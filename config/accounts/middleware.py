from functools import cache
from zoneinfo import available_timezones

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from config.core.middleware import View

BROWSER_ZONE_COOKIE = "time_zone"


@cache
def known_time_zones() -> frozenset[str]:
    return frozenset(available_timezones() - {"localtime", "Factory"})


def time_zone_of(request: HttpRequest) -> str | None:
    """The zone in the person's profile, or else their browser's. None means the installation's."""
    names = getattr(request.user, "time_zone", ""), request.COOKIES.get(BROWSER_ZONE_COOKIE)
    return next((name for name in names if name and name in known_time_zones()), None)


def personal_time_zone(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        with timezone.override(time_zone_of(request)):
            return get_response(request)

    return middleware
